"""The secrets that a home can have. Each changes the home's load and says when it was active."""

from collections.abc import Callable

import numpy as np

from audit.data.readings import Bools, Floats
from audit.simulator.calendar import Calendar, drift, log_uniform

# Takes a home's kW as day × slot, NaN where missing, and whether the secret must show in these readings.
Secret = Callable[[np.random.Generator, Calendar, Floats, bool], tuple[Floats, Bools]]

IDLE_PUMP_SHARE = 0.2


def pool(rng: np.random.Generator, calendar: Calendar, kw: Floats, must_show: bool) -> tuple[Floats, Bools]:
    """A filter pump on a timer, or switched by hand."""
    if rng.random() < IDLE_PUMP_SHARE and not must_show:
        return kw, np.zeros(kw.shape, bool)
    days, seen_day = calendar.days, _a_seen_day(rng, kw)
    pump_kw = np.exp(rng.triangular(np.log(0.3), np.log(1.1), np.log(2.5)))
    setting = np.cumsum(rng.random(days) < rng.uniform(0, 11) / 365)
    settings = setting[-1] + 1
    # A new setting is mostly an adjustment of the last one.
    moves_h = np.where(rng.random(settings) < 0.3, rng.uniform(-12, 12, settings), rng.normal(0, 1, settings))
    first_h = rng.normal(9, 2.5) if rng.random() < 0.6 else rng.uniform(0, 24)
    start_h = (first_h + np.cumsum(moves_h) - moves_h[0])[setting] % 24
    hours = np.clip(rng.uniform(2.5, 9) + rng.normal(0, 1.2, settings), 2.5, 9)[setting]
    runs = rng.random(days) > rng.uniform(0, 0.2)
    manner = rng.random()
    if manner < 0.12:  # by hand
        start_h, hours = start_h + rng.normal(0, 1.5, days), hours * rng.uniform(0.5, 1.4, days)
        runs &= rng.random(days) < 0.8
    elif manner < 0.35:  # a mechanical timer that gains or loses
        start_h = start_h + rng.normal(0, 0.01) * (np.arange(days) - np.searchsorted(setting, setting))
    if rng.random() < 0.55:
        midsummer = calendar.day_of_year[seen_day] if must_show else rng.normal(200, 12)
        runs &= np.abs((calendar.day_of_year - midsummer + 182) % 365 - 182) < rng.uniform(55, 120)
    runs[seen_day] |= must_show
    hours = np.where(rng.random(days) < 0.006, 24, hours) * runs
    start_h = start_h + calendar.midnights_h
    if rng.random() < 0.4:
        first_part = rng.uniform(0.35, 0.65)
        second_start_h = start_h + hours * first_part + rng.uniform(2, 9)
        start_h, hours = np.stack([start_h, second_start_h]), np.outer([first_part, 1 - first_part], hours)
    share = calendar.render(start_h, hours).clip(0, 1)
    # The filter clogs and is cleaned, which moves the draw by a few per cent.
    draw_kw = (pump_kw * (1 + 0.025 * drift(rng, days, memory=10))).astype(np.float32)
    return kw + share * draw_kw[:, None], _mostly_on(share, calendar)


def ev(rng: np.random.Generator, calendar: Calendar, kw: Floats, must_show: bool) -> tuple[Floats, Bools]:
    """A car charged on arrival, or at night on a timer."""
    days, charger_kw = calendar.days, rng.choice([2.3, 3.7, 7.4, 11.0]) * rng.uniform(0.9, 1)
    charges = rng.random(days) < rng.uniform(0.15, 0.8)
    charges[_a_seen_day(rng, kw)] |= must_show
    if rng.random() < 0.4:
        start_h = np.full(days, rng.uniform(21, 26))
    else:
        start_h = rng.normal(rng.uniform(17, 21), 1.8, days) - 3 * calendar.weekend * rng.random(days)
    need_kwh = np.minimum(rng.gamma(3, rng.uniform(5, 11) / 3 / max(charges.mean(), 0.15), days), 65)
    share = calendar.render(calendar.midnights_h + start_h, np.minimum(need_kwh / charger_kw, 14) * charges)
    return kw + share.clip(0, 1) * np.float32(charger_kw), _mostly_on(share, calendar)


