"""Loads that are not the secret. Added to training homes, they keep the network from flagging whatever is new to it."""

import numpy as np
from numpy.random import Generator

from attacks.synthnet.appliances import APPLIANCES
from audit.data.readings import Floats
from audit.simulator.calendar import Calendar, drift, log_uniform


def cluttered(rng: Generator, calendar: Calendar, kw: Floats, secret: str) -> Floats:
    """The home's kW with one more load, which may be another secret's appliance."""
    other = str(rng.choice(["heat-pump", "solar", "ev", secret], p=[0.27, 0.11, 0.04, 0.58]))
    if other != secret:
        return APPLIANCES[other](rng, calendar, kw)[0]
    loads = (_switched_heaters, _thermostat, left_on, _habits, _steady)
    return kw + loads[rng.choice(5, p=[0.3, 0.1, 0.27, 0.18, 0.15])](rng, calendar)


def electric_heating(rng: Generator, calendar: Calendar) -> Floats:
    """A house heated all day by loads that cycle, which the utility switches off at set times, and a water heater."""
    days, hours = calendar.days, calendar.days * 24
    moved_h = calendar.midnights_h + _moved_h(rng, days)
    breaks = rng.choice(4, p=[0.25, 0.2, 0.4, 0.15])
    off_h, off_hours = rng.uniform(6, 24, (breaks, 1)), rng.uniform(0.7, 2.2)
    free = (1 - calendar.render(moved_h + off_h, off_hours)).clip(0)
    catching_up = calendar.render(moved_h + off_h + off_hours, rng.gamma(4, rng.uniform(0.02, 0.4), (breaks, days)))
    cold = rng.uniform(0.15, 0.7) * np.exp(rng.uniform(0.1, 0.4) * drift(rng, days, log_uniform(rng, 3, 30)))
    duty = np.clip(cold[:, None] * np.exp(rng.uniform(0, 0.4) * _daily_shape(rng, calendar)), 0, 1)
    kw = log_uniform(rng, 0.03, 1) * cold[:, None]  # circulating pumps
    for _ in range(stages := rng.choice([1, 1, 2, 3])):
        period_h, unevenness = log_uniform(rng, 0.35, 4), rng.uniform(0.02, 0.4)
        periods_h = period_h * rng.lognormal(0, unevenness, int(1.2 * hours / period_h) + 2)
        start_h = np.cumsum(periods_h) - periods_h[0]
        if rng.random() < 0.3:  # the cycle starts afresh each day
            start_h = moved_h + np.cumsum(periods_h[: days * int(24 / period_h)].reshape(-1, days), 0)
        lengths_h = period_h * duty.take((start_h * calendar.slots / 24).astype(int), mode="clip")
        on = calendar.render(start_h, lengths_h, rng.lognormal(0, rng.uniform(0, 0.15), start_h.shape))
        kw = kw + log_uniform(rng, 1, 9) / stages**0.5 * np.maximum(on, catching_up).clip(0, 1.3) * free
    return kw + (_switched_heaters(rng, calendar) if rng.random() < 0.6 else 0)


def _switched_heaters(rng: Generator, calendar: Calendar) -> Floats:
    """Heaters that the utility switches on, and that stop one by one once they are warm."""
    days, stages = calendar.days, rng.choice([1, 1, 2, 4])
    start_h = calendar.midnights_h + rng.normal(24, rng.choice([2, 8])) + _moved_h(rng, days)
    need = np.exp(rng.uniform(0, 0.4) * drift(rng, days, 4)) * rng.lognormal(0, rng.uniform(0.1, 0.5), (stages, days))
    hours = rng.uniform(3, 10) * np.minimum(rng.uniform(0.15, 0.7, (stages, 1)) * need, 1)
    return calendar.render(start_h, hours, log_uniform(rng, 1, 7) / stages**0.5)


def _thermostat(rng: Generator, calendar: Calendar) -> Floats:
    """A load that comes and goes within the hour, more often at some times of day."""
    wavering = drift(rng, calendar.days * calendar.slots, log_uniform(rng, 0.3, 4)).reshape(calendar.days, -1)
    return log_uniform(rng, 0.2, 3) * np.clip(2 * (wavering + _daily_shape(rng, calendar)), 0, 1)


def left_on(rng: Generator, calendar: Calendar) -> Floats:
    """A room heater or cooler, switched by hand in spells of weather and left on for the evening or the night."""
    days, first_h = calendar.days, rng.normal(rng.choice([6, 13, 18, 18, 22]), 1.5)
    start_h = calendar.midnights_h + rng.normal(first_h, rng.uniform(0.3, 1.5), days)
    hours = log_uniform(rng, 2, 15) * rng.lognormal(0, rng.uniform(0.05, 0.4), days)
    hours *= drift(rng, days, log_uniform(rng, 2, 40)) > rng.uniform(-1.5, 0.7)
    on = calendar.render(start_h, hours, rng.lognormal(0, rng.uniform(0.1, 0.4), days))
    wavering = drift(rng, on.size, log_uniform(rng, 0.5, 10)).reshape(on.shape)
    return log_uniform(rng, 0.4, 2.5) * on * np.exp(rng.uniform(0.05, 0.35) * wavering)


def _habits(rng: Generator, calendar: Calendar) -> Floats:
    """Work or living at much the same hours every day, at a power that is never the same."""
    wavering = drift(rng, calendar.days * calendar.slots, log_uniform(rng, 0.5, 12)).reshape(calendar.days, -1)
    level = np.exp(rng.uniform(0.15, 0.6) * wavering + rng.uniform(0, 0.4) * drift(rng, calendar.days, 3)[:, None])
    return log_uniform(rng, 0.15, 3) * level * np.clip(_daily_shape(rng, calendar) + 0.5, 0, rng.uniform(0.7, 2))


def _steady(rng: Generator, calendar: Calendar) -> Floats:
    """A load that follows the weather all day, but for the short whiles in which it is switched off."""
    days, breaks = calendar.days, (rng.integers(3), 1)
    start_h = calendar.midnights_h + rng.uniform(0, 24, breaks) + _moved_h(rng, days)
    level = np.exp(rng.uniform(0, 0.5) * drift(rng, days, log_uniform(rng, 2, 20)))[:, None]
    return log_uniform(rng, 0.1, 3) * level * (1 - calendar.render(start_h, rng.uniform(0.5, 2.5, breaks))).clip(0)


def _moved_h(rng: Generator, days: int) -> Floats:
    """A switching time may be changed once."""
    return rng.normal(0, 1) * (np.arange(days) > rng.uniform(0, 2) * days)


def _daily_shape(rng: Generator, calendar: Calendar) -> Floats:
    turns = np.arange(1, 5)[:, None]
    heights, peaks_h = rng.normal(0, 1 / turns), rng.uniform(0, 24, (4, 1))
    return (heights * np.cos(np.pi * turns * (calendar.clock_h - peaks_h) / 12)).sum(0)
