"""The exact privacy of Gaussian noise (Balle and Wang, 2018).

A `shift`, or μ, is the L2 sensitivity over the noise's σ. The shifts of several steps add in squares.
"""

__lazy_modules__ = ["scipy.optimize", "scipy.special"]  # slow to import, and every command loads this module

import math
from functools import cache

from scipy.optimize import brentq
from scipy.special import log_expit, log_ndtr, ndtri_exp


def _delta(epsilon: float, shift: float) -> float:
    near, far = log_ndtr(shift / 2 - epsilon / shift), log_ndtr(-shift / 2 - epsilon / shift)
    return -math.exp(near) * math.expm1(min(0, epsilon + far - near))


@cache
def largest_shift(*, epsilon: float, delta: float) -> float:
    """The largest shift that is (ε, δ)-private."""
    return math.exp(brentq(lambda log: _delta(epsilon, math.exp(log)) - delta, -200, 20, xtol=1e-13, maxiter=500))


def smallest_epsilon(*, shift: float, delta: float) -> float:
    """The smallest ε for which this shift is (ε, δ)-private."""
    if _delta(0, shift) <= delta:
        return 0.0
    return brentq(lambda epsilon: _delta(epsilon, shift) - delta, 0, shift * (shift + 40), maxiter=500)


def pure_shift(epsilon: float) -> float:
    """The shift that a pure ε counts as, beside other releases: 2 Φ⁻¹(e^ε / (1 + e^ε))."""
    return float(-2 * ndtri_exp(log_expit(-epsilon)))
