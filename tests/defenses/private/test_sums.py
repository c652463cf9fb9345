import tracemalloc
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

import audit
from audit.contracts import NoiseSource, NoNoise
from audit.data import readings as readings_module
from audit.data.readings import Readings, load, numbered
from audit.data.writers import write_readings
from audit.errors import AuditError
from audit.publishing.exact_noise import ExactNoise
from audit.simulator.fleets import Simulation
from benchmarks.private_sums import Feeders, enlarged, error, measure, real_homes, true_sums
from defenses.private.bands import Bands
from defenses.private.sums import DpSums


def seeded(seed=0):
    return NoiseSource(np.random.default_rng(seed))


@pytest.fixture(scope="module")
def fleet():
    return load(Simulation(5000, days=14, slots=48, seed=11))


@pytest.mark.parametrize(("days", "slots"), [(1, 1), (1, 96), (2, 24), (9, 1), (30, 48)])
def test_bands_hold_a_whole_home_and_its_energy(days, slots):
    kwh = np.random.default_rng(0).normal(0.2, 1, (3, days, slots))
    bands, kw = Bands(date(2024, 1, 4), days, slots), kwh * slots / 24
    size_kw, coefficients = bands.split(Readings(kwh, numbered(3), bands.first_day))
    assert bands.joined(size_kw, coefficients) == pytest.approx(kw, abs=1e-4)
    mean_squares = np.square(kw - size_kw[:, None, None]).mean((1, 2))
    assert bands.energies(coefficients).sum(1) == pytest.approx(mean_squares, rel=1e-4, abs=1e-9)


@pytest.mark.parametrize(
    ("slots", "size", "most"), [(48, None, 0.08), (24, None, 0.07), (1, None, 0.04), (48, 100, 0.2)]
)
def test_the_error_is_small_and_inside_the_bars(fleet, slots, size, most):
    defense, homes = DpSums(size=size), fleet.resampled(slots)
    groups = defense.groups(len(homes), {})
    found = measure(defense, homes, groups)
    assert found.median_error < most
    assert found.worst_error < 2 * most
    assert found.coverage > 0.9


def test_real_homes_are_as_forecast_and_as_the_bars_say(shared):
    homes = enlarged(real_homes(shared / "data/sgsc.parquet", date(2013, 6, 3), 91), 5000)
    found = measure(DpSums(), homes, np.zeros(5000, int), releases=3)
    assert found.median_error < 0.08
    assert 0.5 < DpSums().expected_error(homes, np.array([5000])) / found.median_error < 2
    assert 0.9 < found.coverage < 0.99


@pytest.mark.parametrize(("size", "epsilon"), [(15, 0.6), (100, 0.6), (None, 30)])
def test_bars_cover_about_as_often_as_they_say(fleet, size, epsilon):
    defense = DpSums(size=size, epsilon=epsilon)
    groups = defense.groups(len(fleet), {})
    found = measure(defense, fleet, groups, releases=2)
    assert 0.92 < found.coverage < 0.98
    assert 0.5 < defense.expected_error(fleet, np.bincount(groups)) / found.median_error < 2


def test_feeders_are_told_apart():
    feeders = Feeders(homes=10_000, feeders=10, days=7, pool=300)
    true = true_sums(feeders, feeders.groups)
    found = measure(DpSums(by="feeder"), feeders, feeders.groups, releases=1)
    assert found.median_error < 0.6 * error(np.broadcast_to(true.mean(0), true.shape), true)
    assert found.coverage > 0.85


def test_export_stays_negative_and_otherwise_no_sum_is(fleet):
    sun_kwh = 2 * np.maximum(0, np.cos(np.linspace(-np.pi, np.pi, 48)))
    solar = fleet.with_kwh(fleet.kwh - sun_kwh * (np.arange(5000) % 3 == 0)[:, None, None])
    released = DpSums().apply(solar, seeded()).kwh
    assert error(released, solar.kwh.sum(0)) < 0.15
    assert released[0, :, 24].max() < 0
    assert DpSums().apply(fleet.take(np.arange(40)), seeded()).kwh.min() >= 0


