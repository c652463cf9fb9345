"""Wiener's filter, with the signal's strength in each band judged from the noisy values themselves.

Nothing here sees a home, so it costs no privacy, and a wrong belief costs only accuracy.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from audit.data.readings import Floats, Ints

_DEVIATIONS = np.linspace(-3, 3, 19)
_STRENGTHS = np.exp(1.15 * _DEVIATIONS)  # a belief may be off by a factor of 30 either way
_LOG_ODDS = -np.square(_DEVIATIONS) / 2


@dataclass(frozen=True, eq=False)
class Belief:
    """The variance of a true coefficient: `certain` plus `likely` times a factor that all groups share."""

    certain: Floats  # group × band
    likely: Floats  # band

    def gains(self, energies: Floats, lengths: Ints, precisions: Floats) -> tuple[Floats, Floats]:
        """What to multiply noisy values by, and the variance of the error that is left, as group × band.

        `energies` are the sums of squares of `lengths` noisy values. `precisions` are one over the noise's variance,
        and zero where nothing was measured.
        """
        log_odds = []
        for strength in _STRENGTHS:
            excess = (self.certain + strength * self.likely) * precisions
            log_odds.append((energies * precisions * excess / (1 + excess) - lengths * np.log1p(excess)).sum(0) / 2)
        variances = self._left(softmax(np.array(log_odds) + _LOG_ODDS[:, None], axis=0), precisions)
        return variances * precisions, variances

    def expected_variances(self, precisions: Floats) -> Floats:
        """The variance of the error that will be left, before anything is measured."""
        return self._left(softmax(_LOG_ODDS), precisions)

    def _left(self, chances: Floats, precisions: Floats) -> Floats:
        variances = np.zeros(precisions.shape)
        for chance, strength in zip(chances, _STRENGTHS, strict=True):
            signal = self.certain + strength * self.likely
            variances += chance * signal / (1 + signal * precisions)
        return variances
