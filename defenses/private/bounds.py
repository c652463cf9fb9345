"""Bounds for clipping, read from a noisy histogram."""

import numpy as np
from scipy.ndimage import binary_propagation

from audit.data.readings import Floats
from defenses.private.account import Noisy

_SURE_SDS = 4.5  # noise lifts an empty bin this high three times in a million
_LIKELY_SDS = 2.0  # and this high twice in a hundred


def credible_counts(counts: Noisy) -> Floats:
    """The counts, with zero for bins that may hold only noise. One such bin far out would outweigh all the homes.

    A bin is kept if it stands well above the noise, or fairly above it in an unbroken run from one that does.
    """
    sure, likely = (counts.values > sds * counts.sd for sds in (_SURE_SDS, _LIKELY_SDS))
    return np.where(binary_propagation(sure, mask=likely), counts.values, 0)


def quantile(counts: Noisy, edges: Floats, share: float, *, otherwise: float) -> float:
    """The value under which this share of the credible homes lie, for a `Histogram` with positive edges.

    If noise drowns every bin, it is `otherwise`, which must not come from the readings.
    """
    credible = credible_counts(counts)
    if not credible.any():
        return otherwise
    below = np.cumsum(credible) / credible.sum()
    at = min(int(np.searchsorted(below, share)), int(np.flatnonzero(credible)[-1]))
    low, high = edges[max(at - 1, 0)], edges[min(at, len(edges) - 1)]
    within = np.interp(share, [below[at - 1] if at else 0, below[at]], [0, 1])
    return float(low * (high / low) ** within)
