"""A generator or an average keeps only part of each day's detail, so the candidates are smoothed to match.

How much it keeps depends on a day's energy. So days are put in bands by that, and each band gets the linear map that
gives it the released days' mean and covariance while moving them least: optimal transport between two Gaussians.
"""

import numpy as np

from attacks.member.presence.views import days_with_readings, without_gaps
from audit.data.readings import Fleet, Floats, Ints, Readings

MAX_BANDS = 5
DAYS_PER_SLOT = 4  # that it takes to tell a covariance
MAX_ROUGHNESS = 0.9  # as a share of the true days'; a rougher release is not smooth
RIDGE = 1e-6


class Smoothed:
    """The candidates' days, made as smooth as those of a release. It is a `Fleet`, and learns from day × slot in kW."""

    def __init__(self, candidates: Fleet, true: Floats, released: Floats) -> None:
        self.candidates, self.ids, self.first_day = candidates, candidates.ids, candidates.first_day
        self.days, self.slots = candidates.days, true.shape[1]
        bands = min(MAX_BANDS, len(released) // (DAYS_PER_SLOT * self.slots))
        self.edges_kw = np.quantile(released.mean(1), np.arange(1, bands) / bands)
        sides = [(each, self._bands(each)) for each in (true, released)]
        self.maps = [_transport(*(days[where == band] for days, where in sides)) for band in range(bands)]

    def _bands(self, kw: Floats) -> Ints:
        return np.searchsorted(self.edges_kw, kw.mean(-1))

    def take(self, rows: Ints) -> Readings:
        homes = self.candidates.take(rows).resampled(self.slots)
        kw = without_gaps(homes.kwh) / np.float32(homes.interval_hours)
        where = self._bands(kw)
        for band, (matrix, offset_kw) in enumerate(self.maps):
            kw[where == band] = kw[where == band] @ matrix + offset_kw
        return homes.with_kwh(kw * np.float32(homes.interval_hours))


def smoothed_like(candidates: Fleet, true_kw: Floats, released_kw: Floats) -> Smoothed | None:
    """From a sample of each side, as row × day × slot. None if the release is not smooth."""
    slots = true_kw.shape[2]
    true, released = (without_gaps(days_with_readings(kw)).astype(np.float64) for kw in (true_kw, released_kw))
    if slots < 2 or min(len(true), len(released)) < DAYS_PER_SLOT * slots:
        return None
    is_smooth = _roughness(released) < MAX_ROUGHNESS * _roughness(true)
    return Smoothed(candidates, true, released) if is_smooth else None


def _roughness(days: Floats) -> float:
    """The mean step beside the mean reading, in the median day."""
    return float(np.median(np.abs(np.diff(days)).mean(1) / (np.abs(days).mean(1) + 1e-12)))


def _transport(true: Floats, released: Floats) -> tuple[Floats, Floats]:
    """A matrix and an offset. With too few days they change nothing."""
    slots = true.shape[1]
    if min(len(true), len(released)) <= slots:
        return np.eye(slots), np.zeros(slots)
    before, after = np.cov(true.T), np.cov(released.T)
    before += np.eye(slots) * (RIDGE * before.trace() + 1e-12)
    root, inverse_root = _power(before, 0.5), _power(before, -0.5)
    matrix = inverse_root @ _power(root @ after @ root, 0.5) @ inverse_root
    return matrix, released.mean(0) - true.mean(0) @ matrix


def _power(symmetric: Floats, exponent: float) -> Floats:
    values, axes = np.linalg.eigh(symmetric)
    powered: Floats = axes * values.clip(1e-30) ** exponent @ axes.T
    return powered
