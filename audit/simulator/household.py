"""The everyday load of one home, and the appliances that can be mistaken for a pump."""

import numpy as np

from audit.data.readings import Bools, Floats
from audit.simulator.calendar import Calendar, drift, log_uniform


def living_kw(rng: np.random.Generator, calendar: Calendar) -> Floats:
    """Standby, fridge, lights, cooking, washing and heating by hand, as day × slot."""
    days, size = calendar.days, rng.lognormal(0, 0.5)
    shift_h = calendar.midnights_h - calendar.summer_time
    busy = size * np.exp(0.3 * drift(rng, days, memory=3) + 0.15 * drift(rng, days, memory=40))
    home_by_day = calendar.weekend | (rng.random(days) < rng.choice([0.1, 0.3, 0.9]))
    wake_h = rng.normal(6.8, 0.8) + rng.uniform(0.3, 2) * calendar.weekend + rng.normal(0, 0.35, days)
    dinner_h = rng.normal(18.7, 0.9) + rng.normal(0, 0.8, days)
    bed_h = rng.normal(23.2, 0.9) + rng.normal(0, 0.7, days)
    winter = 1 + 0.3 * np.cos(2 * np.pi * calendar.day_of_year / 365.25)
    runs: list[list[Floats]] = []

    def daily(start_h: Floats, hours: Floats | float, kw: Floats | float, chance: Floats | Bools | float = 1) -> None:
        on = rng.random(start_h.shape) < chance
        runs.append([each[on] for each in np.broadcast_arrays(shift_h + start_h, np.maximum(hours, 0), kw)])

    def awake_h(times: int) -> Floats:
        earliest_h = np.where(home_by_day, wake_h, dinner_h - 1.5)
        return earliest_h + rng.random((times, days)) * (bed_h - earliest_h)

    def varied(typical: float, spread: float, times: int = 1) -> Floats:
        return rng.lognormal(np.log(typical), spread, (times, days)).squeeze(0 if times == 1 else ())

    daily(wake_h, varied(1.3, 0.3), 0.13 * busy * winter)
    daily(wake_h, dinner_h - wake_h, 0.07 * busy, home_by_day)
    daily(dinner_h - winter, bed_h - dinner_h + winter, rng.uniform(0.1, 0.3) * busy * winter, 0.93)
    stove_kw = rng.uniform(1.2, 2.6) if rng.random() < 0.7 else 0.4
    daily(wake_h + 0.2, varied(0.12, 0.6), 2.0, 0.75)
    daily(12 + rng.normal(0, 0.6, days), varied(0.35, 0.5), stove_kw, 0.45 * home_by_day)
    daily(dinner_h - 0.5, varied(0.5, 0.5), stove_kw, rng.uniform(0.4, 0.9))
    daily(awake_h(2), varied(0.6, 0.5, 2), rng.uniform(1.2, 2.4, (2, days)), 0.25 * busy)  # washing, drying
    daily(awake_h(6), varied(0.07, 0.7, 6), rng.uniform(0.8, 2.2, (6, days)), 0.4 * busy)  # kettle, iron
    daily(awake_h(5), varied(1.0, 0.8, 5), varied(0.13, 0.7, 5), 0.6 * busy)  # screens, lamps
    if rng.random() < 0.4:  # a water heater on a thermostat follows the showers
        starts_h = np.stack([wake_h + 0.3, bed_h - 1.5, *awake_h(1)]) + rng.normal(0, 0.5, (3, days))
        daily(starts_h, varied(0.4, 0.5, 3) * winter * size**0.5, rng.uniform(2, 3.8), 0.7)
    if rng.random() < 0.4:  # room heaters
        cold = np.clip((rng.uniform(7, 14) - calendar.celsius) / 8, 0, 0.9)
        daily(np.stack([wake_h, dinner_h]), varied(1.9, 0.5, 2), rng.uniform(0.7, 2.4), cold)
    if rng.random() < 0.35:  # air conditioning
        hot = np.clip((calendar.celsius - rng.uniform(18, 23)) / 5, 0, 0.95)
        daily(rng.normal(14.5, 1.8, days), varied(4.5, 0.4), log_uniform(rng, 0.7, 3) * varied(1, 0.2), hot)

    fridge_h = rng.uniform(0.7, 2.2)
    cycles_h = np.cumsum(fridge_h * rng.uniform(0.85, 1.15, int(days * 24 / fridge_h * 1.02) + 2))
    runs.append(list(np.broadcast_arrays(cycles_h - fridge_h, 0.4 * fridge_h, rng.uniform(0.05, 0.14))))
    standby_kw = rng.lognormal(np.log(0.055), 0.7) * size**0.5 * np.exp(0.2 * drift(rng, days, memory=20))
    kw = calendar.render(*(np.concatenate(column) for column in zip(*runs, strict=True)))
    kw += standby_kw[:, None].astype(np.float32)
    return kw * (0.85 + 0.3 * rng.random(kw.shape, np.float32))


def timed_kw(rng: np.random.Generator, calendar: Calendar) -> Floats:
    """Loads on timers, which run whether or not anybody is home and draw rectangles as a pump does."""
    days, kw = calendar.days, np.zeros((calendar.days, calendar.slots), np.float32)
    if rng.random() < 0.25:  # an off-peak water heater stops when the tank is hot
        start_h = rng.uniform(21, 27) if rng.random() < 0.8 else rng.uniform(9, 14)
        hours = rng.uniform(1.2, 3.5) * rng.lognormal(0, 0.25, days) * (1.2 - calendar.celsius / 60)
        switched_h = calendar.midnights_h + start_h - calendar.summer_time * rng.integers(2)
        kw += calendar.render(switched_h, hours, log_uniform(rng, 1.2, 5))
    if rng.random() < 0.1:  # storage heaters charge through the night in stages
        need = np.clip((rng.uniform(12, 16) - calendar.celsius) / 14, 0, 1)
        hours = np.outer(rng.uniform(4, 8, 3), need)
        kw += calendar.render(calendar.midnights_h + rng.uniform(22, 25), hours, log_uniform(rng, 0.8, 3.5))
    if rng.random() < 0.15:  # outdoor lights, an aquarium, a towel rail
        switched_h = calendar.midnights_h + rng.uniform(0, 24)
        kw += calendar.render(switched_h, rng.uniform(2, 11), log_uniform(rng, 0.04, 0.35))
    return kw
