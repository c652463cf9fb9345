"""Whole batches of training homes: shifted, scaled, mixed, cluttered with other loads and planted with the secret.

This runs in NumPy and not on the device, because the defense, which is NumPy code, comes next.
"""

import hashlib
from copy import copy
from datetime import timedelta
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from attacks.synthnet.appliances import APPLIANCES, Appliance
from attacks.synthnet.clutter import cluttered
from attacks.synthnet.windows import SLOTS, regridded
from audit.contracts import Knowledge
from audit.data.readings import Bools, Floats, Ints, Readings, numbered
from audit.simulator.calendar import Calendar
from audit.simulator.secrets import SECRETS

MAX_HOME_CELLS = 20_000_000  # of training homes held in memory
SOUTHERN_SHARE = 0.25  # of loads, whose seasons are half a year off
SCRAMBLED_SHARE = 0.2  # of homes, which are hardly to be recognised
EXPORTING_SHARE = 0.25  # of meters that show no export, which would if there were any
HALF_HOURLY_SHARE = 0.1  # a saved model also meets half-hourly homes, spread over its slots
POWER_SPREAD = 1.1  # between the homes that share a load
LIMIT_KWH = 1e6


class Recipe(NamedTuple):
    """The shares of examples that get the secret, part of a second home's load, and clutter."""

    planted: float
    mixed: float = 0.3
    cluttered: float = 0.2
    typical: float = 0.2  # of planted secrets, which come from the simulator and not from `appliances`


# Only an owner teaches when the appliance runs. But a few homes are soon learnt by heart, and then whatever is new in
# another is flagged: they need more augmentation, and more examples without the secret.
FEW_HOMES, RECIPE_FOR_FEW = 60, Recipe(planted=0.55, mixed=0.5, cluttered=0.5)
MANY_HOMES, RECIPE_FOR_MANY = 150, Recipe(planted=0.8)


