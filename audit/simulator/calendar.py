"""The days that simulated homes share: weekends, daylight and weather."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from audit.data.readings import Bools, Floats
from audit.data.seeds import generator

LATITUDE = np.radians(45)


@dataclass(frozen=True, eq=False)
class Calendar:
    """A grid of days and slots in a temperate northern climate. Times are hours from the first midnight."""

    first_day: date
    days: int
    slots: int
    seed: int

    @cached_property
    def midnights_h(self) -> Floats:
        return np.arange(self.days) * 24.0

    @cached_property
    def clock_h(self) -> Floats:
        """The middle of each slot."""
        return (np.arange(self.slots) + 0.5) * 24 / self.slots

    @cached_property
    def day_of_year(self) -> Floats:
        return (self.first_day.timetuple().tm_yday + np.arange(self.days)) % 365.25

    @cached_property
    def weekend(self) -> Bools:
        return (self.first_day.weekday() + np.arange(self.days)) % 7 >= 5

    @cached_property
    def summer_time(self) -> Bools:
        """People follow daylight saving; timers and the meter's clock do not."""
        return (self.day_of_year > 86) & (self.day_of_year < 301)

    @cached_property
    def celsius(self) -> Floats:
        """Daily mean temperature: the season, and spells of weather."""
        season = 12 - 10 * np.cos(2 * np.pi * (self.day_of_year - 18) / 365.25)
        return season + 3.3 * drift(generator(self.seed, "weather"), self.days, memory=4)

    @cached_property
    def sunshine(self) -> Floats:
        """Day × slot, from 0 to 1: the sun's height, dimmed by the day's clouds."""
        tilt = np.radians(-23.44) * np.cos(2 * np.pi * (self.day_of_year[:, None] + 10) / 365.25)
        turn = np.cos(np.pi * (self.clock_h - 12) / 12)
        height = np.sin(LATITUDE) * np.sin(tilt) + np.cos(LATITUDE) * np.cos(tilt) * turn
        clear = np.clip(0.65 + 0.3 * drift(generator(self.seed, "clouds"), self.days, memory=1.5), 0.1, 1)
        return (height.clip(0) * clear[:, None]).astype(np.float32)

    def render(self, start_h: ArrayLike, hours: ArrayLike, kw: ArrayLike = 1.0) -> Floats:
        """Mean power as day × slot of runs with these starts, lengths and powers. Overlapping runs add up."""
        start, length, power = (each.ravel() for each in np.broadcast_arrays(start_h, hours, kw))
        cells = self.days * self.slots
        edges = (np.concatenate([start, start + length]) * (self.slots / 24)).clip(0, cells)
        steps, slot = np.concatenate([power, -power]), edges.astype(np.intp)
        late = steps * (edges - slot)
        rises = np.bincount(np.concatenate([slot, slot + 1]), np.concatenate([steps - late, late]), cells + 2)
        return rises[:cells].cumsum().astype(np.float32).reshape(self.days, self.slots)


def drift(rng: np.random.Generator, count: int, memory: float) -> Floats:
    """A series of unit variance that forgets its past over about `memory` steps."""
    fading = np.exp(-np.arange(int(5 * memory) + 1) / memory)
    return np.convolve(rng.standard_normal(count + len(fading) - 1), fading / np.linalg.norm(fading), "valid")


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())
