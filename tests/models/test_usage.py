from datetime import date

import numpy as np
import pytest

from audit.data.readings import Readings, numbered
from audit.models.usage import DayTotals, usage
from audit.simulator.fleets import Planted, Simulation


def hourly(kw):
    return Readings(kw, numbered(len(kw)), date(2024, 1, 1))


def test_power_hours_and_energy_of_a_known_pump():
    kw, on = np.full((3, 4, 24), 0.3), np.zeros((3, 4, 24), bool)
    on[1, :, 9:14] = on[2] = True
    kw += 1.2 * on
    kw[1, :, 8] += 0.4  # it starts 20 minutes early
    kw[1, 2, 10] += 7  # an oven
    used = usage(hourly(kw), on, "pool")
    np.testing.assert_allclose(used.hours, [0, 20, 96])
    np.testing.assert_allclose(used.power_kw, [np.nan, 1.2, np.nan], rtol=1e-6)
    np.testing.assert_allclose(used.energy_kwh, [0, 24, np.nan], rtol=1e-6)


def test_energy_is_that_of_pumps_planted_in_busy_homes():
    homes, rows = Simulation(30, days=60, secrets=()), np.arange(30)
    planted, truths = Planted(homes, "pool", share=1).take_with_truth(rows)
    true_kwh = (planted.kwh - homes.take(rows).kwh).sum((1, 2))
    errors = usage(planted, truths["pool"].runs, "pool").energy_kwh / true_kwh - 1
    assert np.median(np.abs(errors)) < 0.03


def test_pumps_move_off_the_peak_and_run_no_faster_than_they_can():
    kw, on = np.ones((1, 2, 24)), np.zeros((1, 2, 24), bool)
    kw[..., 3], on[..., 18:20] = -5, True  # a valley too deep for one pump to fill
    curve = DayTotals.of(hourly(kw + 2 * on), on, np.array([2.0])).load_curve()
    expected_kw = np.where(np.arange(24) == 3, -3, 1 + 2 / 23)
    np.testing.assert_allclose(curve["shifted_load_kw"], expected_kw, atol=1e-5)
    assert curve["peak_to_average"] == pytest.approx({"before": 3 * 24 / 22, "after": (1 + 2 / 23) * 24 / 22}, abs=1e-4)


@pytest.mark.parametrize("seed", range(20))
def test_shifting_keeps_the_energy_and_never_raises_the_peak(seed):
    rng = np.random.default_rng(seed)
    kw = np.where(rng.random((3, 2, 24)) < 0.6, np.nan, 3 * rng.random((3, 2, 24)))
    on = (rng.random(kw.shape) < seed / 19) & ~np.isnan(kw)
    curve = DayTotals.of(hourly(kw), on, rng.random(3)).load_curve()
    assert sum(curve["shifted_load_kw"]) == pytest.approx(sum(curve["load_kw"]), abs=1e-3)
    assert curve["peak_kw"]["after"] <= curve["peak_kw"]["before"]


def test_a_fleet_that_exports_has_no_ratio():
    curve = DayTotals.of(hourly(-np.ones((1, 1, 24))), np.zeros((1, 1, 24), bool), np.zeros(1)).load_curve()
    assert curve["peak_to_average"] == {"before": None, "after": None}
