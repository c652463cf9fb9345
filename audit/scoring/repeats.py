"""Several repeats of one row as one row, with the spread of training and noise in its intervals."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from scipy.special import ndtri, stdtrit

from audit.scoring.few import ERROR_RATE, gravest
from audit.scoring.intervals import Metric, Z, metric
from audit.scoring.rows import Few, Row
from audit.scoring.verdicts import Limits, leak

TAIL = 0.025  # on each side of a 95% interval


def merge_repeats(rows: Sequence[Row], limits: Limits) -> Row:
    """The means over the repeats, unless they would hide a repeat that clearly leaks.

    An attacker can train again until it works, so one clear leak is not averaged away, nor lost to a crash.
    """
    if len(rows) == 1:
        return rows[0]
    merged = next((row for row in rows if "error" in row), None) or _mean_row(rows)
    if leak(merged, limits):
        return merged
    singly = (_one_of_several(row, len(rows), limits) for row in rows)
    return next((row for row in singly if leak(row, limits)), merged)


def _mean_row(rows: Sequence[Row]) -> Row:
    """Curves and counts are the first repeat's."""
    merged: Row = rows[0] | {"repeats": len(rows)}
    merged["metrics"] = {name: _mean([row["metrics"][name] for row in rows]) for name in rows[0]["metrics"]}
    if "resampling" in merged:
        draws = zip(*(row["resampling"]["draws"] for row in rows), strict=True)
        means = [None if None in each else round(sum(each) / len(each), 4) for each in draws]
        merged["resampling"] = merged["resampling"] | {"draws": means}
    if few := gravest(row.get("few") for row in rows):
        merged["few"] = _corrected(few, len(rows))
    return merged


def _mean(repeats: Sequence[Metric]) -> Metric:
    defined = [each for each in repeats if each]
    if len(defined) < len(repeats):
        return None
    values, lows, highs = (np.array([each[key] for each in defined]) for key in ("value", "low", "high"))
    value, sd = values.mean(), values.std(ddof=1)
    # The repeats share their homes, so they narrow nothing; their own uncertainty adds to the sampling's.
    between = stdtrit(len(values) - 1, 1 - TAIL) * sd / np.sqrt(len(values))
    low = value - np.hypot(value - lows.mean(), between)
    high = value + np.hypot(highs.mean() - value, between)
    # With few repeats Student's t runs far past what is possible. Their mean lies between the lowest repeat and the
    # highest, so those two's own bounds hold for it too.
    return (metric(value, max(low, lows.min()), min(high, highs.max())) or {}) | {"sd": round(float(sd), 6)}


def _one_of_several(row: Row, repeats: int, limits: Limits) -> Row:
    """One repeat, whose chance of a false leak is its share of the row's."""
    widening, metrics = float(ndtri(1 - TAIL / repeats)) / Z, dict(row["metrics"])
    for name, figure, limit in limits.figures(row):
        if figure["low"] > limit:
            low = figure["value"] - widening * (figure["value"] - figure["low"])
            metrics[name] = metric(figure["value"], max(low, limit), figure["high"])
    chosen = cast(Row, {**row, "metrics": metrics, "repeats": repeats, "strongest_repeat": True})
    if "few" in row:
        chosen["few"] = _corrected(row["few"], repeats)
    return chosen


def _corrected(few: Few, repeats: int) -> Few:
    """The repeats split the error rate among them."""
    p_value = min(1.0, repeats * few["p_value"])
    return few | {"p_value": p_value, "leaks": few["leaks"] and p_value < ERROR_RATE}
