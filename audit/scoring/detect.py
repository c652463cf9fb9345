"""Scoring a yes/no question: `detect`, and `member`."""

import numpy as np

from audit.data.readings import Bools, Floats, Ints
from audit.scoring.intervals import (
    Metric,
    Resamples,
    Scored,
    Z,
    above_chance,
    classification,
    metric,
    percentile,
    ratio,
    wilson,
)
from audit.scoring.verdicts import MIN_POSITIVES

BLOCK_COUNTS = 2**18  # homes × draws that are worked on at once
FALSE_ALARMS = 0.01
# Curves are stored on fixed grids, so that no point of them is one home's score.
FPR_GRID = np.concatenate([[0, 0.002, 0.005, 0.01, 0.02, 0.03], np.linspace(0.05, 1, 20)]).round(3)
RECALL_GRID = np.linspace(0.05, 1, 20).round(2)


def score_detection(labels: Bools, scores: Floats, flagged: Bools | None, clusters: Ints, seed: int) -> Scored:
    """`clusters` names each home's released row or trial. Without `flagged`, only the ranking is scored."""
    if not np.isfinite(scores).all():
        raise ValueError("The attack gave scores that are not finite.")
    resamples = Resamples(clusters, labels.astype(int), seed)
    order = np.argsort(-scores.astype(np.float64), kind="stable")
    last_of_tie = np.flatnonzero(np.append(scores[order][1:] != scores[order][:-1], True))
    unseen = resamples.rng.standard_exponential((len(resamples.weights), 1), np.float32)

    def counted(draws: slice) -> tuple[Floats, Floats]:
        """The hits and the false alarms at each threshold, as draw × threshold."""
        weights = resamples.weights[draws][:, order]
        totals = ((weights * side[order]).cumsum(1)[:, last_of_tie] for side in (labels, ~labels))
        hits, alarms = (np.pad(each, ((0, 0), (1, 0))) for each in totals)
        return hits, alarms

    size = max(1, BLOCK_COUNTS // max(1, len(labels)))
    blocks = (slice(start, start + size) for start in range(0, len(unseen), size))
    found = np.hstack([_summaries(*counted(draws), unseen[draws]) for draws in blocks])
    positives, negatives, auc, average_precision, *hit_rates = found

    metrics: dict[str, Metric] = {}
    extras = {"chance": 0.5, "resampling": resamples.pairing(auc)}
    if flagged is not None:
        cells = [resamples.total(each) for each in (flagged & labels, flagged & ~labels)]
        cells += [positives - cells[0], negatives - cells[1]]
        for name, (top, bottom) in classification(*cells).items():
            is_share = resamples.independent and name != "f1"
            metrics[name] = wilson(top[0], bottom[0]) if is_share else percentile(ratio(top, bottom))
        extras["confusion"] = dict(zip(("tp", "fp", "fn", "tn"), (int(each[0]) for each in cells), strict=True))
    metrics["auc"] = _auc_interval(auc, positives[0], negatives[0])
    metrics["average_precision"] = percentile(average_precision)
    metrics["risk"] = above_chance(metrics["auc"], 0.5)
    metrics["exposed"] = _exposed(*hit_rates) if metrics["auc"] else None
    if metrics["auc"]:
        hits, alarms = counted(slice(1))
        extras["curves"] = _curves(hits[0] / positives[0], alarms[0] / negatives[0], _precision(hits, alarms)[0])
    sample = {
        "households": len(labels),
        "groups": resamples.groups,
        "positives": int(min(positives[0], negatives[0])),
    }
    return Scored(metrics, sample, extras)


def _auc_interval(draws: Floats, positives: float, negatives: float) -> Metric:
    """With a handful of homes in a class, resampling is too sure, so Newcombe's score interval is covered too."""
    resampled = percentile(draws)
    if resampled is None or min(positives, negatives) >= MIN_POSITIVES:
        return resampled
    true = np.linspace(0, 1, 2001)
    spread = 1 + ((positives + negatives) / 2 - 1) * ((1 - true) / (2 - true) + true / (1 + true))
    plausible = true[(draws[0] - true) ** 2 <= Z**2 * true * (1 - true) * spread / (positives * negatives)]
    return metric(draws[0], plausible.min(initial=resampled["low"]), plausible.max(initial=resampled["high"]))


def _summaries(hits: Floats, alarms: Floats, unseen: Floats) -> Floats:
    """Figure × draw: positives, negatives, AUC, average precision, and the three of `_hit_rates`."""
    positives, negatives = hits[:, -1].astype(np.float64), alarms[:, -1].astype(np.float64)
    area = (np.diff(alarms) * (hits[:, 1:] + hits[:, :-1])).sum(1, np.float64) / 2
    auc = ratio(area, positives * negatives)
    average_precision = ratio((np.diff(hits) * _precision(hits, alarms)).sum(1, np.float64), positives)
    return np.stack([positives, negatives, auc, average_precision, *_hit_rates(hits, alarms, unseen)])


def _precision(hits: Floats, alarms: Floats) -> Floats:
    return hits[:, 1:] / np.maximum(hits[:, 1:] + alarms[:, 1:], 1)


def _hit_rates(hits: Floats, alarms: Floats, unseen: Floats) -> list[Floats]:
    """True positives at 1% false positives: as drawn, for the lower bound, and for the upper one.

    A bootstrap cannot draw a home above the highest one seen, so alone it is too sure at this end of the
    curve. As in a Clopper-Pearson interval, each bound therefore allows for one unseen home against it.
    """
    doubted = alarms + unseen
    doubted[:, 0] = 0
    # Homes above every negative now tie with the unseen one.
    tied_hits = np.maximum(hits, np.where(alarms == 0, hits, 0).max(1, keepdims=True))
    tied_hits[:, 0] = 0
    return [_hit_rate(hits, alarms), _hit_rate(tied_hits, doubted), _hit_rate(hits + unseen, alarms)]


def _exposed(as_drawn: Floats, lower: Floats, upper: Floats) -> Metric:
    """The hit rate beyond the 1% that guessing gets."""
    low, high = np.nanquantile(lower[1:], 0.025), np.nanquantile(upper[1:], 0.975)
    return metric(as_drawn[0] - FALSE_ALARMS, low - FALSE_ALARMS, high - FALSE_ALARMS)


def _hit_rate(hits: Floats, alarms: Floats) -> Floats:
    """Within a tie the attacker can flag at random, so the curve is straight there."""
    allowed = FALSE_ALARMS * alarms[:, -1]
    draw, at = np.arange(len(hits)), ((alarms <= allowed[:, None]).sum(1) - 1).clip(0, hits.shape[1] - 2)
    part = ratio(allowed - alarms[draw, at], alarms[draw, at + 1] - alarms[draw, at])
    return ratio(hits[draw, at] + part * (hits[draw, at + 1] - hits[draw, at]), hits[:, -1])


def _curves(tpr: Floats, fpr: Floats, precision: Floats) -> dict[str, dict[str, list[float]]]:
    reached = np.searchsorted(tpr[1:], RECALL_GRID - 1e-6)
    return {
        "roc": {"fpr": FPR_GRID.tolist(), "tpr": np.interp(FPR_GRID, fpr, tpr).round(4).tolist()},
        "pr": {
            "recall": RECALL_GRID.tolist(),
            "precision": precision[reached].astype(float).round(4).tolist(),
        },
    }
