import pytest

from audit.contracts.privacy import largest_shift, pure_shift
from audit.scoring.proof import gaussian_bounds, identified_bound, largest_mu, pure_bounds
from audit.scoring.verdicts import Limits


@pytest.mark.parametrize(
    ("epsilon", "figures"),
    [(0.6, (0.1681, 0.0946, 0.0055)), (0.6376, (0.1777, 0.1, 0.0058)), (1, (0.2681, 0.1503, 0.0098))],
)
def test_the_bounds_of_gaussian_noise(epsilon, figures):
    mu = largest_shift(epsilon=epsilon, delta=1e-5)
    assert (mu, *gaussian_bounds(mu).values()) == pytest.approx(figures, abs=6e-5)


def test_a_pure_epsilon_has_its_own_bounds_and_never_overflows():
    assert tuple(pure_bounds(0.2).values()) == pytest.approx((0.09967, 0.002214), rel=1e-3)
    assert tuple(pure_bounds(1e6).values()) == pytest.approx((1, 0.99))
    assert pure_shift(1) == pytest.approx(1.232, abs=1e-3)


def test_series_take_about_eighty_homes():
    assert identified_bound(0.1681, 70) > 0.01 > identified_bound(0.1681, 90)
    assert identified_bound(largest_mu(Limits(), 70), 70) == pytest.approx(0.01)
    assert gaussian_bounds(largest_mu(Limits()))["risk_bound"] == pytest.approx(0.1)
