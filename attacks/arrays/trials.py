"""Running a defense on homes of the attacker's choosing."""

import warnings

from audit.contracts import Defense, NoiseSource
from audit.data.readings import Readings


def tried(defense: Defense, homes: Readings, noise: NoiseSource) -> Readings | None:
    """The defense's release of these homes, or None: it need not cope with so few homes, or with made-up ones."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return defense.apply(homes, noise)
    except Exception:
        return None
