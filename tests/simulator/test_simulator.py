import numpy as np
import pytest

import audit
from audit.data.readings import load
from audit.hints import FileOptions
from audit.readers import read_runs
from audit.simulator.calendar import Calendar
from audit.simulator.fleets import FIRST_DAY, Planted, Simulation
from audit.simulator.secrets import SECRETS
from benchmarks.realism import statistics


def test_a_run_keeps_its_energy_across_slots_and_midnight():
    kw = Calendar(FIRST_DAY, 2, 24, 0).render([22.5], [2.25], [2.0]).ravel()
    assert kw[21:26].tolist() == [0, 1, 2, 1.5, 0]


def test_a_home_is_the_same_in_any_block():
    fleet = Simulation(12, days=20)
    np.testing.assert_equal(fleet.take(np.array([9, 2])).kwh, load(fleet).kwh[[9, 2]])
    assert not np.array_equal(load(fleet).kwh, load(Simulation(12, days=20, seed=1)).kwh)


def test_about_one_owner_in_five_has_no_visible_pump():
    _, truths = Simulation(400, slots=24).take_with_truth(np.arange(400))
    owners, runs = truths["pool"].labels == 1, truths["pool"].runs.any((1, 2))
    assert owners.sum() == 200 and not runs[~owners].any()
    assert 0.12 < 1 - runs[owners].mean() < 0.28


@pytest.mark.parametrize("secret", SECRETS)
@pytest.mark.parametrize("slots", [1, 48])
def test_a_planted_secret_always_shows_and_spares_the_rest(secret, slots):
    homes = load(Simulation(40, days=30, slots=48, secrets=())).resampled(slots)
    homes.kwh[::2, :20] = np.nan
    planted, truths = Planted(homes, secret).take_with_truth(np.arange(40))
    owners, runs = truths[secret].labels == 1, truths[secret].runs
    assert runs.any((1, 2)).tolist() == owners.tolist()
    np.testing.assert_equal(planted.kwh[~owners], homes.kwh[~owners])
    np.testing.assert_equal(np.isnan(planted.kwh), np.isnan(homes.kwh))
    assert np.sign((planted.kwh - homes.kwh)[runs].mean()) == (-1 if secret in ("solar", "away") else 1)


def test_planting_keeps_the_meter_s_resolution():
    homes = load(Simulation(10, days=10))
    planted = load(Planted(homes.with_kwh(homes.kwh.round(2)), "pool", share=1))
    np.testing.assert_allclose(planted.kwh, planted.kwh.round(2), atol=1e-6)


def test_simulated_files_read_back(tmp_path):
    readings, labels, runs = audit.simulate(out=tmp_path, households=8, days=9, seed=3)
    want, truths = Simulation(8, days=9, seed=3).take_with_truth(np.arange(8))
    got = audit.read(readings)
    np.testing.assert_equal(got.kwh, want.kwh)
    np.testing.assert_equal(read_runs(runs, got, np.arange(8), FileOptions())[0], truths["pool"].runs)
    assert [line[-1] for line in labels.read_text().split()[1:]] == [f"{x:.0f}" for x in truths["pool"].labels]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_median_simulated_home_lies_among_real_ones(shared):
    real = [statistics(audit.read(shared / "data" / f"{name}.parquet")) for name in ("london", "sgsc", "swiss")]
    for figure, values in statistics(load(Simulation(150, secrets=()))).items():
        medians = [np.nanmedian(each[figure]) for each in real]
        assert 0.85 * min(medians) < np.median(values) < 1.15 * max(medians), figure
