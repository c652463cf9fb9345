"""A measure is an error against the raw readings, as a share: 0 is no loss."""

from typing import Any

import numpy as np

from audit.data.readings import Floats

Measure = dict[str, Any]  # `value`, None where it cannot be measured; a `note` in words; any further figures

LOAD_CURVE_TITLE = "Error in the load curve"


def unavailable(reason: str) -> Measure:
    """A measure without a value."""
    return {"value": None, "note": f"not available: {reason}"}


def priced(titles: dict[str, str], measures: dict[str, Measure], otherwise: str = "") -> dict[str, Any]:
    """`utility` and `utility_loss`, for the record. Measures left out are not available, for the reason given."""
    utility = {name: {"title": title} | measures.get(name, unavailable(otherwise)) for name, title in titles.items()}
    return {"utility": utility, "utility_loss": utility_loss(utility)}


def utility_loss(utility: dict[str, Measure]) -> float | None:
    """One figure to rank by, from 0 to 1: the mean of e / (1 + e) over the errors e that could be measured."""
    errors = np.array([measure["value"] for measure in utility.values() if measure["value"] is not None])
    return round(float(np.mean(errors / (1 + errors))), 4) if errors.size else None


def gaps_as_zero(kwh: Floats) -> Floats:
    """The readings that exist, so that they can be summed."""
    return np.where(np.isnan(kwh), 0, kwh)


def size(values: Floats) -> float:
    """Σ|values|, by which errors are measured."""
    return float(np.abs(values).sum(dtype=np.float64))


def evenly_spaced(count: int, most: int) -> np.ndarray:
    """At most so many row numbers, from all over."""
    return np.linspace(0, count - 1, min(count, most)).astype(int)
