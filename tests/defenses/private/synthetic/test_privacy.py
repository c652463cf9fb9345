"""The privacy argument of dp-synthetic. Fleets that differ in one hostile home all get the same noisy answers."""

import itertools
import math
from datetime import date

import numpy as np
import pytest

from audit.contracts import NoiseSource
from audit.contracts.privacy import smallest_epsilon
from audit.data.readings import Readings, numbered
from audit.scoring.epsilon import clopper_pearson_epsilon
from defenses.private.synthetic import DpSynthetic
from defenses.private.synthetic.defense import CURVE_SHARE, measure
from defenses.private.synthetic.survey import SHARES

DEFENSE = DpSynthetic(epsilon=8)
HOMES, SHAPE = 300, (6, 8)


class Scripted(NoiseSource):
    """Keeps every tally with its σ. It answers from the script, which it writes if it is the first."""

    def __init__(self, script):
        super().__init__(np.random.default_rng(0))
        self.script, self.asked = script, []

    def whole_gaussian(self, values, sd):
        self.asked.append((values.copy(), sd))
        if len(self.asked) > len(self.script):
            self.script.append(NoiseSource(np.random.default_rng(len(self.script))).whole_gaussian(values, sd))
        return self.script[len(self.asked) - 1]


def fleet_with(home):
    kwh = np.random.default_rng(0).gamma(1, 1, (HOMES, *SHAPE))
    kwh[::3, :, 3:5] -= 3
    kwh[1] = home
    return Readings(kwh, numbered(HOMES), date(2024, 1, 1))


def hostile_homes():
    flat, time = np.ones(SHAPE), np.arange(math.prod(SHAPE)).reshape(SHAPE)
    shapes = [flat, time == 9, time % 2, time % 8 == 0, time < 8, time % 2 - 0.5, time % 8 > 0]
    scaled = [size * shape for shape in shapes for size in (1, 3e38, -1)]
    return [*scaled, 1e-20 * flat, 0 * flat, np.nan * flat, np.inf * flat, np.where(time % 3, np.nan, -np.inf)]


@pytest.fixture(scope="module")
def script():
    return []


@pytest.fixture(scope="module")
def worst_shifts(script):
    """For each look, the furthest that two neighbours lie apart, over its σ."""
    asked = []
    for home in hostile_homes():
        noise = Scripted(script)
        with np.errstate(over="raise", invalid="raise", divide="raise"):  # a warning would tell of the home too
            measure(fleet_with(home), DEFENSE.account(noise))
        asked.append(noise.asked)
    shifts = []
    for look in zip(*asked, strict=True):
        (sd,) = {sd for _, sd in look}
        shifts.append(max(np.linalg.norm(a - b) for (a, _), (b, _) in itertools.combinations(look, 2)) / sd)
    return np.array(shifts)


def paid_for(look):
    return DEFENSE.mu * math.sqrt((1 - CURVE_SHARE) * SHARES[look])


def shift_of(look, worst_shifts):
    return dict(zip(SHARES, worst_shifts[-len(SHARES) :], strict=True))[look]


def test_all_looks_together_stay_within_the_guarantee(worst_shifts):
    assert 0.8 * DEFENSE.mu < np.linalg.norm(worst_shifts) <= DEFENSE.guarantee(fleet_with(0))["mu"]


@pytest.mark.parametrize("look", SHARES)
def test_no_neighbour_moves_a_look_further_than_is_paid_for(worst_shifts, look):
    assert 0.7 * paid_for(look) < shift_of(look, worst_shifts) <= paid_for(look)


@pytest.mark.parametrize("look", SHARES)
def test_the_empirical_check_catches_half_the_noise(worst_shifts, look):
    sd, trials, delta = 10_000, 300_000, 1e-2
    neighbours = np.repeat([[0], [round(sd * shift_of(look, worst_shifts))]], trials, axis=1)

    def shown(noise_sd):
        alarms = (NoiseSource(np.random.default_rng(1)).whole_gaussian(neighbours, noise_sd) > 1.5 * noise_sd).sum(1)
        return clopper_pearson_epsilon(
            false_positives=alarms[0],
            negatives=trials,
            false_negatives=trials - alarms[1],
            positives=trials,
            delta=delta,
        )

    assert shown(sd) <= smallest_epsilon(shift=paid_for(look), delta=delta) < shown(sd / 2)


@pytest.mark.usefixtures("worst_shifts")
def test_the_same_answers_give_the_same_homes_whatever_the_readings(script):
    unread = fleet_with(np.nan)
    fleets = [fleet_with(1), fleet_with(-3e38), unread, unread.with_kwh(unread.kwh * np.nan)]
    first, *others = (DEFENSE.apply(fleet, Scripted(script)) for fleet in fleets)
    for other in others:
        np.testing.assert_array_equal(other.kwh, first.kwh)
        np.testing.assert_array_equal(other.ids, first.ids)
