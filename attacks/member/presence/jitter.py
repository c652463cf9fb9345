"""A release that scatters readings and adds a little noise still shows how often each size of reading occurs."""

__lazy_modules__ = ["scipy.signal"]  # slow to import, and few releases need it

from typing import Any

import numpy as np
from scipy.signal import fftconvolve

from attacks.arrays.lazy import each_part, in_blocks
from attacks.arrays.trials import steady_homes, tried
from attacks.member.presence.clue import Clue, Homes, Measures
from attacks.member.presence.values import CHANCE_SUM
from attacks.member.sums import PART_READINGS, Regression
from audit.contracts import Defense, NoiseSource
from audit.data.readings import Fleet, Floats

PROBE_READINGS, PROBE_KWH = 400_000, 1.0
BINS = PART_READINGS
FINE = 8  # parts of a bin, on which the noise is applied
EDGE_BINS = 8  # left out at each end, since noise carries readings in from beyond, or is cut off at zero
LEAST_JITTER_KW = 1e-4


def jitter_kw(defense: Defense, homes: Fleet, to_kwh: float, rng: np.random.Generator) -> Floats | None:
    """Draws of the noise that the defense adds, if any: what it makes of homes whose readings are all alike."""
    steady = steady_homes(homes, PROBE_KWH, PROBE_READINGS)
    if (released := tried(defense, steady, NoiseSource(rng))) is None:
        return None
    kw = released.kwh[np.isfinite(released.kwh)].astype(float) * to_kwh / steady.interval_hours
    return kw - kw.mean() if kw.size and kw.std() > LEAST_JITTER_KW else None


class PartOfJitteredValues(Clue):
    """Takes the release's histogram as the sum of some candidates' histograms, each blurred by the noise."""

    def __init__(self, jitter: Floats, rivals: Homes, candidates: int) -> None:
        peaks_kw = in_blocks(lambda kw: np.nan_to_num(kw).max((1, 2)), rivals.kw)
        self.part_kw = max(float(jitter.std()) / 2, float(np.median(peaks_kw)) / BINS) / FINE
        offsets = np.rint(jitter / self.part_kw).astype(int)
        reach = np.abs(offsets).max()
        self.blur = np.bincount(offsets + reach, minlength=2 * reach + 1)[None] / len(offsets)
        counts = in_blocks(self._expected, rivals.kw)
        self.usual = counts.mean(0, np.float64)
        self.scale = 1 / np.sqrt(self.usual + 1 / candidates)  # the noise of a count grows as its square root
        self.regression = Regression(self._unusual(counts))

    def _fine_counts(self, kw: Floats) -> Floats:
        places = np.rint(kw.reshape(len(kw), -1) / self.part_kw)
        counted = (row[(row >= 0) & (row < BINS * FINE)].astype(int) for row in places)
        return np.array([np.bincount(row, minlength=BINS * FINE) for row in counted], float)

    def _expected(self, kw: Floats) -> Floats:
        return _binned(fftconvolve(self._fine_counts(kw), self.blur, "same", axes=1)).clip(0)

    def _unusual(self, counts: Floats) -> Floats:
        """Less the multiple of the usual home that has as many readings."""
        multiples = counts.sum(1, keepdims=True) / (self.usual.sum() + 1e-30)
        return (counts - multiples * self.usual) * self.scale

    def measure(self, targets: Homes, released_kw: Floats) -> Measures:
        total = _binned(sum(self._fine_counts(part).sum(0, keepdims=True) for part in each_part(released_kw)))
        shares = self._unusual(in_blocks(self._expected, targets.kw))
        return {"total": self.regression.scores(shares, self._unusual(total), np.zeros(1))[:, 0] / CHANCE_SUM}


def _binned(fine_counts: Any) -> Floats:
    return fine_counts.reshape(-1, BINS, FINE).sum(2)[:, EDGE_BINS:-EDGE_BINS]
