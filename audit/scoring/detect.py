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
    weights = resamples.weights[:, order]
    hits, alarms = (
        np.pad((weights * side[order]).cumsum(1)[:, last_of_tie], ((0, 0), (1, 0))) for side in (labels, ~labels)
    )
    positives, negatives = hits[:, -1].astype(np.float64), alarms[:, -1].astype(np.float64)
    precision = hits[:, 1:] / np.maximum(hits[:, 1:] + alarms[:, 1:], 1)
    area = (np.diff(alarms) * (hits[:, 1:] + hits[:, :-1])).sum(1, np.float64) / 2
    auc = ratio(area, positives * negatives)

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
    metrics["average_precision"] = percentile(ratio((np.diff(hits) * precision).sum(1, np.float64), positives))
    metrics["risk"] = above_chance(metrics["auc"], 0.5)
    metrics["exposed"] = _exposed(hits, alarms, resamples.rng) if metrics["auc"] else None
    if metrics["auc"]:
        extras["curves"] = _curves(hits[0] / positives[0], alarms[0] / negatives[0], precision[0])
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


def _exposed(hits: Floats, alarms: Floats, rng: np.random.Generator) -> Metric:
    """True positives at 1% false positives, less that 1%.

    A bootstrap cannot draw a home above the highest one seen, so alone it is too sure at this end of the
    curve. As in a Clopper-Pearson interval, each bound therefore allows for one unseen home against it.
    """
    unseen = rng.standard_exponential((len(hits), 1), np.float32)
    doubted = alarms + unseen
    doubted[:, 0] = 0
    # Homes above every negative now tie with the unseen one.
    tied_hits = np.maximum(hits, np.where(alarms == 0, hits, 0).max(1, keepdims=True))
    tied_hits[:, 0] = 0
    value = _hit_rate(hits[:1], alarms[:1])[0]
    low = np.nanquantile(_hit_rate(tied_hits, doubted)[1:], 0.025)
    high = np.nanquantile(_hit_rate(hits + unseen, alarms)[1:], 0.975)
    return metric(value - FALSE_ALARMS, low - FALSE_ALARMS, high - FALSE_ALARMS)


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
