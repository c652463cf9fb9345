import json
from datetime import date

import numpy as np
import pytest
from scipy.stats import wasserstein_distance

from audit.data.readings import Readings, load, numbered
from audit.scoring.utility.bills import bill_errors, monthly_bills
from audit.scoring.utility.likeness import TITLES, detached_utility
from audit.scoring.utility.published import curve_errors, forecast_error
from audit.scoring.utility.rounding import Rounding
from audit.simulator.fleets import FIRST_DAY, Simulation

FINE = Rounding(0.001)


def rows(kwh, first_day=date(2024, 1, 1)):
    return Readings(np.asarray(kwh), numbered(len(kwh)), first_day)


@pytest.fixture(scope="module")
def real():
    return load(Simulation(400, days=14, slots=24))


def likeness(real, kwh, first_day=FIRST_DAY):
    return json.loads(json.dumps(detached_utility(real, rows(kwh, first_day)), allow_nan=False))["utility"]


def test_bills_go_by_calendar_month_and_hour():
    kwh = np.zeros((1, 32, 24))
    kwh[0, :, 17], kwh[0, 0, 0] = 1, np.nan
    bills = monthly_bills(rows(kwh))
    np.testing.assert_allclose(bills, [[[31, 62], [1, 2]]])
    found = bill_errors(bills, monthly_bills(rows(np.ones((1, 32, 1)))), FINE)
    assert (found["bill_flat"]["value"], found["bill_time_of_use"]["value"]) == (0, 0.5)


def test_curve_errors():
    found = curve_errors(rows([[[1.0, 4, 2, 1]]]), rows([[[2.0, 1, 3, 0]]]), 1, FINE)
    assert (found["load_curve"]["value"], found["load_curve"]["energy_bias"]) == (0.75, -0.25)
    assert (found["peak"]["value"], found["peak"]["hours_off"]) == (0.25, 6)


def test_errors_of_two_rows_do_not_cancel_and_withheld_values_are_named():
    found = curve_errors(rows([[[2.0, 2]], [[2, 2]]]), rows([[[3, np.nan]], [[1, np.nan]]]), 5, FINE)["load_curve"]
    assert (found["value"], found["energy_bias"], found["withheld"]) == (0.5, 0, 0.5)
    assert "50% of the energy is withheld" in found["note"]


def test_a_forecast_from_the_release_is_scored_on_the_raw_load():
    raw, flat = rows(np.tile([1.0, 3], (1, 28, 1))), rows(np.full((1, 28, 2), 2.0))
    assert forecast_error(raw, flat, FINE)["value"] == 0.5
    assert forecast_error(raw.between(0, 13), flat.between(0, 13), FINE)["value"] is None


@pytest.mark.parametrize(
    ("energies", "figure", "rounded"),
    [
        ([1] * 5000, 0.05678, 0.057),
        ([1] * 5000, 0.0004, 0),
        ([1] * 5000, 16.7071, 16.7),
        ([1] * 40, -0.07, -0.05),
        ([1] * 40 + [0] * 5000, 0.07, 0.05),
        ([1] * 5000 + [5000], 0.27, 0.2),
    ],
)
def test_steps_widen_for_few_homes_large_homes_and_large_errors(energies, figure, rounded):
    assert Rounding.of(np.array(energies, float))(figure) == rounded


def test_a_copy_in_another_order_is_nearer_than_two_halves(real):
    found = likeness(real, real.kwh[::-1])
    assert [each["value"] for each in found.values()] == [0] * len(TITLES)
    assert 0 < found["load_curve"]["between_halves"] < 0.3
    assert all("between real halves" in each["note"] for each in found.values())


def test_spreads_are_wasserstein_distances(real):
    made = np.sqrt(np.abs(real.kwh[:150]))
    views = {
        "energy": lambda kwh: kwh.mean((1, 2)),
        "readings": np.ravel,
        "daily_peaks": lambda kwh: kwh.max(2).ravel(),
        "ramps": lambda kwh: np.abs(np.diff(kwh)).ravel(),
    }
    found = likeness(real, made)
    for name, view in views.items():
        exact = wasserstein_distance(view(real.kwh), view(made)) / np.abs(view(real.kwh)).mean()
        assert found[name]["value"] == pytest.approx(exact, abs=0.006)


def test_days_dealt_to_other_homes_lose_habit_and_forecast_but_keep_the_rest(real):
    rng = np.random.default_rng(0)
    found = likeness(real, np.stack([rng.permutation(real.kwh[:, day]) for day in range(real.days)], axis=1))
    assert {name for name, each in found.items() if each["value"] > 0.02} == {"energy", "habit", "home_forecast"}


@pytest.mark.parametrize(
    ("made", "first_day", "missing", "words"),
    [
        (lambda kwh: kwh.reshape(-1, 1, 24), FIRST_DAY, {"energy", "habit", "home_forecast"}, "mean day"),
        (lambda kwh: kwh.sum(2, keepdims=True), FIRST_DAY, {"daily_peaks", "ramps", "habit"}, "at 1440 minutes"),
        (lambda kwh: kwh.mean(0, keepdims=True), FIRST_DAY, set(), "mean home"),
        (lambda kwh: kwh, date(1970, 1, 1), set(), "mean day"),
        (lambda kwh: kwh[:, 2:5], FIRST_DAY.replace(day=3), set(), "on 3 of 14 days"),
        (lambda kwh: np.repeat(kwh / 2, 2, axis=2), FIRST_DAY, set(), "mean home"),
    ],
)
def test_a_detached_release_may_have_any_shape(real, made, first_day, missing, words):
    found = likeness(real, made(real.kwh), first_day)
    assert {name for name, each in found.items() if each["value"] is None} == missing
    assert found["load_curve"]["value"] == 0
    assert words in found["load_curve"]["note"]


@pytest.mark.parametrize("kwh", [np.full((3, 14, 24), np.nan), np.full((3, 14, 24), np.inf), np.empty((0, 14, 24))])
def test_a_release_without_readings_has_no_likeness(real, kwh):
    assert detached_utility(real, rows(kwh, FIRST_DAY))["utility_loss"] is None


def test_gaps_are_no_error(real):
    gappy = np.where(np.random.default_rng(0).random(real.kwh.shape) < 0.01, np.nan, real.kwh)
    assert max(each["value"] for each in likeness(real.with_kwh(gappy), real.kwh).values()) <= 0.02
