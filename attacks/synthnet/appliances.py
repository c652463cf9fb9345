"""The appliances that the attacker imagines. They vary far more than the simulator's, so as to cover real ones."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from audit.data.readings import Bools, Floats
from audit.simulator.calendar import Calendar, drift, log_uniform

# Takes a home's kW as day × slot. Gives its kW with the appliance, and when that ran.
Appliance = Callable[[Generator, Calendar, Floats], tuple[Floats, Bools]]


def pool(rng: Generator, calendar: Calendar, kw: Floats) -> tuple[Floats, Bools]:
    """A pump of one or several speeds, in up to six blocks a day, on a timer or switched by hand."""
    days = calendar.days
    start_h, hours, speed = _timer(rng, days)
    skipped = float(rng.choice([0, rng.uniform(0, 0.08), rng.uniform(0, 0.3)]))
    manner = rng.random()
    if manner < 0.17:  # by hand, and sometimes left on overnight
        start_h = start_h + rng.normal(0, log_uniform(rng, 0.3, 3), days)
        hours = hours * rng.lognormal(0, rng.uniform(0.05, 0.6), days)
        skipped = rng.uniform(0, 0.7)
    elif manner < 0.35:  # a timer that is a little off each day
        start_h, hours = (each + rng.normal(0, log_uniform(rng, 0.02, 0.3), each.shape) for each in (start_h, hours))
    elif manner < 0.5:  # one that gains or loses
        start_h = start_h + rng.normal(0, log_uniform(rng, 0.005, 0.06)) * (np.arange(days) % rng.integers(30, 400))
    if rng.random() < 0.15:
        start_h = start_h - calendar.summer_time
    if rng.random() < 0.1:
        start_h, hours = (
            start_h + rng.normal(0, 2) * calendar.weekend,
            hours * rng.uniform(0.5, 1.8) ** calendar.weekend,
        )
    if rng.random() < 0.15:  # longer in warm weather
        hours = hours * np.exp(rng.uniform(0.01, 0.05) * (calendar.celsius - calendar.celsius.mean()))

    runs = (rng.random(days) >= skipped) & _in_use(rng, calendar)
    all_day = rng.random(days) < rng.choice([0, 0.005, 0.03])
    hours = np.where(all_day, rng.uniform(12, 40, days), hours.clip(0.2)) * runs
    start_h = start_h + calendar.midnights_h
    share = calendar.render(start_h, hours)
    load = calendar.render(start_h, hours, speed) / share.clip(1)
    if rng.random() < 0.15:  # priming, or a cleaner with its own pump
        load += calendar.render(start_h[0], np.minimum(hours[0], log_uniform(rng, 0.05, 2)), rng.uniform(0.2, 1))
    rated_kw = rng.lognormal(0, 0.35) if rng.random() < 0.55 else log_uniform(rng, 0.2, 3.3)
    return kw + rated_kw * _unsteady(rng, load, 0.1), _on(share)


def _timer(rng: Generator, days: int) -> tuple[Floats, Floats, Floats]:
    """Start, hours and relative power, as block × day. A new setting adjusts the last one or replaces it."""
    setting = np.cumsum(rng.random(days) < 1 / log_uniform(rng, 8, 1000))
    count, blocks = setting[-1] + 1, rng.choice([1, 2, 3, 4, 6], p=[0.49, 0.36, 0.09, 0.04, 0.02])
    moves_h = np.where(rng.random(count) < 0.35, rng.uniform(-12, 12, count), rng.normal(0, 1, count))
    first_h = (rng.normal(9, 3) if rng.random() < 0.5 else rng.uniform(0, 24)) + np.cumsum(moves_h) - moves_h[0]
    total_h = np.clip(rng.triangular(1, 5.5, 14) * rng.lognormal(0, 0.25, count), 1, 18)
    parts = rng.dirichlet(np.full(blocks, rng.choice([3, 10, 1000])), count if rng.random() < 0.4 else 1).T
    parts = parts * (rng.random((blocks, count)) > rng.choice([0, 0.3]) * (np.arange(blocks) > 0)[:, None])
    hours, pauses = total_h * parts, rng.dirichlet(np.full(blocks, rng.choice([1.5, 4, 1000])))[:, None]
    speed = np.ones((blocks, 1))
    if blocks > 1 and rng.random() < 0.25:  # a variable-speed pump goes from one speed to the next
        speed = rng.uniform(0.2, 1, (blocks, 1))
        speed, pauses = speed / speed.max(), pauses * (rng.random((blocks, 1)) < 0.3)
    periods_h = hours + pauses * (24 - total_h)
    start_h = first_h % 24 + np.cumsum(periods_h, 0) - periods_h
    if rng.random() < 0.4:  # set in quarters, halves or whole hours
        notch_h = rng.choice([0.25, 0.5, 1])
        start_h, hours = np.rint(start_h / notch_h) * notch_h, np.ceil(hours / notch_h - 0.3) * notch_h
    return start_h[:, setting], hours[:, setting], speed * (hours > 0)[:, setting]


def _in_use(rng: Generator, calendar: Calendar) -> Bools:
    """The days left by seasons, breakdowns and weekly programmes."""
    day = np.arange(calendar.days)
    used = np.ones(calendar.days, bool)
    if rng.random() < 0.5:
        used &= np.abs((day - rng.choice(day) + 182) % 365 - 182) < rng.uniform(15, 150)
    if rng.random() < 0.3:
        used &= drift(rng, calendar.days, memory=log_uniform(rng, 3, 30)) < rng.uniform(0.3, 2)
    if rng.random() < 0.08:
        week = rng.choice([2, 7, 7])
        used &= rng.permutation(np.arange(week) < rng.integers(week // 2, week))[day % week]
    return used


def ev(rng: Generator, calendar: Calendar, kw: Floats) -> tuple[Floats, Bools]:
    """A car charged on arrival, from a set time, to be full by a set time, or at any hour."""
    days = calendar.days
    socket_kw = rng.choice([2.3, 3.7, 7.4, 11]) * rng.uniform(0.85, 1.03)
    charger_kw = socket_kw if rng.random() < 0.6 else log_uniform(rng, 1.2, 22)
    often = log_uniform(rng, 0.08, 1)
    need_kwh = rng.gamma(shape := log_uniform(rng, 1.5, 20), log_uniform(rng, 3, 16) / often / shape, days)
    hours = np.minimum(need_kwh.clip(1, 80) / charger_kw, 16) * (rng.random(days) < often)
    start_h = [
        rng.normal(rng.uniform(15, 23), rng.uniform(0.3, 3), days),
        np.full(days, rng.uniform(20, 27)),
        rng.uniform(28, 32) - hours,
        rng.normal(rng.uniform(0, 24), log_uniform(rng, 0.5, 6), days),
    ][rng.choice(4, p=[0.45, 0.3, 0.1, 0.15])]
    start_h = np.where(rng.random(days) < rng.uniform(-0.2, 0.3), rng.uniform(7, 22, days), start_h)
    start_h = start_h + calendar.midnights_h
    share = calendar.render(start_h, hours).clip(0, 1)
    taper = calendar.render(start_h + hours, np.minimum(hours, rng.uniform(-1, 1)).clip(0), rng.uniform(0.2, 0.6))
    return kw + charger_kw * _unsteady(rng, np.minimum(share + taper, 1), 0.06), _on(share)


def solar(rng: Generator, calendar: Calendar, kw: Floats) -> tuple[Floats, Bools]:
    """Panels of any size, facing and latitude, on a meter that may not record export."""
    day = np.arange(calendar.days)[:, None]
    summer = -np.cos(2 * np.pi * (calendar.day_of_year[day] + 10) / 365.25)
    from_noon_h = calendar.clock_h - rng.normal(12.2, 0.7)
    height = np.cos(np.pi * from_noon_h / 12) + rng.uniform(0.1, 0.6) * summer
    sun = height.clip(0) ** rng.uniform(0.8, 1.6) * np.exp(rng.normal(0, 0.05) * from_noon_h) * rng.uniform(0.5, 0.8)
    clear = np.clip(rng.uniform(0.45, 0.95) + rng.uniform(0.1, 0.4) * drift(rng, calendar.days, 1.5), 0.05, 1)[day]
    clouds = drift(rng, kw.size, log_uniform(rng, 0.3, 6)).reshape(kw.shape) * rng.uniform(0.05, 0.6) * (1.2 - clear)
    made_kw = log_uniform(rng, 0.8, 15) * np.minimum(sun * clear * (1 + clouds).clip(0.05), rng.uniform(0.6, 1.5))
    exports = (kw < 0).any() or rng.random() < 0.25
    return kw - made_kw if exports else np.maximum(kw - made_kw, 0), made_kw > 0.1


def heat_pump(rng: Generator, calendar: Calendar, kw: Floats) -> tuple[Floats, Bools]:
    """A compressor that cycles or modulates, with hot water, a night setback and hours in which it is blocked."""
    cold = (rng.uniform(13, 22) - calendar.celsius) / rng.uniform(15, 40)
    by_clock = 1 + rng.uniform(0, 0.7) * np.cos(np.pi * (calendar.clock_h - rng.normal(6, 5)) / 12)
    duty = np.clip(cold[:, None] * by_clock, 0, 1)
    period_h, hours = log_uniform(rng, 0.5, 7), calendar.days * 24
    periods_h = period_h * rng.lognormal(0, rng.uniform(0.02, 0.35), int(1.2 * hours / period_h) + 2)
    start_h = np.cumsum(periods_h) - periods_h[0]
    lengths_h = periods_h * duty.take((start_h * calendar.slots / 24).astype(int), mode="clip")
    load = share = calendar.render(start_h, lengths_h * (lengths_h > 0.12))
    if rng.random() < 0.25:  # an inverter cycles only when little heat is needed
        least = rng.uniform(0.2, 0.5)
        share = calendar.render(start_h, np.minimum(lengths_h / least, periods_h))
        load = share * np.maximum(duty, least)
    for _ in range(rng.choice(3)):
        water_h = calendar.midnights_h + rng.uniform(0, 24) + rng.normal(0, log_uniform(rng, 0.02, 2), calendar.days)
        water = calendar.render(water_h, rng.uniform(0.4, 1.6) * rng.lognormal(0, 0.25, calendar.days))
        share, load = np.maximum(share, water), np.maximum(load, water * rng.uniform(1, 1.4))
    for _ in range(rng.choice(4, p=[0.4, 0.3, 0.2, 0.1])):
        free = 1 - calendar.render(calendar.midnights_h + rng.uniform(6, 23), rng.uniform(0.7, 2.5))
        share, load = share * free, load * free
    return kw + log_uniform(rng, 0.6, 7) * _unsteady(rng, load, 0.15), _on(share)


def away(rng: Generator, calendar: Calendar, kw: Floats) -> tuple[Floats, Bools]:
    """Trips of a day to a month, which leave standby and perhaps whatever runs every day."""
    gone = np.zeros(calendar.days, bool)
    for first in rng.integers(calendar.days, size=1 + rng.poisson(log_uniform(rng, 1, 12) * calendar.days / 365)):
        gone[first : first + min(round(log_uniform(rng, 1, 30)), max(1, calendar.days // 2))] = True
    seen = kw[~np.isnan(kw).any(1)]
    if not len(seen):
        return kw, np.zeros(kw.shape, bool)
    # For each slot, the least of several of the home's own days: what runs daily is left.
    left_kw = seen[rng.integers(len(seen), size=(rng.integers(4, 12), gone.sum()))].min(0)
    if rng.random() < 0.6:
        quiet_kw = np.sort(rng.choice(seen.ravel(), 500))[: rng.integers(25, 175)]
        left_kw = rng.choice(quiet_kw, left_kw.shape)
    after = kw.copy()
    after[gone] = left_kw * rng.uniform(0.7, 1.1) + 0 * kw[gone]  # gaps stay gaps
    return after, np.broadcast_to(gone[:, None], kw.shape)


def _unsteady(rng: Generator, load: Floats, most: float) -> Floats:
    """The load with a draw that wanders over the days, and from reading to reading."""
    by_day = 1 + rng.uniform(0, most) * rng.random() * drift(rng, len(load), log_uniform(rng, 0.3, 20))
    flutter = (rng.random(load.shape, np.float32) - 0.5) * (4 * most * rng.random() ** 3)
    return load * by_day[:, None].astype(np.float32) * (1 + flutter)


def _on(share: Floats) -> Bools:
    return share >= min(0.5, share.shape[1] / 24)  # half of the slot, or one hour of a longer one


APPLIANCES: dict[str, Appliance] = {"pool": pool, "ev": ev, "solar": solar, "heat-pump": heat_pump, "away": away}
