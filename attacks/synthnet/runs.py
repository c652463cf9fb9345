"""From the chance of a run in each cell to the runs that are reported: the cells above a level, chosen row by row."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from audit.data.readings import Bools, Floats, Ints

LEVELS = 255
# What flagging all of a row in vain costs, in intersection over union. The highest leaves most doubtful rows empty.
FALSE_RUN_COSTS = np.linspace(0, 3, 31)
IOU_SPENT = 0.015  # on precision, in varied training homes; scored homes lose about a third of that
CLEAR_IOU = 0.75
HABIT_DAYS = 8


class Tally(NamedTuple):
    """As row × level, from the highest level down: the share of the row's cells that reach it."""

    flagged: Floats
    expected: Floats  # of them, those that are expected to be runs


def with_habit(chances: Floats, weight: float) -> Floats:
    """Row × day × slot, drawn towards the same time on nearby days. A weight under a half sways only unclear cells."""
    if not weight:
        return chances
    same = np.eye(chances.shape[1], dtype=chances.dtype)
    mixing = (1 - weight) * same + weight * gaussian_filter1d(same, HABIT_DAYS, 0)  # quicker than filtering each row
    return mixing @ chances


def likeliest_runs(chances: Floats, shows: Floats | float = 1, false_run_cost: float = 0) -> Bools:
    """The runs with the highest expected intersection over union, less the cost of those expected to be false.

    `shows` is the probability that a row has any runs. Where the chances are clear the level is near a half. Where
    they are not it falls, down to the usual hours, unless the cost leaves the row without runs.
    """
    levels = _levels(chances)
    return levels >= LEVELS - _best_levels(_tally(levels), shows, false_run_cost)[:, None, None]


def affordable_cost(chances: Floats, shows: Floats, runs: Bools) -> float:
    """The highest cost of false runs that loses at most IOU_SPENT in these rows, whose true `runs` are known.

    It is 0 where a release blurs the runs, since there the intersection over union may decide a verdict.
    """
    owns = runs.any((1, 2))
    if not owns.any():
        return 0
    levels, runs, shows = _levels(chances[owns]), runs[owns], shows[owns]
    tally, hits = _tally(levels), _tally(levels * runs).flagged
    ious = hits / (tally.flagged + runs.mean((1, 2))[:, None] - hits)
    ious = np.pad(ious, ((0, 0), (0, 1)))  # level -1 finds nothing
    means = np.array([ious[np.arange(len(ious)), _best_levels(tally, shows, each)].mean() for each in FALSE_RUN_COSTS])
    affordable = np.minimum.accumulate(means) >= means[0] - IOU_SPENT
    return float(FALSE_RUN_COSTS[affordable][-1]) if means[0] >= CLEAR_IOU else 0


def _levels(chances: Floats) -> Ints:
    return (np.sqrt(chances.clip(0, 1)) * LEVELS).astype(np.uint8)


def _tally(levels: Ints) -> Tally:
    counts = np.array([np.bincount(row.ravel(), minlength=LEVELS + 1) for row in levels]).reshape(-1, LEVELS + 1)
    shares = counts[:, :0:-1] / (levels.shape[1] * levels.shape[2])
    return Tally(shares.cumsum(1), (shares * (np.arange(LEVELS, 0, -1) / LEVELS) ** 2).cumsum(1))


def _best_levels(tally: Tally, shows: Floats | float, false_run_cost: float) -> Ints:
    """Counted from the highest, or -1 for a row that is best left without runs."""
    flagged, expected = tally
    chance = np.reshape(shows, (-1, 1))
    overlap = expected / (flagged + expected[:, -1:] - expected).clip(1e-12)
    worth = chance * overlap - false_run_cost * (flagged - chance * expected)
    return np.where(worth.max(1) > 0, worth.argmax(1), -1)
