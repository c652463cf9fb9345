"""A fleet's period and interval are those of most homes, so that one odd row or home cannot blunt an audit."""

from collections import Counter, defaultdict

import numpy as np

from audit.data.readings import MINUTES_PER_DAY
from audit.readers.assembly.overlaps import Series
from audit.readers.assembly.series import Axis

FEW = 1 / 20  # of a usual day's readings, or of the homes
LEAST_HOMES = 10  # among fewer, one home is no exception
RARE_LENGTH = 1 / 10  # of a home's time


def connected_days(readings_per_day: np.ndarray) -> range:
    """From the first busy day to the last, and on from there until a day is empty."""
    ranked = np.sort(readings_per_day[readings_per_day > 0])
    usual = ranked[ranked.cumsum().searchsorted(ranked.sum() / 2)]
    busy = np.flatnonzero(readings_per_day > FEW * usual)
    empty = np.flatnonzero(np.pad(readings_per_day, 1) == 0) - 1
    return range(empty[empty < busy[0]][-1] + 1, empty[empty > busy[-1]][0])


def stray_days_before(homes_per_day: np.ndarray) -> int:
    """How many days only a few homes have before the fleet sets in at once. A fleet that grows slowly has none."""
    most_before = np.maximum.accumulate(homes_per_day)[:-1]
    is_minor = 2 * homes_per_day.cumsum()[:-1] < homes_per_day.sum()
    following = homes_per_day[1:]
    is_jump = (following >= LEAST_HOMES) & (most_before > 0) & (most_before <= np.maximum(1, FEW * following))
    return int(np.flatnonzero(is_jump & is_minor).max(initial=-1)) + 1


def home_intervals(series: Series, homes: int, axis: Axis) -> Counter[int]:
    """How many homes have each interval. A home's is its longest, leaving aside rare ones and some daily totals."""
    minutes: dict[int, np.ndarray] = defaultdict(lambda: np.zeros(homes))
    bounds = np.arange(homes + 1, dtype=np.int32) * axis.span
    for _, records in series:
        for length in np.unique(records.lengths).tolist():
            positions = records.minutes[records.lengths == length] if np.ndim(records.lengths) else records.minutes
            minutes[length] += length * np.diff(positions.searchsorted(bounds))
    total, intervals = sum(minutes.values()), np.ones(homes, int)
    for length, covered in minutes.items():
        least = total * (1 / 2 if length == MINUTES_PER_DAY else RARE_LENGTH)
        intervals = np.lcm(intervals, np.where(covered > least, length, 1))
    return Counter(intervals[total > 0].tolist())


def fleet_interval(homes_by_interval: Counter[int]) -> int:
    """The shortest interval that more than half of the homes reach."""
    intervals = sorted(homes_by_interval.elements())
    return intervals[len(intervals) // 2]
