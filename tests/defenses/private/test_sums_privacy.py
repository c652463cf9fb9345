"""The privacy argument of dp-sums, checked on the noise source, through which every look must pass."""

import itertools
from datetime import date

import numpy as np
import pytest

from audit.contracts import NoiseSource
from audit.contracts.privacy import smallest_epsilon
from audit.data.readings import Readings, numbered
from audit.scoring.epsilon import clopper_pearson_epsilon
from defenses.private.sums import DpSums
from defenses.private.tallies import GRID_STEPS

DEFENSE = DpSums(epsilon=4, by="feeder")
HOMES, SHAPE = 200, (8, 6)
GROUPS = np.arange(HOMES) % 2
LOOKS = ["histogram", "spreads", "fleet's size", "fleet's bands", "groups' sizes", "groups' bands"]
BOUNDS_APART = [np.sqrt(2), np.sqrt(2), 1, 2, 1, 2]  # how far apart two homes can be in each


class Replay(NoiseSource):
    """Notes each question, and gives the answers that another fleet got, so that later looks are the same."""

    def __init__(self, answers=()):
        super().__init__(np.random.default_rng(0))
        self.answers, self.questions = list(answers), []

    def whole_gaussian(self, values, sd):
        self.questions.append((values.copy(), sd))
        if len(self.answers) < len(self.questions):
            self.answers.append(super().whole_gaussian(values, sd))
        return self.answers[len(self.questions) - 1]


def hostile_homes():
    rng = np.random.default_rng(1)
    spike, swing = np.eye(1, 48).reshape(SHAPE), np.ones(SHAPE) * [1, 1, 1, -1, -1, -1]
    shapes = [np.ones(SHAPE), spike, swing, rng.normal(size=SHAPE)]
    plain = [size * shape for shape in shapes for size in (1e-30, 1, 1e4, -1e4, 3e37)]
    return [*plain, *(np.full(SHAPE, odd) for odd in (0, np.nan, np.inf, -np.inf)), np.where(spike, np.nan, 1e4)]


@pytest.fixture(scope="module")
def runs():
    """The questions and the release for fleets that differ in one home, all given the same answers."""
    kwh, answers, found = np.random.default_rng(2).gamma(2, 1, (HOMES, *SHAPE)), (), []
    for home in hostile_homes():
        kwh[0], noise = home, Replay(answers)
        with np.errstate(over="raise", invalid="raise", divide="raise"):  # a warning would be a leak too
            release = DEFENSE.apply(Readings(kwh, numbered(HOMES), date(2024, 1, 1)), noise, GROUPS)
        answers = noise.answers
        found.append((noise.questions, release))
    return found


def shifts(first, second):
    return np.array([np.linalg.norm(a - b) / sd for (a, sd), (b, _) in zip(first, second, strict=True)])


def test_the_release_depends_on_the_readings_only_through_noisy_answers(runs):
    questions, release = runs[0]
    assert len(questions) == len(LOOKS)
    for other_questions, other in runs[1:]:
        assert [sd for _, sd in other_questions] == [sd for _, sd in questions]
        np.testing.assert_array_equal(other.kwh, release.kwh)
        np.testing.assert_array_equal(other.margin_kwh, release.margin_kwh)


def test_the_worst_neighbours_of_all_looks_together_stay_within_mu(runs):
    worst = np.max([shifts(a, b) for (a, _), (b, _) in itertools.combinations(runs, 2)], axis=0)
    assert 0.9 * DEFENSE.mu < np.linalg.norm(worst) <= DEFENSE.mu


@pytest.mark.parametrize("look", range(len(LOOKS)), ids=LOOKS)
def test_the_empirical_check_passes_each_look_and_catches_half_its_noise(runs, look):
    pairs = itertools.combinations((questions[look] for questions, _ in runs), 2)
    (first, sd), (second, _) = max(pairs, key=lambda pair: np.linalg.norm(pair[0][0] - pair[1][0]))
    distance, trials, delta = round(np.linalg.norm(first - second)), 300_000, 1e-3
    paid = GRID_STEPS * BOUNDS_APART[look] / sd
    claimed = smallest_epsilon(shift=paid, delta=delta)

    def found(noise_sd):
        noise = NoiseSource(np.random.default_rng(3))
        absent, present = (noise.whole_gaussian(np.full(trials, at), noise_sd) > 2 * noise_sd for at in (0, distance))
        errors = {"false_positives": absent.sum(), "false_negatives": (~present).sum()}
        return clopper_pearson_epsilon(**errors, negatives=trials, positives=trials, delta=delta)

    assert found(sd) <= claimed < found(sd / 2)
