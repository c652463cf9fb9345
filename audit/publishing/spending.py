"""How much privacy each home has spent. Habits last, so releases of different days add up too."""

import math
from collections.abc import Mapping, Sequence
from decimal import ROUND_DOWN, Context
from typing import Any

import numpy as np

from audit.contracts.privacy import smallest_epsilon
from audit.data.readings import Bools
from audit.publishing.entry import NO_GROUP, Entry
from audit.scoring.proof import gaussian_bounds

TOTAL_DELTA = 1e-5  # at which the ε of several releases together is stated


def spent_by(guarantee: Mapping[str, Any] | None) -> dict[str, Any] | None:
    """What the account keeps of a stated guarantee: its figures for a whole household. A claim counts as none."""
    if not guarantee or guarantee["claimed"]:
        return None
    figures = {name: guarantee.get(name) for name in ("delta", "mu", "risk_bound", "exposed_bound")}
    return {"epsilon": guarantee["household_epsilon"]} | figures


def total_of(entries: Sequence[Entry], homes: Bools) -> dict[str, Any] | None:
    """The guarantee of these releases together, for whichever of these homes has spent the most."""
    counted = [entry for entry in entries if entry.mu]
    squares = np.zeros(len(homes))
    for entry in counted:
        squares += (homes & (entry.groups != NO_GROUP)) * (entry.mu or 0) ** 2
    if not squares.any():
        return None
    worst = squares.argmax()
    own = [entry.guarantee for entry in counted if entry.guarantee and entry.groups[worst] != NO_GROUP]
    if len(own) == 1:  # a pure ε has tighter bounds of its own
        return {"releases": 1} | own[0]
    mu = math.sqrt(squares[worst])
    epsilon = smallest_epsilon(shift=mu, delta=TOTAL_DELTA)
    return {"releases": len(own), "epsilon": epsilon, "delta": TOTAL_DELTA, "mu": mu} | gaussian_bounds(mu)


def epsilon_left(total: Mapping[str, Any], most_mu: float) -> float:
    """The ε of one more release that would bring this total to `most_mu`, rounded down to two digits."""
    if total["mu"] >= most_mu:
        return 0.0
    epsilon = smallest_epsilon(shift=math.sqrt(most_mu**2 - total["mu"] ** 2), delta=TOTAL_DELTA)
    return float(Context(2, ROUND_DOWN).create_decimal(epsilon))


def outside_total(entries: Sequence[Entry]) -> list[dict[str, Any]]:
    """The releases that no total covers: those without a guarantee, and private models."""
    return [entry.outline() for entry in entries if not entry.mu]
