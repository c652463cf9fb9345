"""The spread of homes' sizes, from a noisy histogram.

Noise in one empty bin of large homes would outweigh a fleet of flats, and cutting all faint bins would lose the real
tail. So the counts are fitted by a curve that keeps to a usual spread unless they clearly say otherwise.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares
from scipy.special import expit, logit, softmax

from audit.data.readings import Floats
from defenses.private.account import Noisy
from defenses.private.bounds import credible_counts

EDGES_KW = 2 ** np.arange(-6, 10.1, 0.5)
_LOG_EDGES = np.log(np.r_[EDGES_KW[0] / 8, EDGES_KW, EDGES_KW[-1] * 1.5])  # with ends for the two open bins
_MIDDLES_KW = np.exp((_LOG_EDGES[1:] + _LOG_EDGES[:-1]) / 2)
USUAL_KW, LARGE_KW = 0.5, 2.4  # the median home, and one that no fleet would be surprised by
TAIL_EXPONENT = 3.0  # the usual spread is log-logistic: the share of homes above a size falls by this power of it
# How far the departure from the usual spread, in log, is thought to change from bin to bin, and that change to bend.
CHANGE_SD, BEND_SD = 1.0, 0.4
# Little of the energy is thought to lie in homes over this many times the largest that stand out from the noise.
FAR, FAR_ENERGY_SD = 2.1, 0.05


@dataclass(frozen=True, eq=False)
class Sizes:
    """A spread of mean powers."""

    shares: Floats  # of the homes, in each bin of EDGES_KW

    @classmethod
    def fitted(cls, counts: Noisy, homes: float) -> "Sizes":
        """The most likely spread of this many homes, given their noisy counts."""
        sd = np.hypot(counts.sd, 1)  # counts are whole numbers, however little the noise
        largest_kw = _MIDDLES_KW[credible_counts(counts) > 0].max(initial=LARGE_KW)
        far = FAR * largest_kw < _MIDDLES_KW

        def misfit(fit: Floats) -> Floats:
            log_median, departures = fit[0], fit[1:]
            shares = _shares(log_median, departures)
            missed = (homes * shares - counts.values) / sd
            tail = np.average(far, weights=shares * _MIDDLES_KW) / FAR_ENERGY_SD
            changes = np.diff(departures) / CHANGE_SD
            changes[0] /= 10  # the first bin holds the empty homes, of which there may be any number
            bends = np.diff(departures[1:], 2) / BEND_SD
            # A sharp edge, as of a separate group of premises, costs little more than a blunt one.
            roughness = np.arcsinh(np.concatenate([changes, bends]))
            return np.concatenate([missed, roughness, [tail, departures.mean(), log_median - np.log(USUAL_KW)]])

        fit = least_squares(misfit, _first_guess(counts), max_nfev=50, ftol=1e-4).x
        return cls(_shares(fit[0], fit[1:]))

    def quantiles_kw(self, shares: Floats) -> Floats:
        """The sizes under which these shares of the homes lie."""
        below = np.r_[0, np.cumsum(self.shares)].clip(1e-9, 1 - 1e-9)
        return np.exp(np.interp(logit(shares), logit(below), _LOG_EDGES))


def _usual(log_median: float) -> Floats:
    distance = TAIL_EXPONENT * (np.log(_MIDDLES_KW) - log_median)
    return expit(distance) * expit(-distance)


def _shares(log_median: float, departures: Floats) -> Floats:
    return softmax(np.log(_usual(log_median) + 1e-300) + departures)


def _first_guess(counts: Noisy) -> Floats:
    """It starts from the bins that surely hold homes, or a group of large premises far out would never be found."""
    credible = credible_counts(counts)
    if not credible.any():
        return np.r_[np.log(USUAL_KW), np.zeros(len(credible))]
    log_median = _LOG_EDGES[1 + np.searchsorted(np.cumsum(credible), credible.sum() / 2)]
    usual = _shares(log_median, np.zeros(len(credible)))
    return np.r_[log_median, np.log1p(credible / credible.sum() / usual)]
