"""Differences between rows of one run. They share their homes, so pairing them narrows the interval."""

from itertools import combinations
from typing import Any

import numpy as np

from reports.record import MAIN_SCORE, Figure, Record, Row, grouped, main_score, topic_of

COLUMNS = (
    *("question", "secret", "metric", "attack", "defense", "minus_attack", "minus_defense"),
    *("difference", "low", "high", "paired"),
)
MIN_DRAWS = 100


def unpaired(first: Figure, second: Figure) -> Figure:
    """`first − second` with an interval from theirs, as if they were independent (Newcombe's method)."""
    value = first["value"] - second["value"]
    below = np.hypot(first["value"] - first["low"], second["high"] - second["value"])
    above = np.hypot(first["high"] - first["value"], second["value"] - second["low"])
    return {"value": value, "low": value - float(below), "high": value + float(above)}


def differences(record: Record) -> list[dict[str, Any]]:
    """The main score of each row less that of every earlier one with the same attack or the same defense."""
    table = []
    for (question, secret, _), rows in grouped(filter(main_score, record["results"]), topic_of).items():
        for second, first in combinations(rows, 2):
            if first["attack"] == second["attack"] or first["defense"] == second["defense"]:
                names = (row[key] for row in (first, second) for key in ("attack", "defense"))
                figure, paired = _difference(first, second)
                bounds = (round(figure[key], 6) for key in ("value", "low", "high"))
                cells = (question, secret, MAIN_SCORE[question], *names, *bounds, paired)
                table.append(dict(zip(COLUMNS, cells, strict=True)))
    return table


def _difference(first: Row, second: Row) -> tuple[Figure, bool]:
    scores = [row["metrics"][MAIN_SCORE[row["question"]]] for row in (first, second)]
    figure = unpaired(*scores)
    one, other = first.get("resampling"), second.get("resampling")
    if not one or not other or one["key"] != other["key"] or len(one["draws"]) != len(other["draws"]):
        return figure, False
    draws = np.array(one["draws"], float) - np.array(other["draws"], float)
    if np.isfinite(draws).sum() < MIN_DRAWS:
        return figure, False
    below, above = np.abs(np.quantile(draws[np.isfinite(draws)], [0.025, 0.975]) - figure["value"])
    # The draws are means over the repeats, so the spread between repeats has to be added again.
    between = np.hypot(_between_repeats(first, scores[0]), _between_repeats(second, scores[1]))
    low, high = figure["value"] - np.hypot(below, between), figure["value"] + np.hypot(above, between)
    return figure | {"low": max(float(low), -1), "high": min(float(high), 1)}, True


def _between_repeats(row: Row, score: Figure) -> float:
    if (repeats := row.get("repeats", 1)) < 2:
        return 0
    from scipy.special import stdtrit

    return stdtrit(repeats - 1, 0.975) * score.get("sd", 0) / repeats**0.5
