"""A fixed list of figures about each home, whatever the length of its series and wherever it has gaps.

The same few statistics are taken of several views of the readings. Means over hours, days and weeks keep what
noise hides in single readings; minima over neighbouring days or hours keep timers and long runs.
"""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from attacks.arrays.points import sorted_quantiles
from attacks.arrays.row_cache import RowCache
from attacks.trees.statistics import TINY_KW, earlier, echoes, levels, mean, mean_by, size_shares, steps
from audit.data.readings import Floats, Ints, Readings

CHUNK_CELLS = 300_000  # readings described at once: few enough to stay in the processor's cache
LAGS_HOURS = (0, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 12, 24, 48, 168)
APPLIANCE_EDGES_KW = np.geomspace(0.2, 12.8, 13, dtype=np.float32)


def describe(readings: Readings, rows: Ints) -> Floats:
    """Row × feature, NaN where a row has too few readings to tell. Only the interval sets the columns."""
    size = max(1, CHUNK_CELLS // (readings.days * readings.slots))

    def chunk(start: int) -> Floats:
        with np.errstate(all="ignore"):
            return np.column_stack(list(_features(readings.take(rows[start : start + size]))))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        table = np.concatenate(list(pool.map(chunk, range(0, len(rows), size))), dtype=np.float32)
    return np.where(np.isfinite(table), table, np.nan)


def describe_once(cache: RowCache, readings: Readings, rows: Ints) -> Floats:
    """As `describe`, but a row that is in the cache is not described again."""
    return cache.get(readings, rows, lambda new: [describe(readings, new)])[0]


def _features(homes: Readings) -> Iterator[Floats]:
    kw = homes.kwh / np.float32(homes.interval_hours)
    ordered = np.sort(_series(kw))
    yield from _texture(ordered, _series(kw))
    # A faulty reading of hundreds of kW would otherwise decide every mean.
    limit_kw = 15 + 4 * np.abs(sorted_quantiles(ordered, [0.01, 0.99])).max(1)[:, None, None]
    kw = kw.clip(-limit_kw, limit_kw)

    day_numbers = homes.first_day.toordinal() - 1 + np.arange(homes.days)  # 0 is a Monday
    hourly, daily = _within_day(kw, 24), _within_day(kw, 1)
    for view in _views(kw, hourly, daily, day_numbers):
        yield from levels(_series(view))
        yield from steps(_series(view))
    series, lags = _series(kw), sorted({max(1, round(hours / homes.interval_hours)) for hours in LAGS_HOURS})
    yield from echoes(series, lags)
    yield from echoes(series - earlier(series, 1), lags)
    yield from _timers(series, homes.slots)
    yield from _cycles(series, ordered)
    if homes.slots >= 12:
        yield from _quarters_of_day(kw, ordered)
    yield from _calendar(hourly, daily, day_numbers)


def _views(kw: Floats, hourly: Floats, daily: Floats, day_numbers: Ints) -> Iterator[Floats]:
    yield from {view.shape: view for view in (kw, hourly, _within_day(hourly, 6), daily)}.values()
    week, month = (day_numbers // days - day_numbers[0] // days for days in (7, 28))
    yield from (mean_by(kw, week), mean_by(hourly, month))
    if (slots := kw.shape[2]) > 1:
        yield from (_least_of_three(_series(kw), slots), _least_of_three(_series(hourly), 1))
        yield from (mean(kw, 1), hourly.min(2), hourly.max(2), mean(np.abs(np.diff(kw)), 2))


def _texture(ordered: Floats, series: Floats) -> Iterator[Floats]:
    """What the meter or the defense leaves behind: zeros, export, repeated values and gaps."""
    seen = ~np.isnan(series)
    present = np.count_nonzero(seen, 1)
    for marked in (ordered == 0, ordered < 0, ordered[:, 1:] == ordered[:, :-1], series[:, 1:] == series[:, :-1]):
        yield np.count_nonzero(marked, 1) / present
    yield present / (series.shape[1] - seen.argmax(1) - seen[:, ::-1].argmax(1))


def _timers(series: Floats, slots: int) -> Iterator[Floats]:
    """How often a step of each size comes again at the same time on the next day."""
    across = series - earlier(series, 2)  # a switch within a slot is spread over two steps
    sizes = np.abs(across)
    again = np.abs(across - earlier(across, slots)) < 0.1 * sizes
    repeated, every = (size_shares(each, APPLIANCE_EDGES_KW)[:, 1:] for each in (sizes * again, sizes))
    rates = repeated / (every + 0.002)
    yield from (repeated, rates, rates.max(1), rates[:, :7].max(1))


def _cycles(series: Floats, ordered: Floats) -> Iterator[Floats]:
    """How often, and for how long, the load rises above parts of its usual range."""
    low, high = sorted_quantiles(ordered, [0.05, 0.95]).T[..., None]
    present = np.count_nonzero(~np.isnan(series), 1)
    for part in (0.1, 0.2, 0.35, 0.5, 0.75):
        above = series > low + part * (high - low)
        time, starts = np.count_nonzero(above, 1), np.count_nonzero(above[:, 1:] > above[:, :-1], 1)
        yield from (time / present, starts / present, time / starts)


def _quarters_of_day(kw: Floats, ordered: Floats) -> Iterator[Floats]:
    """Night, morning, afternoon and evening apart, since different appliances dominate each."""
    top_kw = np.abs(sorted_quantiles(ordered, [0.95])) + TINY_KW
    for quarter in map(_series, np.array_split(kw, 4, axis=2)):
        usual_kw = sorted_quantiles(np.sort(quarter), [0.1, 0.25, 0.5, 0.75, 0.9, 0.99])
        yield from (usual_kw, usual_kw / top_kw, *steps(quarter), *echoes(quarter, (1, 2, 4)))
    step_kw = np.abs(_series(kw) - earlier(_series(kw), 1)).reshape(kw.shape)
    restlessness = _within_day(mean(step_kw, 1)[:, None], 24)
    yield from (_series(restlessness), _series(restlessness) / (mean(restlessness, 2) + TINY_KW))


def _calendar(hourly: Floats, daily: Floats, day_numbers: Ints) -> Iterator[Floats]:
    """When the home draws power: by hour of the day, day of the week and fortnight of the year."""
    usual, profile = mean(daily, 1), mean(hourly, 1)
    size = np.abs(usual) + TINY_KW
    fortnight = (day_numbers % 365.2425 * 26 / 365.2425).astype(int)
    for means in (profile, _series(mean_by(daily, day_numbers % 7, 7)), _series(mean_by(daily, fortnight, 26))):
        yield from (means - usual, means / size)
    yield np.sqrt(mean((hourly - profile[:, None]) ** 2, 1)) / size


def _series(view: Floats) -> Floats:
    return view.reshape(len(view), -1)


def _least_of_three(series: Floats, lag: int) -> Floats:
    return np.minimum(series, np.minimum(earlier(series, lag), earlier(series, 2 * lag)))


def _within_day(kw: Floats, slots: int) -> Floats:
    """Means over longer intervals: as near to `slots` a day as the readings divide."""
    fitting = max(each for each in range(1, slots + 1) if kw.shape[2] % each == 0)
    return mean(kw.reshape(*kw.shape[:2], fitting, -1), 3)
