"""The design of one pass over the fleet: which bands to measure, how to weigh them, and where to clip.

A pass has two tallies for each group. One is the homes' sizes, with a high cap, since large homes carry much of the
energy. The other is the homes' bands, weighted and clipped together, beside the size that is left of each home after
that clipping. The two sizes show what clipping took away, so that it can be put back.

The design follows from public facts and the survey. Its constants bear on accuracy only, never on privacy.
"""

import math

import numpy as np
from scipy.optimize import brentq

from audit.data.readings import Floats, Ints
from defenses.private.bands import Bands
from defenses.private.shrinkage import Belief
from defenses.private.survey import Survey

_USUAL_REACH = 840  # homes × μ of 5,000 homes at ε = 0.6
_LEAST_HEADROOM = 0.4
_BOUND_QUANTILE, _BOUND_FACTOR = 0.9, 0.85
_CAP_QUANTILE, _CAP_FACTOR = 0.96, 2.7
_TAIL_WEIGHT = 2.5  # of a home's size above half the cap: it stands in for the few that lie far above the cap
_SIZE_VARIANCE = 0.8  # between homes, over the square of their mean
_LIKELY_SIZE_VARIANCE = 0.1  # between the means of unlike groups, likewise
_ROUGHNESS = 3e-4  # the part of a home's variance that its neighbours share even in the fastest bands
# Clipping's bias cannot be measured privately. These allow for it in the error bars, as standard deviations.
_CAP_BIAS = 0.02  # of the size, at the usual reach
_BOUND_BIAS = 0.2  # of the size that clipping the bands takes away


class Look:
    """The design for groups of these many homes, on a budget of `mu`.

    `unlikeness` is how far the groups likely lie from what is known already: 1 if nothing is, 0 for random groups of
    a known fleet. `doubts` is the variance of what is known, for a coefficient of each band. All variances are of a
    group's mean home, over the square of the fleet's mean size.
    """

    def __init__(
        self, bands: Bands, survey: Survey, homes: Ints, mu: float, unlikeness: float, doubts: Floats | float = 0.0
    ) -> None:
        self.bands, self.survey, self.homes, self.mu = bands, survey, homes[:, None], mu
        usual_homes = usual_group(homes)
        # The more homes share the noise, the less needs to be clipped.
        self.headroom = (usual_homes * mu / _USUAL_REACH) ** (1 / 3)
        self.cap_kw = _CAP_FACTOR * max(self.headroom, _LEAST_HEADROOM) * survey.size_kw(_CAP_QUANTILE)
        self.bound_kw = _BOUND_FACTOR * max(self.headroom, _LEAST_HEADROOM) * survey.size_kw(_BOUND_QUANTILE)

        variances = np.square(survey.spreads) / bands.lengths  # of one home's coefficient
        self.band_belief = Belief(variances / self.homes + doubts, variances * unlikeness * _shared_parts(bands))
        self.size_belief = Belief(_SIZE_VARIANCE / self.homes, np.array([unlikeness * _LIKELY_SIZE_VARIANCE]))

        band_cost = 2 * self.bound_kw / survey.mean_kw(self.bound_kw)  # noise for each unit of a home's weighted norm
        signals = self.band_belief.likely + variances / usual_homes + doubts
        precisions = _best_precisions(variances, signals, bands.lengths, (usual_homes * mu / band_cost) ** 2 / 2)
        norm_squared = precisions[0] + precisions[1:] @ np.square(survey.spreads)
        weights = np.sqrt(precisions / norm_squared)  # a usual home's weighted norm is its size
        self.size_weight, self.band_weights = weights[0], weights[1:]
        self.measured = np.flatnonzero(self.band_weights[bands.band_of])  # coefficients

        size_cost = self.cap_kw / survey.mean_kw(self.cap_kw)
        measured_spread = (survey.spreads * np.sqrt(bands.lengths))[self.band_weights > 0].sum()
        self.size_share = float(np.clip(size_cost / (size_cost + band_cost * measured_spread), 0.12, 0.8))

    def counted_kw(self, size_kw: Floats) -> Floats:
        """What homes of these sizes add to the tally of sizes, before the cap."""
        return size_kw + (_TAIL_WEIGHT - 1) * np.maximum(size_kw - self.cap_kw / 2, 0)

    def left_by(self, limit_kw: float) -> float:
        """The part of the fleet's size that clipping at this limit will leave, going by the survey."""
        return self.survey.mean_kw(limit_kw) / self.survey.mean_kw()

    def bias_variances(self, left: float) -> tuple[float, float]:
        """The allowance for clipping in the size and in the bands, if it left this part of the latter."""
        return min(1, _CAP_BIAS / self.headroom**2) ** 2, (_BOUND_BIAS * (1 - left)) ** 2

    def expected_variances(self) -> tuple[Floats, Floats]:
        """What this look will likely leave in doubt: of each group's size, and of a coefficient of each band."""
        size_sd = self.cap_kw / (self.mu * math.sqrt(self.size_share) * self.survey.mean_kw(self.cap_kw))
        band_sd = 2 * self.bound_kw / (self.mu * math.sqrt(1 - self.size_share) * self.survey.mean_kw(self.bound_kw))
        return (
            self.size_belief.expected_variances(np.square(self.homes / size_sd))[:, 0],
            self.band_belief.expected_variances(np.square(self.homes * self.band_weights / band_sd)),
        )


def usual_group(homes: Ints) -> float:
    """How many homes the group of a random home has."""
    return float(np.average(homes, weights=homes))


def _shared_parts(bands: Bands) -> Floats:
    """The part of a home's variance in each band that the whole fleet likely shares. Slow waves are shared most."""
    of_profile = 0.15 * 2 ** (-0.6 * np.maximum(bands.slot_octave - 1, 0))
    of_change = 0.12 * 2 ** (-0.5 * np.maximum(bands.day_octave - 2, 0) - 1.1 * bands.slot_octave)
    return np.where(bands.day_octave == 0, of_profile, of_change) + _ROUGHNESS


def _best_precisions(variances: Floats, signals: Floats, lengths: Ints, budget: float) -> Floats:
    """The precision, of the size and then of each band, that leaves the least squared error after Wiener's filter.

    Precision in a coefficient costs the budget one home's variance in it. So it is poured like water: a band gets
    none until the level passes its spread over its signal.
    """
    variances, lengths = np.append(1, variances), np.append(1, lengths)
    known = np.append(0, 1 / signals)  # the size is always measured

    def precisions(log_level: float) -> Floats:
        return np.maximum(0, math.exp(log_level) / np.sqrt(variances) - known)

    return precisions(brentq(lambda log_level: precisions(log_level) @ (variances * lengths) - budget, -700, 100))
