"""What a home keeps doing from week to week, as features of a window of days."""

import numpy as np

from attacks.arrays.points import quantiles
from audit.contracts.compiled import compiled
from audit.data.readings import Floats, Ints

LAGS = (1, 2, 3, 4, 6, 8, 12)
SHARES = np.array([0, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97, 0.99, 1])
LEVEL_BINS, STEP_BINS, COARSE_BINS = 64, 48, 10
MAX_SAMPLE_VALUES = 500_000


class Habits:
    """Features whose bins and scale follow a sample of the data, whatever a defense did to its units."""

    def __init__(self, sample_kw: Floats) -> None:
        flat = sample_kw.ravel()
        # An odd stride meets every time of day.
        levels, steps = (each[:: 6 * (flat.size // (6 * MAX_SAMPLE_VALUES)) + 1] for each in (flat, np.diff(flat)))
        self.level_edges, self.step_edges = _edges(levels, LEVEL_BINS), _edges(steps, STEP_BINS)
        self.coarse_bin = np.arange(len(self.level_edges) + 1) * COARSE_BINS // (len(self.level_edges) + 1)
        self.small_kw = float(np.median(np.abs(levels[levels != 0]))) / 30 if levels.any() else 1.0

    def __call__(self, kw: Floats) -> Floats:
        """Home × feature, from home × day × slot without gaps."""
        homes, _, slots = kw.shape
        kw = np.ascontiguousarray(kw)
        logs = np.arcsinh(kw / self.small_kw)
        flat_kw, flat = kw.reshape(homes, -1), logs.reshape(homes, -1)
        jumps = np.diff(flat, prepend=flat[:, :1]).reshape(kw.shape)
        levels = _bins(self.level_edges, flat_kw)
        coarse = self.coarse_bin[levels]
        # Fridges and thermostats cycle at a pace of their own.
        spectrum = np.log(np.square(np.abs(np.fft.rfft(np.tanh(3 * jumps)))).mean(1) + 1e-3)
        changes = [np.sqrt(np.abs(flat - np.roll(flat, lag, 1))).mean(1, keepdims=True) for lag in (*LAGS, slots)]
        features = [
            logs.mean(1),
            logs.max(1),
            logs.min(1),
            np.sqrt(np.abs(jumps).mean(1)),
            spectrum - spectrum.mean(1, keepdims=True),
            quantiles(flat, SHARES),
            *changes,
            _histogram(levels, LEVEL_BINS),
            _histogram(_bins(self.step_edges, np.diff(flat_kw)), STEP_BINS),
            _histogram(coarse[:, 1:] * COARSE_BINS + coarse[:, :-1], COARSE_BINS**2),
        ]
        return np.concatenate(features, 1, dtype=np.float32)


def _edges(values: Floats, bins: int) -> Floats:
    return np.unique(np.quantile(values, np.arange(1, bins) / bins)).astype(np.float32) if values.size else values


@compiled()
def _bins(edges: Floats, values: Floats) -> Ints:
    """As `np.searchsorted`, but for so few edges it is many times as fast to compare with them all."""
    bins = np.zeros(values.shape, np.int32)
    for row in range(len(values)):
        own_values, own_bins = values[row], bins[row]
        for edge in edges:
            for at in range(len(own_values)):
                own_bins[at] += own_values[at] > edge
    return bins


def _histogram(bins: Ints, count: int) -> Floats:
    """The root of each bin's share, which evens out the bins' variances."""
    totals = np.bincount((bins + count * np.arange(len(bins))[:, None]).ravel(), minlength=len(bins) * count)
    return np.sqrt(totals.reshape(len(bins), count) / max(bins.shape[1], 1))
