import tracemalloc
from datetime import date

import numpy as np
import pytest

from audit.contracts import NoiseSource, NoNoise
from audit.data.readings import Readings, load, numbered
from audit.publishing.exact_noise import ExactNoise
from audit.simulator.fleets import Simulation
from benchmarks.private_homes import measure
from benchmarks.private_sums import Feeders, enlarged, real_homes
from defenses.private.account import Noisy
from defenses.private.synthetic import DpSynthetic
from defenses.private.synthetic.sizes import EDGES_KW, Sizes
from defenses.private.synthetic.traits import BAND_EDGES, BANDS, Filled, Homes, Motion

TARGETS = {"load_curve": 0.1, "energy": 0.08, "readings": 0.1, "daily_peaks": 0.15, "ramps": 0.15, "habit": 0.1}


def seeded():
    return NoiseSource(np.random.default_rng(0))


def rows(kwh):
    return Readings(kwh, numbered(len(kwh)), date(2024, 1, 6))


def missed_targets(homes):
    found = measure(DpSynthetic(), homes, releases=1)
    return {name: found[name] for name, most in TARGETS.items() if found[name] > most}


@pytest.fixture(scope="module")
def fleet():
    return load(Simulation(5000, days=14, slots=48, seed=5))


@pytest.mark.parametrize("slots", [48, 24, 1])
def test_simulated_homes_are_kept(fleet, slots):
    assert not missed_targets(fleet.resampled(slots))


def test_real_homes_are_kept(shared):
    assert not missed_targets(enlarged(real_homes(shared / "data/swiss.parquet").between(0, 21), 5000))


def test_the_planned_error_is_within_a_factor_of_two(fleet):
    (error,) = measure(DpSynthetic(), fleet, releases=1)["load_curve"]
    assert 0.5 < DpSynthetic().expected_error(fleet, np.array([5000])) / error < 2


def test_gaps_are_not_taken_for_low_use(fleet):
    kwh = fleet.kwh.copy()
    kwh[::2, :7], kwh[::5], kwh[1::2, 3, 10:30] = np.nan, np.nan, np.nan
    assert not missed_targets(fleet.with_kwh(kwh))


def test_some_homes_export_and_only_by_day():
    solar = load(Feeders(homes=5000, feeders=10, days=14, pool=300))
    made = DpSynthetic().apply(solar, seeded()).kwh
    assert (made < 0).any((1, 2)).mean() == pytest.approx((solar.kwh < 0).any((1, 2)).mean(), abs=0.05)
    assert made.clip(None, 0).sum() == pytest.approx(solar.kwh.clip(None, 0).sum(), rel=0.25)
    assert made[:, :, np.r_[0:8, 42:48]].min() >= 0


def test_without_export_no_reading_is_negative(fleet):
    assert DpSynthetic().apply(fleet.take(np.arange(600)), seeded()).kwh.min() >= 0


def test_a_few_homes_are_a_sample_under_names_of_their_own(fleet):
    made = DpSynthetic(homes=40).apply(fleet, seeded())
    assert (made.kwh.shape, made.first_day) == ((40, 14, 48), fleet.first_day)
    assert made.ids.tolist() == numbered(40, "synthetic-").tolist()
    assert made.kwh.mean() == pytest.approx(fleet.kwh.mean(), rel=0.25)
    assert abs(np.corrcoef(made.kwh.mean((1, 2)), np.arange(40))[0, 1]) < 0.5


@pytest.mark.parametrize(
    ("value", "shape", "epsilon", "noise"),
    [
        (np.nan, (1, 1, 1), 0.6, NoNoise()),
        (0, (2, 3, 4), 1e6, seeded()),
        (1, (2, 8, 1), 1e-6, seeded()),
        (-3e38, (3, 1, 24), 1e6, NoNoise()),
        (0.1, (2, 2, 288), 0.6, ExactNoise()),
    ],
)
def test_the_shape_follows_from_public_facts(value, shape, epsilon, noise):
    made = DpSynthetic(epsilon=epsilon).apply(rows(np.full(shape, value)), noise)
    assert made.kwh.shape == shape
    assert np.isfinite(made.kwh).all()


def test_memory_does_not_grow_with_the_release(fleet, monkeypatch):
    monkeypatch.setattr("defenses.private.synthetic.fleet.BATCH_CELLS", 500_000)
    blocks = DpSynthetic(homes=20_000).apply_to_fleet(fleet, seeded())
    total = next(blocks).kwh.sum(0)
    tracemalloc.start()
    total += sum(block.kwh.sum(0) for block in blocks)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 20_000 * 14 * 48 * 4 / 3
    assert np.abs(total / 20_000 - fleet.kwh.mean(0)).mean() < 0.1 * fleet.kwh.mean()


def test_the_traits_of_a_home_that_is_on_a_quarter_of_each_day():
    homes = Homes.of(rows(np.tile([0, 0, 0, 12.0], (1, 3, 1))))
    assert (homes.size_kw[0], homes.exports[0]) == (0.5, False)
    assert homes.traits[0, :BANDS] == pytest.approx(4 * np.diff(np.maximum(BAND_EDGES, 0.75)))
    assert homes.traits[0, BANDS:] == pytest.approx(Motion(20 / 11, 4, 1, (5 / 11) ** 0.5, 0), abs=1e-3)


def test_a_gap_is_filled_from_the_same_home():
    nan = np.nan
    kwh = np.array([[[1, 2], [nan, 4]], [[nan, 3], [nan, 5]], [[nan, nan], [nan, nan]]])
    assert Filled(rows(kwh)).take(np.arange(3)).kwh.tolist() == [[[1, 2], [1, 4]], [[4, 3], [4, 5]], [[0, 0], [0, 0]]]


@pytest.mark.parametrize("premises", [0, 300])
def test_noise_makes_no_large_homes_and_hides_none_that_stand_out(premises):
    rng = np.random.default_rng(0)
    sizes_kw = np.r_[rng.lognormal(-1, 0.6, 5000), rng.lognormal(3.5, 0.1, premises)]
    counts = np.bincount(np.searchsorted(EDGES_KW, sizes_kw), minlength=len(EDGES_KW) + 1)
    for _ in range(5):
        fitted = Sizes.fitted(Noisy(counts + rng.normal(0, 22, len(counts)), 22), len(sizes_kw))
        made_kw = fitted.quantiles_kw(np.linspace(0, 1, 10_001)[1::2])
        assert made_kw.mean() == pytest.approx(sizes_kw.mean(), rel=0.25 if premises else 0.08)
