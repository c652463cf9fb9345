import numpy as np
import pytest

from attacks.arrays.digits import find_step


@pytest.mark.parametrize(("step", "sd"), [(1, 200), (0.25, 200), (0.37, 5), (0.01, 200), (1, 1e4), (500, 1e5)])
def test_the_step_of_bare_noise_is_exact(step, sd):
    noise = step * np.rint(np.random.default_rng(0).normal(0, sd / step, 20_000))
    assert find_step(noise.astype(np.float32)) == pytest.approx(step, rel=1e-6)


@pytest.mark.parametrize("step", [1, 0.37])
def test_the_step_shows_through_readings_of_a_coarse_meter(step):
    rng = np.random.default_rng(0)
    kwh = rng.gamma(2, 0.05, 100_000).round(2) + step * rng.integers(-500, 500, 100_000)
    assert find_step(kwh) == pytest.approx(step, rel=1e-5)


def test_noise_of_plus_or_minus_one_has_the_step_one():
    assert find_step(np.random.default_rng(0).choice([-1.0, 1.0], 10_001)) == pytest.approx(1)


@pytest.mark.parametrize(
    "values",
    [np.random.default_rng(0).normal(0, 200, 50_000).round(3), np.zeros(9), np.full(9, np.inf), np.empty(0)],
    ids=["gaussian", "constant", "infinite", "empty"],
)
def test_other_values_have_no_step(values):
    assert find_step(values) is None
