"""A generator or an average keeps only part of each day's detail, so the candidates are smoothed to match."""

import numpy as np

from attacks.member.presence.views import without_gaps
from audit.data.readings import Floats, Ints, Readings

DAYS_PER_SLOT = 4  # released days that it takes to tell a covariance
MAX_KEPT_VARIANCE = 0.6  # in the median direction; a release that keeps more is not smooth


class Smoothed:
    """The candidates, each direction of a day shrunk until it varies as little as in a release. It is a `Fleet`."""

    def __init__(self, candidates: Readings, shrink: Floats, usual_kwh: Floats) -> None:
        self.candidates, self.shrink, self.usual_kwh = candidates, shrink.astype(np.float32), usual_kwh
        self.ids, self.first_day = candidates.ids, candidates.first_day
        self.days, self.slots = candidates.days, len(shrink)

    def take(self, rows: Ints) -> Readings:
        homes = self.candidates.take(rows).resampled(self.slots)
        return homes.with_kwh((without_gaps(homes.kwh) - self.usual_kwh) @ self.shrink + self.usual_kwh)


def smoothed_like(candidates: Readings, true_kw: Floats, released_kw: Floats) -> Smoothed | None:
    """From a sample of each side, as row × day × slot. None if the release is not smooth."""
    slots = true_kw.shape[2]
    true, released = (without_gaps(kw).reshape(-1, slots).astype(np.float64) for kw in (true_kw, released_kw))
    if slots < 2 or min(len(true), len(released)) < DAYS_PER_SLOT * slots:
        return None
    variances, axes = np.linalg.eigh(np.cov(true.T))
    spreads = np.sqrt(variances.clip(1e-9 * variances.max() + 1e-30))
    kept, directions = np.linalg.eigh(np.cov((released @ axes / spreads).T))
    if np.median(kept) > MAX_KEPT_VARIANCE * kept.max().clip(max=1):
        return None
    shrink = directions * np.sqrt(kept.clip(0, 1)) @ directions.T
    return Smoothed(candidates, axes / spreads @ shrink @ (axes * spreads).T, true.mean(0) * 24 / slots)