@pytest.mark.parametrize("factor", [0.05, 100])
def test_no_scale_has_to_be_guessed(fleet, factor):
    homes = fleet.with_kwh(fleet.kwh * factor)
    assert error(DpSums().apply(homes, seeded()).kwh, homes.kwh.sum(0)) < 0.09


def test_empty_homes_do_not_pull_the_bounds_down(fleet):
    homes = fleet.with_kwh(np.where((np.arange(5000) % 2)[:, None, None], np.nan, fleet.kwh))
    assert error(DpSums().apply(homes, seeded()).kwh, np.nansum(homes.kwh, 0)) < 0.13


@pytest.mark.parametrize("noise", [seeded(), ExactNoise()], ids=["seeded", "exact"])
@pytest.mark.parametrize(("households", "most"), [(30, 0.02), (600, 0.005)])
def test_a_large_epsilon_gives_the_true_sums(fleet, households, most, noise):
    homes, groups = fleet.take(np.arange(households)).between(0, 2), np.arange(households) % 3
    released = DpSums(epsilon=1e6).apply(homes, noise, groups)
    assert error(released.kwh, true_sums(homes, groups)) < most


@pytest.mark.parametrize("noise", [NoNoise(), seeded(), ExactNoise()], ids=lambda noise: type(noise).__name__)
@pytest.mark.parametrize("epsilon", [1e-6, 0.6, 1e6])
@pytest.mark.parametrize("groups", [[0], [0, 0], [0, 1, 2]])
def test_the_shape_follows_from_public_facts(groups, epsilon, noise):
    for value, shape in ((np.nan, (1, 1)), (0, (3, 4)), (1, (8, 1)), (-3e38, (1, 24))):
        homes = Readings(np.full((len(groups), *shape), value), numbered(len(groups)), date(2024, 1, 6))
        released = DpSums(epsilon=epsilon).apply(homes, noise, np.array(groups))
        assert released.kwh.shape == released.margin_kwh.shape == (max(groups) + 1, *shape)
        assert np.isfinite([released.kwh, released.margin_kwh]).all()


def test_groups():
    assert set(DpSums().groups(7, {})) == {0}
    assert np.bincount(DpSums(size=3).groups(7, {})).tolist() == [4, 3]
    columns = {"feeder": np.array(["b", "a", "b", "", "c", "c", "c"], object)}
    assert DpSums(by="feeder").groups(7, columns).tolist() == [1, 0, 1, 3, 2, 2, 2]
    assert DpSums(by="feeder", size=2).groups(7, columns).tolist() == [0, 2, 0, 2, 1, 1, 1]
    with pytest.raises(AuditError, match="only 7"):
        DpSums(size=8).groups(7, {})


def test_memory_does_not_grow_with_the_fleet(monkeypatch):
    monkeypatch.setattr(readings_module, "BLOCK_CELLS", 50_000)
    feeders = Feeders(homes=6000, feeders=3, days=14, pool=20)
    tracemalloc.start()
    rows = sum(map(len, DpSums(size=2).apply_to_fleet(feeders, seeded(), np.arange(6000) // 2)))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rows == 3000
    assert peak_bytes < 6000 * 14 * 48 * 4 * 0.75


@pytest.mark.parametrize("name", ["sums.csv", "sums.parquet"])
def test_error_bars_reach_the_file_and_do_not_outlive_their_values(fleet, tmp_path, name):
    released = DpSums().apply(fleet.take(np.arange(300)), seeded(), np.arange(300) % 2)
    renamed = replace(released, ids=np.array(["north", "south"], object))
    with (tmp_path / name).open("wb") as file:
        write_readings(file, [renamed], as_csv=name.endswith("csv"))
    table = (pd.read_csv if name.endswith("csv") else pd.read_parquet)(tmp_path / name)
    assert table.margin.to_numpy() == pytest.approx(released.margin_kwh.ravel())
    assert audit.read(tmp_path / name).kwh == pytest.approx(released.kwh)
    assert type(released.resampled(24)) is Readings
