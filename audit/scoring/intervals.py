"""95% intervals: Wilson's for a share, and a bootstrap over homes or groups for the rest."""

import hashlib
import math
from dataclasses import dataclass, field
from typing import Any, SupportsFloat

import numpy as np

from audit.data.readings import Floats, Ints
from audit.data.seeds import generator
from audit.scoring.rows import Metric

Z = 1.959964
DRAWS = 1000
KEPT_DRAWS = 400


@dataclass
class Scored:
    """The outcome of one question. It holds nothing about any single home."""

    metrics: dict[str, Metric]
    sample: dict[str, int]  # `households`, `groups` (independent units) and `positives` (the rarer class)
    extras: dict[str, Any] = field(default_factory=dict)  # further plain data for the result's row


def metric(value: SupportsFloat, low: SupportsFloat, high: SupportsFloat) -> Metric:
    value, low, high = float(value), float(low), float(high)
    if not all(map(math.isfinite, (value, low, high))):
        return None
    bounds = {"value": value, "low": min(low, value), "high": max(high, value)}
    return {key: round(number, 6) + 0.0 for key, number in bounds.items()}


def wilson(hits: float, trials: float) -> Metric:
    if not trials:
        return None
    centre = (hits + Z**2 / 2) / (trials + Z**2)
    half = Z * math.sqrt(hits * (trials - hits) / trials + Z**2 / 4) / (trials + Z**2)
    return metric(hits / trials, max(centre - half, 0), min(centre + half, 1))


def percentile(draws: Floats) -> Metric:
    """The first entry is the sample itself, the others are its resamples."""
    defined = draws[1:][np.isfinite(draws[1:])]
    return metric(draws[0], *np.quantile(defined, [0.025, 0.975])) if defined.size else None


def above_chance(score: Metric, chance: float) -> Metric:
    """`(score − chance) / (1 − chance)`."""
    if score is None or chance >= 1:
        return None
    return metric(*((score[key] - chance) / (1 - chance) for key in ("value", "low", "high")))


def ratio(top: np.ndarray, bottom: np.ndarray) -> Floats:
    """NaN where the bottom is zero."""
    return np.divide(top, bottom, out=np.full(np.shape(top), np.nan), where=bottom != 0)


class Resamples:
    """How often each home is counted in each draw. Row 0 is the sample itself.

    Homes in one cluster are drawn together. Independent homes are drawn within their stratum. The same
    homes get the same draws in every row of a run, so that rows can be compared in pairs.
    """

    def __init__(self, clusters: Ints, strata: Ints, seed: int) -> None:
        _, first, cluster = np.unique(clusters, return_index=True, return_inverse=True)
        cluster = np.argsort(np.argsort(first))[cluster]  # numbered by first appearance
        self.groups = len(first)
        self.independent = self.groups == len(clusters)
        strata = np.asarray(strata, np.int64) if self.independent else np.zeros(self.groups, np.int64)
        self.key = hashlib.sha256(cluster.tobytes() + np.sort(strata).tobytes()).hexdigest()[:12]
        self.rng = generator(seed, "bootstrap")
        counts = np.ones((DRAWS + 1, self.groups), np.float32)
        for stratum in np.unique(strata):
            members = np.flatnonzero(strata == stratum)
            picks = self.rng.integers(len(members), size=(DRAWS, len(members)))
            picks += np.arange(DRAWS)[:, None] * len(members)
            counts[1:, members] = np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape)
        self.weights = counts if self.independent else counts[:, cluster]

    def total(self, per_home: np.ndarray) -> Floats:
        return self.weights @ np.asarray(per_home, np.float64)

    def pairing(self, score_draws: Floats) -> dict[str, Any]:
        """Draws of a row's main score. Two rows with the same key can be subtracted draw by draw."""
        draws = [round(draw, 4) if math.isfinite(draw) else None for draw in score_draws[1 : KEPT_DRAWS + 1].tolist()]
        return {"key": self.key, "draws": draws}


def classification(tp: Floats, fp: Floats, fn: Floats, tn: Floats) -> dict[str, tuple[Floats, Floats]]:
    """The top and bottom of each of the usual shares."""
    return {
        "precision": (tp, tp + fp),
        "recall": (tp, tp + fn),
        "f1": (2 * tp, 2 * tp + fp + fn),
        "accuracy": (tp + tn, tp + fp + fn + tn),
    }
