import numpy as np
import pytest

from audit.scoring.epsilon import clopper_pearson_epsilon, epsilon_from_canaries, one_run_epsilon


@pytest.mark.parametrize(
    ("alarms", "misses", "bound"), [(10, 600, 3.0044), (0, 0, 5.6006), (1000, 0, 0), (500, 500, 0)]
)
def test_clopper_pearson(alarms, misses, bound):
    found = clopper_pearson_epsilon(
        false_positives=alarms, negatives=1000, false_negatives=misses, positives=1000, delta=1e-5
    )
    assert found == pytest.approx(bound, abs=1e-4)


@pytest.mark.parametrize(
    ("correct", "canaries", "delta", "bound"),
    [(75, 100, 0, 0.7022), (75, 100, 1e-4, 0.6995), (75, 1000, 1e-4, 0.6730), (50, 100, 0, 0), (0, 100, 1e-4, 0)],
)
def test_one_run(correct, canaries, delta, bound):
    found = one_run_epsilon(correct=correct, guesses=100, canaries=canaries, delta=delta)
    assert found == pytest.approx(bound, abs=1e-4)


def test_canaries_show_a_bound_only_when_their_scores_tell():
    included = np.random.default_rng(0).random(400) < 0.5
    assert epsilon_from_canaries(included.astype(float), included, delta=1e-5) > 3
    assert epsilon_from_canaries(np.zeros(400), included, delta=1e-5) == 0
    assert epsilon_from_canaries(np.zeros(1), included[:1], delta=1e-5) == 0
