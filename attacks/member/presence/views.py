"""Ways to see homes as points, each blind to some disguise.

A view takes kW as home × day × slot, with gaps, and gives home × piece × coordinate, without gaps.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.fft import rfft

from attacks.arrays.lazy import parts
from attacks.arrays.points import quantiles
from audit.contracts.compiled import compiled
from audit.data.readings import Floats, Ints

View = Callable[[Floats], Floats]

MIN_PIECE_READINGS = 7
MAX_PIECE_READINGS = 96
MAX_SERIES_READINGS = 6144
MAX_SHAPE_READINGS = 1024
LEVELS = (np.arange(32) + 0.5) / 32
SORTED_READINGS = 16
VALUE_BINS = 4093  # a prime, so that a meter's steps of several watts fill them all
MAX_COUNTED_KW = 1e6
WAVES = 192
SMALL_KW, LARGE_KW = 0.05, 4.0  # loads are compressed from about here on


def spread(count: int, most: int) -> Ints:
    """At most so many of `count` places, evenly spaced."""
    return np.linspace(0, count, min(count, most), endpoint=False).astype(int)


def days(kw: Floats) -> Floats:
    """Pieces of a day, or of several where a day has too few readings to be told from others."""
    return pieces(kw, min(kw.shape[1], math.ceil(MIN_PIECE_READINGS / kw.shape[2])) * kw.shape[2])


def pieces(kw: Floats, readings: int) -> Floats:
    """Each series cut into pieces of this length. A gap takes its piece's mean."""
    flat = kw.reshape(len(kw), -1)
    cut = flat[:, : flat.shape[1] // readings * readings].reshape(len(kw), -1, readings)
    return without_gaps(cut)


def without_gaps(values: Floats) -> Floats:
    """A gap takes the mean along the last axis."""
    gaps = np.isnan(values)
    if not gaps.any():
        return values
    zeroed = np.where(gaps, 0, values)
    means = zeroed.sum(-1, keepdims=True) / np.maximum((~gaps).sum(-1, np.float32, keepdims=True), 1)
    return np.where(gaps, means, zeroed)


def days_with_readings(kw: Floats) -> Floats:
    """As day × slot. A file that gives each day an id of its own is mostly empty days."""
    found: Floats = kw[~np.isnan(kw).all(2)]
    return found


def loads(points: Floats) -> Floats:
    """Nearly as they are, which suits added noise and plain averages."""
    return points / np.sqrt(1 + np.abs(points) * np.float32(1 / LARGE_KW))


def ratios(points: Floats) -> Floats:
    """On a scale like the logarithm's, where the base load counts as much as the peaks."""
    return np.copysign(np.log(1 + np.abs(points) * np.float32(1 / (2 * SMALL_KW))), points)


def shapes(points: Floats) -> Floats:
    """Free of each piece's own offset and scale."""
    centred = points - np.einsum("...i->...", points)[..., None] / np.float32(points.shape[-1])
    centred /= np.sqrt(np.einsum("...i,...i->...", centred, centred) / points.shape[-1] + np.float32(1e-12))[..., None]
    return centred


def day_loads(kw: Floats) -> Floats:
    return loads(days(kw))


def day_ratios(kw: Floats) -> Floats:
    return ratios(days(kw))


def day_shapes(kw: Floats) -> Floats:
    return shapes(days(kw))


def day_levels(kw: Floats) -> Floats:
    """Each day's readings in order of size, which no shuffle within the day changes."""
    ordered = np.sort(days(kw))
    return ratios(ordered[..., ::-1][..., spread(ordered.shape[2], SORTED_READINGS)])


def quarter_days(kw: Floats) -> Floats:
    return loads(pieces(kw, min(kw[0].size, max(kw.shape[2] // 4, MIN_PIECE_READINGS - 1))))


def readings(kw: Floats) -> Floats:
    """The whole series, or readings spread over it, with its gaps."""
    flat = kw.reshape(len(kw), 1, -1)
    return flat if flat.shape[2] <= MAX_SERIES_READINGS else flat[..., spread(flat.shape[2], MAX_SERIES_READINGS)]


def series_shape(kw: Floats) -> Floats:
    """The whole series, free of its offset and scale, with spikes squashed."""
    flat = kw.reshape(len(kw), -1)
    values = flat[:, spread(flat.shape[1], MAX_SHAPE_READINGS)]
    low, middle, high = quantiles(values, np.array([0.05, 0.5, 0.95])).T[..., None]
    width = np.where(high > low, high - low, 1)
    return shapes(without_gaps(np.tanh(2 * (values - middle) / width)))[:, None]


def daily_profile(kw: Floats) -> Floats:
    """The mean day, which no shuffle of a home's days changes."""
    return without_gaps(kw.transpose(0, 2, 1)).mean(2)[:, None]


def daily_means(kw: Floats) -> Floats:
    return without_gaps(kw).mean(2)[:, None]


def levels(kw: Floats) -> Floats:
    """Quantiles of all readings, which no shuffle changes. Their common scale counts for little."""
    logs = ratios(quantiles(kw.reshape(len(kw), -1), LEVELS))
    return (logs - 0.7 * logs.mean(1, keepdims=True))[:, None]


def value_counts(kw: Floats) -> Floats:
    """How often each reading occurs, to the watt. These add up over homes, wherever a release puts the readings."""
    return _counted(kw.reshape(len(kw), -1))[:, None]


@compiled()
def _counted(rows: Floats) -> Floats:
    counts = np.zeros((len(rows), VALUE_BINS))
    for row in range(len(rows)):
        for kw in rows[row]:
            if abs(kw) < MAX_COUNTED_KW:
                counts[row, round(1000 * kw) % VALUE_BINS] += 1
    return counts.astype(np.float32)


def spectrum(kw: Floats) -> Floats:
    """The strengths of the slowest waves, which hardly change if a series is shifted, reversed or rescaled."""
    return shapes(np.sqrt(np.abs(rfft(without_gaps(kw.reshape(len(kw), -1)))[:, :WAVES][:, kw[0].size > 1 :])))[:, None]


def _peak_reach(kw: Floats) -> tuple[int, int]:
    """Readings in which one peak is sought, and readings kept on each side of it."""
    period = min(max(kw.shape[2], 12), kw[0].size)
    return period, min(max(period // 6, 5), 12)


def daily_peaks(kw: Floats) -> Floats:
    """The hours around each day's peak. They are the same wherever a release cuts its windows."""
    period, side = _peak_reach(kw)
    cut = pieces(kw, period)
    peaks = cut.argmax(2) + period * np.arange(cut.shape[1])
    flat = cut.reshape(len(kw), -1)
    places = (peaks[..., None] + np.arange(-side, side + 1)).clip(0, flat.shape[1] - 1)
    return shapes(flat[np.arange(len(kw))[:, None, None], places])


def all_peaks(kw: Floats) -> Floats:
    """As point × coordinate, the hours around every reading that could be some day's peak."""
    period, side = _peak_reach(kw)
    blocks = (without_gaps(kw[part]).reshape(-1, kw[0].size) for part in parts(len(kw), kw[0].size))
    return np.concatenate([shapes(_around_peaks(block, max(side, period // 4), side)) for block in blocks])


@compiled()
def _around_peaks(rows: Floats, reach: int, side: int) -> Floats:
    """Windows around each reading that is the first of the highest within `reach`."""
    length = rows.shape[1]
    windows, count = np.empty((len(rows) * (length // reach + 1), 2 * side + 1), np.float32), 0
    for row in rows:
        at = side
        while at < length - side:
            later, stop = at + 1, min(at + reach + 1, length)
            while later < stop and row[later] <= row[at]:
                later += 1
            if later == stop and row[max(0, at - reach) : at].max() < row[at]:
                windows[count] = row[at - side : at + side + 1]
                count += 1
            at = later
    return windows[:count]
