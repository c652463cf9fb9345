"""PlantedRows with a known answer: training homes, varied, planted with the secret and passed through the defense."""

from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

import numpy as np

from attacks.synthnet.appliances import APPLIANCES
from attacks.synthnet.clutter import cluttered
from attacks.synthnet.windows import SLOTS, Grid, Windows, days_of, joined, padded, regridded
from audit.contracts import Knowledge
from audit.data.readings import BLOCK_CELLS, Bools, Floats, Ints, Readings, join, numbered
from audit.simulator.calendar import Calendar, log_uniform
from audit.simulator.secrets import SECRETS

MAX_HOME_CELLS = 60_000_000  # of training homes held in memory
MAX_MEMBERS = 128  # a larger sum is imitated by one of this many homes
CELLS_PER_WINDOW = 10_000  # readings made for each training window; long periods give several windows each
SUMS_PER_HOME = 6


def gain(members: Floats | Ints, typical_members: float) -> Floats:
    """Turns a sum into a mean, enlarged so that it varies about as much as one home does."""
    return np.sqrt(min(typical_members, MAX_MEMBERS)) / members


def asking_for(secret: str, count: int) -> Floats:
    """The network's input that names the secret: all zeros for one that it does not know."""
    return np.tile(np.array([name == secret for name in APPLIANCES], np.float32), (count, 1))


@dataclass(frozen=True, eq=False)
class PlantedRows:
    """Released rows and their answers. For a sum, an answer is the share of its members."""

    grid: Grid
    runs: Floats  # row × day × slot, on the homes' own intervals
    shows: Floats  # row × day

    def windows(self, rng: np.random.Generator, count: int) -> Windows:
        """This many windows of each row, with their targets."""
        starts = self.grid.random_starts(rng, count)
        runs = regridded(padded(self.runs, 0)[days_of(starts)].reshape(starts.size, -1, self.runs.shape[2]), SLOTS)
        shows = padded(self.shows[..., None], 0)[days_of(starts)].max((2, 3)).ravel()
        return self.grid.windows(starts) | {"runs": np.rint(runs * 255).astype(np.uint8), "shows": shows}


class Recipe(NamedTuple):
    """The shares of examples that get the secret, part of a second home's load, and clutter."""

    planted: float
    mixed: float = 0.3
    cluttered: float = 0.2


