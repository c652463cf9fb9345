"""Scoring `locate`: which of the original intervals the appliance ran in."""

import numpy as np

from audit.data.readings import Bools, Floats, Ints
from audit.scoring.intervals import Resamples, Scored, classification, percentile, ratio


def count_cells(true: Bools, found: Bools, present: Bools) -> Ints:
    """Household × (tp, fp, fn, tn), over the readings that exist."""
    if found.shape != true.shape:
        raise ValueError(f"The attack located runs of shape {found.shape}, not {true.shape}.")
    true, found = true & present, found.astype(bool, copy=False) & present
    tp, on, flagged, cells = (np.count_nonzero(each, (1, 2)) for each in (true & found, true, found, present))
    return np.stack([tp, flagged - tp, on - tp, cells - on - flagged + tp], 1)


def score_location(counts: Ints, guess_counts: Ints, clusters: Ints, seed: int) -> Scored:
    """`guess_counts` are those of the best guess that ignores the readings, which sets chance."""
    has_runs = counts[:, 0] + counts[:, 2] > 0
    resamples = Resamples(clusters, has_runs.astype(int), seed)

    def mean_iou(cells: Ints) -> Floats:
        each = np.where(has_runs, ratio(cells[:, 0], cells[:, :3].sum(1)), 0)
        return ratio(resamples.total(each), resamples.total(has_runs))

    tp, fp, fn, tn = resamples.total(counts).T
    iou, chance = mean_iou(counts), mean_iou(guess_counts)
    draws = {name: ratio(*parts) for name, parts in classification(tp, fp, fn, tn).items()}
    draws["miou"] = (ratio(tp, tp + fp + fn) + ratio(tn, tn + fp + fn)) / 2
    draws["iou"] = iou
    draws["risk"] = ratio(iou - chance, 1 - chance)
    # Finding nothing also scores far below chance. That is a signal only if the opposite answer beats chance.
    draws["inverted_risk"] = ratio(mean_iou(counts[:, [2, 3, 0, 1]]) - chance, 1 - chance)
    sample = {"households": len(counts), "groups": resamples.groups, "positives": int(has_runs.sum())}
    extras = {
        "chance": round(float(chance[0]), 6) if has_runs.any() else None,
        "resampling": resamples.pairing(iou),
        "confusion": dict(zip(("tp", "fp", "fn", "tn"), counts.sum(0).tolist(), strict=True)),
    }
    return Scored({name: percentile(each) for name, each in draws.items()}, sample, extras)
