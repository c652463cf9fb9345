"""Statistics of many series at once, as row × figure. Each leaves out what is missing."""

from collections.abc import Iterator, Sequence

import numpy as np

from attacks.arrays.points import sorted_quantiles
from audit.data.readings import Floats, Ints

QUANTILES = np.array([0, 0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99, 0.999, 1])
SIZE_EDGES_KW = np.float32(2) ** np.arange(-6, 5, dtype=np.float32)
TINY_KW = np.float32(1e-3)


def mean(values: Floats, axis: int) -> Floats:
    """NaN where nothing is present."""
    present = ~np.isnan(values)
    if present.all():
        return np.einsum("...k->...", np.moveaxis(values, axis, -1)) / values.shape[axis]  # faster than sum
    return np.where(present, values, 0).sum(axis) / present.sum(axis, np.float32)


def mean_by(kw: Floats, period_of_day: Ints, periods: int = 0) -> Floats:
    """The mean day of each period, as row × period × slot."""
    member = (period_of_day == np.arange(periods or period_of_day.max() + 1)[:, None]).astype(np.float32)
    filled, present = _zero_filled(kw)
    return member @ filled / (member @ present)


def earlier(series: Floats, lag: int) -> Floats:
    """Each value's predecessor by `lag` places, or NaN."""
    shifted = np.full_like(series, np.nan)
    shifted[:, lag:] = series[:, :-lag]
    return shifted


def levels(series: Floats) -> Iterator[Floats]:
    """How the values are spread, in kW and as a shape."""
    kw, centre = sorted_quantiles(np.sort(series), QUANTILES), mean(series, 1)[:, None]
    spread, *shape = _moments(series - centre)
    yield from (kw, centre, spread, spread / (np.abs(centre) + TINY_KW), (kw - centre) / spread, *shape)


def steps(series: Floats) -> Iterator[Floats]:
    """How the values change: an appliance that switches leaves many steps of one size."""
    changes = series - earlier(series, 1)
    spread, skew, _ = _moments(changes)
    sizes = np.abs(changes)
    yield from (spread, skew, mean(sizes, 1)[:, None] / spread, size_shares(sizes, SIZE_EDGES_KW))


def size_shares(sizes_kw: Floats, edges_kw: Floats) -> Floats:
    """A histogram of each row."""
    edges_kw = np.append(edges_kw, np.float32(np.inf))
    below = np.array([row.searchsorted(edges_kw) for row in np.sort(sizes_kw)])
    return np.diff(below, prepend=0) / below[:, -1:]


def echoes(series: Floats, lags: Sequence[int]) -> Iterator[Floats]:
    """How values resemble earlier ones. Independent noise adds nothing to these means of products."""
    filled, present = _zero_filled(series - mean(series, 1)[:, None])
    variance, *products = (
        np.vecdot(filled[:, lag:], filled[:, : -lag or None]) / np.vecdot(present[:, lag:], present[:, : -lag or None])
        for lag in (0, *lags)
    )
    correlations = np.column_stack(products) / (variance[:, None] + TINY_KW**2)
    yield from (*products, correlations, np.diff(correlations))


def _moments(centred: Floats) -> tuple[Floats, Floats, Floats]:
    """Spread, skewness and kurtosis."""
    filled, present = _zero_filled(centred)
    count = present.sum(1, keepdims=True)
    spread = np.sqrt(np.vecdot(filled, filled)[:, None] / count) + TINY_KW
    filled /= spread
    squares = filled * filled
    return spread, np.vecdot(squares, filled)[:, None] / count, np.vecdot(squares, squares)[:, None] / count


def _zero_filled(values: Floats) -> tuple[Floats, Floats]:
    """A copy with 0 in the gaps, and a mask that is 1 elsewhere."""
    filled, missing = values.copy(), np.isnan(values)
    filled[missing] = 0
    return filled, (~missing).astype(np.float32)