class Backgrounds:
    """The `usable` training homes and their known runs, from which any number of varied homes are drawn."""

    def __init__(self, knowledge: Knowledge, usable: Ints, rng: Generator) -> None:
        fleet, truth = knowledge.homes, knowledge.truth
        self.secret, self.plants = knowledge.secret, knowledge.secret in APPLIANCES
        self.cells = fleet.days * max(fleet.slots, SLOTS)  # of a home, as the network sees it
        rows = np.sort(rng.permutation(usable)[: max(1, MAX_HOME_CELLS // self.cells)])
        self.homes = fleet.take(rows)
        runs = truth.take(rows).runs
        self.runs = np.zeros(self.homes.kwh.shape, bool) if runs is None else runs
        self.runs &= np.isin(rows, truth.known("locate"))[:, None, None]
        owns = self.runs.any((1, 2))
        self.owners, self.others = np.flatnonzero(owns), np.flatnonzero(~owns)
        # A few owners are soon learnt by heart, so they count for more as they grow in number.
        self.owner_share = 0.35 * len(self.owners) / (len(self.owners) + 40) if self.plants else 0.5 * owns.any()
        self.possible = bool(len(rows)) and bool(self.plants or owns.any())
        ends = zip(RECIPE_FOR_FEW, RECIPE_FOR_MANY, strict=True)
        self.recipe = Recipe(*(float(np.interp(len(usable), (FEW_HOMES, MANY_HOMES), shares)) for shares in ends))

    def typical(self) -> "Backgrounds":
        """The same homes with no load added but a typical appliance. Those for training are far harder."""
        plain = copy(self)
        plain.recipe = Recipe(planted=1, mixed=0, cluttered=0, typical=1)
        plain.owner_share = 0 if self.plants else 1
        return plain

    def digest(self) -> tuple[object, ...]:
        """Equal for backgrounds from which the same homes are drawn."""
        contents = (hashlib.sha256(np.ascontiguousarray(each).data).digest() for each in (self.homes.kwh, self.runs))
        return *contents, self.runs.shape, self.homes.first_day, self.secret, self.recipe

    def draw(self, rng: Generator, count: int, planted: float, uses: int) -> tuple[Readings, Bools]:
        """Known owners, and other homes of which a share is `planted`. Each new load goes into `uses` homes."""
        owner, rows = (rng.random(count) < self.owner_share) | (not self.others.size), np.empty(count, int)
        rows[owner], rows[~owner] = rng.choice(self.owners, owner.sum()), rng.choice(self.others, (~owner).sum())
        kw, runs = self._varied(rng, rows)
        if self.others.size and self.secret != "away":
            mixed = np.flatnonzero(rng.random(count) < self.recipe.mixed)
            other_kw = np.nan_to_num(self._varied(rng, rng.choice(self.others, len(mixed)))[0])
            own_share = np.where(owner[mixed, None, None], 1, _factors(rng.uniform(0.4, 0.9, len(mixed))))
            kw[mixed] = kw[mixed] * own_share + other_kw * _factors(rng.uniform(0.1, 0.7, len(mixed)))
        if self.plants:
            calendars = self._calendars(rng)
            busy = rng.random(count) < self.recipe.cluttered
            kw[busy] = _plant(rng, calendars, kw[busy], self._clutter, uses)[0]
            chosen = ~owner & (rng.random(count) < planted)
            if self.secret == "away":  # what an empty home draws depends on the home
                kw[chosen], runs[chosen] = _one_by_one(rng, calendars, kw[chosen], self._appliance)
            else:
                kw[chosen], runs[chosen] = _plant(rng, calendars, kw[chosen], self._appliance, uses)

        kwh = kw * np.float32(self.homes.interval_hours)
        if self.homes.slots > 48:
            coarse = rng.random(count) < HALF_HOURLY_SHARE
            kwh[coarse] = regridded(regridded(kwh[coarse], 48), self.homes.slots)
        return Readings(kwh, numbered(count), self.homes.first_day), runs & ~np.isnan(kwh)

    def _calendars(self, rng: Generator) -> list[Calendar]:
        """A northern and a southern one."""
        first_days = (self.homes.first_day + timedelta(shift) for shift in (0, 183))
        return [Calendar(each, self.homes.days, self.homes.slots, int(rng.integers(2**32))) for each in first_days]

    def _clutter(self, rng: Generator, calendar: Calendar, kw: Floats) -> tuple[Floats, Bools]:
        return cluttered(rng, calendar, kw, self.secret), np.zeros(kw.shape, bool)

    def _appliance(self, rng: Generator, calendar: Calendar, kw: Floats) -> tuple[Floats, Bools]:
        if rng.random() < self.recipe.typical:
            return SECRETS[self.secret](rng, calendar, kw, True)
        return APPLIANCES[self.secret](rng, calendar, kw)

    def _varied(self, rng: Generator, rows: Ints) -> tuple[Floats, Bools]:
        """These homes in kW, larger or smaller and earlier or later. Scrambled ones may also run backwards."""
        count, (_, days, slots) = len(rows), self.homes.kwh.shape
        scrambled = rng.random(count) < SCRAMBLED_SHARE
        sizes = np.where(scrambled, _sizes(rng, 0.35, 2, count), _sizes(rng, 0.7, 1.4, count))
        # Half keep their clock, since the times at which a utility switches heaters are worth learning.
        slight_h = rng.laplace(0, 0.7, count) * rng.integers(2, size=count)
        shifts = np.rint(np.where(scrambled, rng.uniform(-12, 12, count), slight_h) * slots / 24).astype(int)
        cells = (np.arange(days * slots) - shifts[:, None]) % (days * slots) + rows[:, None] * days * slots
        cells = cells.reshape(count, days, slots)
        for axis in (1, 2):
            backwards = scrambled & (rng.random(count) < 0.5)
            cells[backwards] = np.flip(cells[backwards], axis)
        kwh = self.homes.kwh.take(cells).clip(-LIMIT_KWH, LIMIT_KWH)
        return kwh * _factors(sizes / self.homes.interval_hours), self.runs.take(cells)


def _plant(
    rng: Generator, calendars: list[Calendar], kw: Floats, appliance: Appliance, uses: int
) -> tuple[Floats, Bools]:
    """These homes with an appliance each, and its runs. One load serves `uses` homes, each at a power of its own."""
    # Solar panels leave the whole of their load only on a meter that records export.
    exporting_kw = np.full(kw.shape[1:], -1e-6, np.float32)
    loads_kw, runs = _one_by_one(rng, calendars, np.broadcast_to(exporting_kw, kw[::uses].shape), appliance)
    own = np.arange(len(kw)) // uses
    after = kw + (loads_kw - exporting_kw)[own] * _factors(_sizes(rng, 1 / POWER_SPREAD, POWER_SPREAD, len(kw)))
    exports = (kw < 0).any((1, 2)) | (rng.random(len(kw)) < EXPORTING_SHARE)
    return np.maximum(after, _factors(np.where(exports, -np.inf, 0))), runs[own]


def _one_by_one(rng: Generator, calendars: list[Calendar], kw: Floats, appliance: Appliance) -> tuple[Floats, Bools]:
    after, runs = np.empty(kw.shape, np.float32), np.empty(kw.shape, bool)
    for row, home_kw in enumerate(kw):
        after[row], runs[row] = appliance(rng, calendars[int(rng.random() < SOUTHERN_SHARE)], home_kw)
    return after, runs


def _sizes(rng: Generator, low: float, high: float, count: int) -> Floats:
    return low * (high / low) ** rng.random(count)


def _factors(values: Floats) -> Floats:
    """One for each home, to multiply home × day × slot by."""
    return values.astype(np.float32)[:, None, None]
