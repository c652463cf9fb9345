"""Series as points, for the attacks that compare them."""

import numpy as np
from numpy.typing import ArrayLike

from audit.data.readings import Floats, Readings


def series(readings: Readings) -> Floats:
    """Home × reading."""
    return readings.kwh.reshape(len(readings), -1)


def unit(points: Floats) -> Floats:
    """Scale to length 1 along the last axis, in place. A point at the origin stays there."""
    lengths = np.sqrt(np.einsum("...i,...i->...", points, points))[..., None]
    return np.divide(points, lengths, out=points, where=lengths > 0)


def mean_present(values: Floats, axis: int) -> Floats:
    """The mean of what is not NaN, or 0, with the axis kept."""
    present = ~np.isnan(values)
    total = values.sum(axis, np.float64, keepdims=True, where=present)
    return (total / np.maximum(present.sum(axis, keepdims=True), 1)).astype(values.dtype)


def zero_gaps(values: Floats) -> Floats:
    """Set NaN to 0, in place."""
    np.copyto(values, 0, where=np.isnan(values))
    return values


def quantiles(values: Floats, shares: Floats) -> Floats:
    """Of each row, over what is not NaN; 0 for an empty row."""
    return zero_gaps(sorted_quantiles(np.sort(values), shares))


def sorted_quantiles(ordered: Floats, shares: ArrayLike) -> Floats:
    """Along the last axis, which is sorted and so ends with its gaps. Many times as fast as `np.nanquantile`."""
    if not np.isnan(ordered[..., -1]).any():
        return ordered.take(np.rint(np.multiply(ordered.shape[-1] - 1, shares)).astype(int), -1)
    last = np.count_nonzero(~np.isnan(ordered), -1, keepdims=True).clip(1) - 1
    return np.take_along_axis(ordered, np.rint(last * shares).astype(int), -1)
