"""Running a defense on homes of the attacker's choosing."""

import math
import warnings

import numpy as np

from audit.contracts import Defense, NoiseSource
from audit.data.readings import Fleet, Readings, numbered


def tried(defense: Defense, homes: Readings, noise: NoiseSource) -> Readings | None:
    """The defense's release of these homes, or None: it need not cope with so few homes, or with made-up ones."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return defense.apply(homes, noise)
    except Exception:
        return None


def steady_homes(like: Fleet, kwh: float, readings: int) -> Readings:
    """Enough homes on this fleet's grid for so many readings, all the same. A defense's noise shows alone on them."""
    count = math.ceil(readings / (like.days * like.slots))
    return Readings(np.full((count, like.days, like.slots), kwh, float), numbered(count), like.first_day)