class Planter:
    """Makes examples from the `usable` training homes, and never from those that will be scored."""

    def __init__(self, knowledge: Knowledge, usable: Ints) -> None:
        self.knowledge, self.rng = knowledge, knowledge.rng
        fleet, truth = knowledge.homes, knowledge.truth
        self.cells = fleet.days * max(fleet.slots, SLOTS)
        self.plants = knowledge.secret in APPLIANCES
        timed = np.isin(np.arange(len(truth.labels)), truth.known("locate"))
        rows = np.sort(self.rng.permutation(usable)[: max(1, MAX_HOME_CELLS // self.cells)])
        self.homes = fleet.take(rows)
        self.runs = np.zeros(self.homes.kwh.shape, bool) if truth.runs is None else truth.runs[rows]
        self.runs &= timed[rows, None, None]
        owns = self.runs.any((1, 2))
        self.owners, self.others = np.flatnonzero(owns), np.flatnonzero(~owns)
        # A few owners are soon learnt by heart, so they count for more as they grow in number.
        self.owner_share = 0.35 * len(self.owners) / (len(self.owners) + 40) if self.plants else 0.5 * owns.any()
        self.possible = bool(len(rows)) and (self.plants or owns.any())

    def windows(self, count: int, recipe: Recipe) -> Windows:
        """This many training windows, in random order."""
        homes = max(1, min(count, count * CELLS_PER_WINDOW // self.cells))
        blocks = -(-homes * self.cells // BLOCK_CELLS)
        examples = (self.examples(-(-homes // blocks), recipe) for _ in range(blocks))
        windows = joined([each.windows(self.rng, -(-count // (blocks * len(each.runs)))) for each in examples])
        chosen = self.rng.permutation(len(windows["kw"]))[:count]
        secret = asking_for(self.knowledge.secret, count)
        return {name: values[chosen] for name, values in windows.items()} | {"secret": secret}

    def examples(self, homes: int, recipe: Recipe) -> PlantedRows:
        """As many rows as homes, or if the defense sums, the sums that can be had for about the same work."""
        sizes = self.knowledge.group_sizes
        if sizes is None:
            readings, runs = self._homes(homes, recipe)
            grid = Grid.of(self.knowledge.defend(readings))
            return PlantedRows(grid, runs.astype(np.float32), runs.max(2).astype(np.float32))
        most = min(MAX_MEMBERS, sizes.max(), max(2, MAX_HOME_CELLS // (4 * self.cells)))
        readings, runs = self._homes(max(homes, 2 * most), recipe._replace(planted=0.5))  # a sum needs both kinds
        count = min(homes, -(-SUMS_PER_HOME * len(readings) // most))
        shown = runs.max(2)
        groups = [self._members(shown.max(1), size) for size in self.rng.choice(sizes, count).clip(1, most)]
        sums = (self.knowledge.defend(readings.take(group), np.zeros(len(group), int)) for group in groups)
        grid = Grid.of(join(sums, count), gain(np.array([len(group) for group in groups]), float(np.median(sizes))))
        return PlantedRows(
            grid, *(np.stack([on[group].mean(0, np.float32) for group in groups]) for on in (runs, shown))
        )

    def _members(self, owns: Bools, size: int) -> Ints:
        """Sums get more or fewer owners than chance would give them, which leaves more to learn from."""
        odds = np.exp(self.rng.normal(0, 1.5) * owns)
        return self.rng.choice(len(owns), size, replace=False, p=odds / odds.sum())

    def _homes(self, count: int, recipe: Recipe) -> tuple[Readings, Bools]:
        days, slots, first_day = self.homes.days, self.homes.slots, self.homes.first_day
        north, south = (
            Calendar(first_day + timedelta(shift), days, slots, int(self.rng.integers(2**32))) for shift in (0, 183)
        )
        kwh, runs = np.empty((count, days, slots), np.float32), np.empty((count, days, slots), bool)
        for row in range(count):
            kw, runs[row] = self._home(south if self.rng.random() < 0.25 else north, recipe)
            kwh[row] = kw * (24 / slots)
        if slots > 48:  # a saved model also meets half-hourly homes, spread over its slots
            coarse = self.rng.random(count) < 0.1
            kwh[coarse] = regridded(regridded(kwh[coarse], 48), slots)
        return Readings(kwh, numbered(count), first_day), runs & ~np.isnan(kwh)

    def _home(self, calendar: Calendar, recipe: Recipe) -> tuple[Floats, Bools]:
        """A known owner, or another home that may get the secret. Mixed and cluttered, lest it be learnt by heart."""
        rng, secret = self.rng, self.knowledge.secret
        owner = not self.others.size or rng.random() < self.owner_share
        kw, runs = self._varied(self.owners if owner else self.others)
        if self.others.size and secret != "away" and rng.random() < recipe.mixed:
            other_kw = np.nan_to_num(self._varied(self.others)[0])
            kw = kw * (1 if owner else rng.uniform(0.4, 0.9)) + other_kw * rng.uniform(0.1, 0.7)
        if self.plants and rng.random() < recipe.cluttered:
            kw = cluttered(rng, calendar, kw, secret)
        if owner or not self.plants or rng.random() > recipe.planted:
            return kw, runs
        return SECRETS[secret](rng, calendar, kw, True) if rng.random() < 0.2 else APPLIANCES[secret](rng, calendar, kw)

    def _varied(self, rows: Ints) -> tuple[Floats, Bools]:
        """One of these homes, larger or smaller, earlier or later, and sometimes hardly to be recognised."""
        rng, per_hour = self.rng, self.homes.slots / 24
        row = rng.choice(rows)
        # Half keep their clock, since the times at which a utility switches heaters are worth learning.
        size, shift_h, order = log_uniform(rng, 0.7, 1.4), rng.laplace(0, 0.7) * int(rng.integers(2)), (1, 1)
        if rng.random() < 0.2:
            size, shift_h, order = log_uniform(rng, 0.35, 2), rng.uniform(-12, 12), tuple(rng.choice([1, -1], 2))
        kwh, runs = (
            np.roll(each[row], round(shift_h * per_hour))[:: order[0], :: order[1]]
            for each in (self.homes.kwh, self.runs)
        )
        return kwh.clip(-1e6, 1e6) * (per_hour * size), runs
