"""A fixed list of figures about each home, whatever the length of its series and wherever it has gaps.

The same few statistics are taken of several views of the readings. Means over hours, days and weeks keep what
noise hides in single readings; minima over neighbouring days or hours keep timers and long runs.
"""

from collections.abc import Iterator

import numpy as np

from audit.readings import Floats, Ints, Readings

CHUNK_CELLS = 300_000  # readings described at once: few enough to stay in the processor's cache
QUANTILES = np.array([0, 0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99, 0.999, 1])
STEP_BINS = 24  # half octaves, from 8 W to 32 kW
TINY_KW = np.float32(1e-3)


def describe(readings: Readings, rows: Ints) -> Floats:
    """Row × feature, NaN where a row has too few readings to tell. Only the interval sets the columns."""
    size = max(1, CHUNK_CELLS // (readings.days * readings.slots))
    with np.errstate(all="ignore"):
        chunks = (readings.take(rows[start : start + size]) for start in range(0, len(rows), size))
        table = np.concatenate([np.column_stack(list(_features(chunk))) for chunk in chunks], dtype=np.float32)
    return np.where(np.isfinite(table), table, np.nan)


def _features(homes: Readings) -> Iterator[Floats]:
    kw = homes.kwh / np.float32(homes.interval_hours)
    ordered = np.sort(_series(kw))
    yield from _texture(ordered, _series(kw))
    # A faulty reading of hundreds of kW would otherwise decide every mean.
    limit_kw = 15 + 4 * np.abs(_quantiles(ordered, np.array([0.01, 0.99]))).max(1)[:, None, None]
    kw = kw.clip(-limit_kw, limit_kw)

    day_numbers = homes.first_day.toordinal() - 1 + np.arange(homes.days)  # 0 is a Monday
    hourly, four_hourly = _within_day(kw, 24), _within_day(kw, 6)
    week = day_numbers // 7 - day_numbers[0] // 7
    month = day_numbers // 28 - day_numbers[0] // 28
    profile, daily = _mean(kw, 1), _mean(kw, 2)
    views = [kw, *(each for each in (hourly, four_hourly) if each is not kw), daily]
    if homes.slots > 1:
        repeated = _least_of(_series(kw), homes.slots, 3)
        sustained = _least_of(_series(hourly), 1, 3)
        views += [repeated, sustained, _by_period(kw, week), _by_period(hourly, month), profile]
        views += [hourly.min(2), hourly.max(2), _mean(np.abs(np.diff(kw)), 2)]
    for view in views:
        yield from _levels(_series(view))
        yield from _steps(_series(view))
    yield from _rhythms(_series(kw), homes.slots)
    yield from _calendar(hourly, daily, day_numbers)


def _texture(ordered: Floats, series: Floats) -> Iterator[Floats]:
    """What the meter or the defense leaves behind: zeros, export, repeated values and gaps."""
    present = np.count_nonzero(~np.isnan(ordered), 1)
    for marked in (ordered == 0, ordered < 0, ordered[:, 1:] == ordered[:, :-1], series[:, 1:] == series[:, :-1]):
        yield np.count_nonzero(marked, 1) / present
    seen = ~np.isnan(series)
    yield present / (series.shape[1] - seen.argmax(1) - seen[:, ::-1].argmax(1))


def _levels(series: Floats) -> Iterator[Floats]:
    """How the values are spread, in kW and as a shape."""
    levels, mean = _quantiles(np.sort(series), QUANTILES), _mean(series, 1)[:, None]
    centred = series - mean
    spread = np.sqrt(_mean(centred * centred, 1))[:, None] + TINY_KW
    centred /= spread
    squares = centred * centred
    yield from (levels, mean, spread, spread / (np.abs(mean) + TINY_KW), (levels - mean) / spread)
    yield from (_mean(squares * centred, 1), _mean(squares * squares, 1))


def _steps(series: Floats) -> Iterator[Floats]:
    """How the values change: an appliance that switches leaves many steps of one size."""
    steps = series - _earlier(series, 1)
    sizes = np.abs(steps)
    spread = np.sqrt(_mean(steps * steps, 1)) + TINY_KW
    yield from (spread, _mean(sizes, 1) / spread, _mean(steps * steps * steps, 1) / spread**3)
    bins = np.nan_to_num((2 * np.log2(sizes) + 14).clip(0, STEP_BINS - 1), nan=STEP_BINS).astype(np.intp)
    bins += (STEP_BINS + 1) * np.arange(len(series))[:, None]
    counts = np.bincount(bins.ravel(), minlength=len(series) * (STEP_BINS + 1)).reshape(len(series), -1)[:, :-1]
    shares = counts / counts.sum(1, keepdims=True)
    yield shares.reshape(len(series), -1, 2).sum(2)


def _rhythms(series: Floats, slots: int) -> Iterator[Floats]:
    """How readings resemble earlier ones. Independent noise adds nothing to these means of products."""
    centred = series - _mean(series, 1)[:, None]
    variance = _mean(centred * centred, 1) + TINY_KW**2
    lags = sorted({max(1, round(hours * slots / 24)) for hours in (0, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 12, 24, 48, 168)})
    products = np.column_stack([_mean(centred * _earlier(centred, lag), 1) for lag in lags])
    yield from (products, products / variance[:, None], np.diff(products) / variance[:, None])
    steps = series - _earlier(series, 1)
    variance = _mean(steps * steps, 1) + TINY_KW**2
    products = np.column_stack([_mean(steps * _earlier(steps, lag), 1) for lag in lags])
    yield from (products, products / variance[:, None])


def _calendar(hourly: Floats, daily: Floats, day_numbers: Ints) -> Iterator[Floats]:
    """When the home draws power: by hour of the day, day of the week and fortnight of the year."""
    mean = _mean(daily, 1)[:, None]
    profile = _mean(hourly, 1)
    fortnight = (day_numbers % 365.2425 * 26 / 365.2425).astype(int)
    weekdays, fortnights = (
        _by_period(daily[..., None], *each)[..., 0] for each in ((day_numbers % 7, 7), (fortnight, 26))
    )
    for means in (profile, weekdays, fortnights):
        yield from (means - mean, means / (np.abs(mean) + TINY_KW))
    yield np.sqrt(_mean((hourly - profile[:, None]) ** 2, 1)) / (np.abs(mean) + TINY_KW)


def _series(view: Floats) -> Floats:
    return view.reshape(len(view), -1)


def _mean(values: Floats, axis: int) -> Floats:
    """Of the values that are there."""
    means = values.mean(axis)
    if np.isnan(means).any():
        present = ~np.isnan(values)
        means = np.where(present, values, 0).sum(axis) / present.sum(axis, np.float32)
    return means


def _quantiles(ordered: Floats, shares: Floats) -> Floats:
    last = np.count_nonzero(~np.isnan(ordered), 1)[:, None] - 1  # gaps sort to the end
    return np.take_along_axis(ordered, np.rint(shares * last).astype(int), 1)


def _earlier(series: Floats, lag: int) -> Floats:
    shifted = np.full_like(series, np.nan)
    shifted[:, lag:] = series[:, :-lag]
    return shifted


def _least_of(series: Floats, lag: int, count: int) -> Floats:
    return np.minimum.reduce([series, *(_earlier(series, lag * times) for times in range(1, count))])


def _within_day(kw: Floats, slots: int) -> Floats:
    """Means over longer intervals: as near to `slots` a day as the readings divide."""
    fitting = max(each for each in range(1, slots + 1) if kw.shape[2] % each == 0)
    return kw if fitting == kw.shape[2] else _mean(kw.reshape(*kw.shape[:2], fitting, -1), 3)


def _by_period(kw: Floats, period_of_day: Ints, periods: int | None = None) -> Floats:
    """The mean day of each period, as home × period × slot."""
    member = (period_of_day == np.arange(periods or period_of_day.max() + 1)[:, None]).astype(np.float32)
    present = ~np.isnan(kw)
    return member @ np.where(present, kw, 0) / (member @ present.astype(np.float32))
