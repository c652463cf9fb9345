"""What a guarantee proves of `risk` and `exposed`, against an attacker who knows everything but one home's readings.

With Gaussian noise, telling two versions of a home apart is no easier than telling N(0, 1) from N(μ, 1), so every
attack's ROC curve lies under that test's.
"""

__lazy_modules__ = ["scipy.special"]  # slow to import, and only a guarantee needs it

import math
from collections.abc import Mapping
from typing import Any

from scipy.special import ndtr, ndtri

from audit.scoring.detect import FALSE_ALARMS
from audit.scoring.verdicts import Limits


def gaussian_bounds(mu: float) -> dict[str, float]:
    """The most that `risk` and `exposed` can be."""
    return {
        "risk_bound": float(2 * ndtr(mu / math.sqrt(2)) - 1),
        "exposed_bound": float(ndtr(ndtri(FALSE_ALARMS) + mu) - FALSE_ALARMS),
    }


def pure_bounds(epsilon: float) -> dict[str, float]:
    """The same for a pure ε."""
    return {
        "risk_bound": math.tanh(epsilon / 2),
        "exposed_bound": FALSE_ALARMS * math.expm1(min(epsilon, -math.log(FALSE_ALARMS))),
    }


def identified_bound(mu: float, series: int) -> float:
    """The most that `top1` can exceed chance among this many series. Mixing up two homes changes two rows."""
    chance = 1 / max(series, 2)
    return float(ndtr(ndtri(chance) + math.sqrt(2) * mu) - chance)


def largest_mu(limits: Limits, series: int | None = None) -> float:
    """The largest μ that holds by proof. `series` is the number of rows, if each is a home."""
    shifts = [math.sqrt(2) * ndtri((1 + limits.risk) / 2), _shift_that_adds(limits.exposed, FALSE_ALARMS)]
    if series is not None:
        shifts.append(_shift_that_adds(limits.exposed, 1 / max(series, 2)) / math.sqrt(2))
    return float(min(shifts))


def _shift_that_adds(gain: float, share: float) -> float:
    return ndtri(min(share + gain, 1)) - ndtri(share)


def proof_gap(guarantee: Mapping[str, Any] | None, limits: Limits, series: int | None = None) -> str | None:
    """Why a stated guarantee does not prove that the limits are kept, or None if it does prove it."""
    if not guarantee:
        return "it has no guarantee"
    if guarantee["claimed"]:
        return "its guarantee rests on a plug-in, so it is only claimed"
    if guarantee["risk_bound"] is None:
        return "its guarantee is for a model, and bounds no release of readings"
    bounds = [("risk", guarantee["risk_bound"], limits.risk), ("exposed", guarantee["exposed_bound"], limits.exposed)]
    if series is not None:
        bounds.append((f"exposed among {series:,} series", identified_bound(guarantee["mu"], series), limits.exposed))
    for name, bound, limit in bounds:
        if bound > limit:
            return f"its guarantee bounds {name} only by {bound:.4g}, above the limit of {limit:g}"
    return None
