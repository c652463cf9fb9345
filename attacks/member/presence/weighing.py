"""One score from many measures, most of which say nothing about any one release.

Each measure is put on the scale of what non-members get, as a surprise: about minus the log of the share of them that
score as much. The score is the log of a weighted sum of e to each surprise. So the measures share the false alarms by
their weights, and a single strong one decides however many others are silent. One more measure, the blend, is a
weighted sum of all of them, for evidence that is spread thinly.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logsumexp

from audit.data.readings import Bools, Floats

TAIL = 0.01
SURPRISE = -np.log(TAIL) / np.arcsinh(1)
LEAST_WEIGHT = 0.002  # of a measure that showed nothing in rehearsal, where a leak of a few homes may not have come up
RIDGE = 3.0
BEYOND_CHANCE = 5
DECISIVE_SHARE = 0.97
MIN_DECISIVE_HOMES = 60


def decides(measure: Floats, is_member: Bools) -> bool:
    """Whether a measure finds so many members by itself that no other is needed."""
    if len(measure) < MIN_DECISIVE_HOMES:
        return False
    return bool(np.mean(measure[is_member] > np.quantile(measure[~is_member], 1 - TAIL)) >= DECISIVE_SHARE)


def separation(measure: Floats, is_member: Bools) -> float:
    """By how many standard errors members rank higher, where the top ranks count most."""
    heights = np.log(len(measure) - np.searchsorted(np.sort(measure), measure))
    sides = is_member - is_member.mean()
    return float(-heights @ sides / (heights.std() * np.linalg.norm(sides) + 1e-9))


@dataclass(frozen=True)
class Scale:
    """For each measure: the median of non-members, and how far above it the top 1% of them begin."""

    middle: Floats
    reach: Floats

    @classmethod
    def of(cls, outside: Floats) -> Self:
        middle, high = np.quantile(outside, [0.5, 1 - TAIL], axis=0)
        # Where nearly all tie, a small step above them must not count as a great surprise.
        return cls(middle, np.maximum(high - middle, 0.25 * np.abs(outside - middle).mean(0) + 1e-4))

    def surprises(self, measures: Floats) -> Floats:
        """They grow only as a logarithm beyond what was seen, and never stop growing."""
        return SURPRISE * np.arcsinh((measures - self.middle) / self.reach)


@dataclass(frozen=True)
class Weighing:
    """Turns home × measure into a score for each home."""

    scale: Scale
    blend: Floats
    blend_scale: Scale
    weights: Floats  # of each measure, and last of the blend

    @classmethod
    def learnt(cls, inside: Floats, outside: Floats, usual: Bools) -> Self:
        """From the same homes' measures as members and as non-members. Only `usual` homes set the scale."""
        scale = Scale.of(outside[usual])
        blend = _logistic(scale.surprises(inside), scale.surprises(outside))
        blend_scale = Scale.of(scale.surprises(outside[usual]) @ blend[:, None])
        unweighted = cls(scale, blend, blend_scale, np.empty(0))
        rises = unweighted._surprises(inside).clip(0) - unweighted._surprises(outside).clip(0)
        sure = (rises.mean(0) - 2 * rises.std(0) / np.sqrt(len(rises))).clip(0)
        weights = (sure / (sure.max() + 1e-12)) ** 4 / len(sure)
        weights[-1] = 1
        return replace(unweighted, weights=weights + LEAST_WEIGHT)

    def _surprises(self, measures: Floats) -> Floats:
        single = self.scale.surprises(measures)
        return np.hstack([single, self.blend_scale.surprises(single @ self.blend[:, None])])

    def scores(self, measures: Floats) -> Floats:
        scores: Floats = logsumexp(self._surprises(measures), 1, self.weights)
        return scores


def unrehearsed_scores(measures: Floats, mixed: Floats, member_share: float) -> Floats:
    """Scores with only `mixed` to learn from: the measures of members and non-members, not told apart.

    A measure counts by how far its highest homes rise above chance, beside how much its lowest vary. One that is
    far beyond both counts for the few homes that have it.
    """
    others = 1 - member_share
    low, middle, high = np.quantile(mixed, [0.16 * others, 0.5 * others, 1 - 0.2 * member_share], axis=0)
    usual = middle.clip(0)
    rise = (high - usual).clip(0)
    weights = (rise / (1 + 2 * (middle - low).clip(max=1))) ** 4 + 1e-6
    blend = np.arcsinh(((measures - usual) / (rise + 0.2)).clip(-1)) @ weights / weights.sum()
    scores: Floats = blend + np.arcsinh((measures - usual - rise - BEYOND_CHANCE).clip(0).max(1))
    return scores


def _logistic(inside: Floats, outside: Floats) -> Floats:
    """Weights of a logistic regression. None is negative, so more evidence never lowers a score."""
    signs = np.repeat([1, -1], [len(inside), len(outside)])
    signed = np.column_stack([np.vstack([inside, outside]) / SURPRISE, np.ones(len(signs))]) * signs[:, None]

    def loss(weights: Floats) -> tuple[float, Floats]:
        margins, penalised = signed @ weights, np.append(weights[:-1], 0)
        value = np.logaddexp(0, -margins).sum() + RIDGE / 2 * penalised @ penalised
        return value, RIDGE * penalised - expit(-margins) @ signed

    bounds = [(0, None)] * inside.shape[1] + [(None, None)]
    weights: Floats = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x[:-1]
    return weights