def solar(rng: np.random.Generator, calendar: Calendar, kw: Floats, must_show: bool) -> tuple[Floats, Bools]:
    """Panels on the roof. Export shows only in a home whose meter already records some."""
    facing = round(rng.normal(0, 0.6) * calendar.slots / 24)
    passing_clouds = rng.random(kw.shape, np.float32) * 0.4 + 0.7
    made_kw = log_uniform(rng, 1.5, 8) * np.roll(calendar.sunshine, facing, axis=1) * passing_clouds
    return (kw - made_kw if (kw < 0).any() else np.maximum(kw - made_kw, 0)), made_kw > 0.1


def heat_pump(rng: np.random.Generator, calendar: Calendar, kw: Floats, must_show: bool) -> tuple[Floats, Bools]:
    """A compressor that cycles, for longer the colder it is, and heats water all year."""
    compressor_kw, period_h = log_uniform(rng, 1.2, 4.5), log_uniform(rng, 0.8, 4)
    duty = np.clip((rng.uniform(14, 18) - calendar.celsius) / rng.uniform(20, 32), 0, 0.92)
    periods_h = period_h * rng.uniform(0.8, 1.2, int(calendar.days * 24 / period_h / 0.8) + 1)
    start_h = np.cumsum(periods_h) - period_h
    hours = periods_h * duty[(start_h // 24).astype(int).clip(0, calendar.days - 1)]
    share = calendar.render(start_h, hours * (hours > 0.15))
    if rng.random() < 0.5:  # the utility blocks it at its peak
        share *= np.abs(calendar.clock_h - rng.choice([11.5, 18])) > rng.choice([0.5, 1])
    water_h = calendar.midnights_h + rng.uniform(0, 24) + rng.normal(0, 0.3, calendar.days)
    share = (share + calendar.render(water_h, rng.uniform(0.7, 1.5, calendar.days))).clip(0, 1)
    return kw + share * np.float32(compressor_kw), _mostly_on(share, calendar)


def away(rng: np.random.Generator, calendar: Calendar, kw: Floats, must_show: bool) -> tuple[Floats, Bools]:
    """Whole days with nobody home, on which only the standby load is left."""
    gone = np.zeros(calendar.days, bool)
    for _ in range(1 + rng.poisson(2.5 * calendar.days / 365)):
        first = _a_seen_day(rng, kw)
        gone[first : first + min(round(log_uniform(rng, 2, 21)), max(1, calendar.days // 3))] = True
    present = kw[~np.isnan(kw)]
    if not present.size:
        return kw, np.zeros(kw.shape, bool)
    # Standby is drawn from the home's own quietest readings, so that it keeps their texture.
    sample = present[rng.integers(present.size, size=2000)]
    drawing = np.sort(sample[sample > 0]) if (sample > 0).mean() > 0.5 else np.sort(sample)
    standby = rng.choice(drawing[: len(drawing) // 4], (gone.sum(), calendar.slots))
    after = kw.copy()
    after[gone] = np.where(np.isnan(kw[gone]), np.nan, standby)
    return after, np.broadcast_to(gone[:, None], kw.shape)


def _a_seen_day(rng: np.random.Generator, kw: Floats) -> int:
    seen = np.flatnonzero(~np.isnan(kw[:, kw.shape[1] // 2]))
    return int(rng.choice(seen)) if seen.size else 0


def _mostly_on(share: Floats, calendar: Calendar) -> Bools:
    """On for half of the slot; in slots of over two hours, for one hour."""
    return share >= min(0.5, calendar.slots / 24)


SECRETS: dict[str, Secret] = {"away": away, "heat-pump": heat_pump, "ev": ev, "pool": pool, "solar": solar}
