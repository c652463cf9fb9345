"""Rows with a known answer: training homes, varied, planted with the secret and passed through the defense."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from attacks.synthnet.appliances import APPLIANCES
from attacks.synthnet.planting import MAX_HOME_CELLS, Backgrounds
from attacks.synthnet.windows import DAYS, SLOTS, Grid, Windows, days_of, joined, padded, regridded
from audit.data.readings import BLOCK_CELLS, Bools, Floats, Ints, Readings, join

MAX_MEMBERS = 128  # a larger sum is imitated by one of this many homes
CELLS_PER_WINDOW = 10_000  # readings made for each training window; long periods give several windows each
SUMS_PER_HOME = 6
USES_OF_A_LOAD = 4  # in training: making a load takes longer than planting it


def gain(members: Floats | Ints, typical_members: float) -> Floats:
    """Turns a sum into a mean, enlarged so that it varies about as much as one home does."""
    return np.sqrt(min(typical_members, MAX_MEMBERS)) / members


def asking_for(secret: str, count: int) -> Floats:
    """The network's input that names the secret: all zeros for one that it does not know."""
    return np.tile(np.array([name == secret for name in APPLIANCES], np.float32), (count, 1))


@dataclass(frozen=True, eq=False)
class PlantedRows:
    """Released rows and their answers. For a sum these are shares: `runs` of its owners, `shows` of its members."""

    grid: Grid
    runs: Floats  # row × day × slot, on the homes' own intervals
    shows: Floats  # row × day

    def windows(self, rng: np.random.Generator, count: int) -> Windows:
        """This many windows of each row, with their targets."""
        starts = self.grid.random_starts(rng, count)
        runs = regridded(padded(self.runs, 0)[days_of(starts)].reshape(starts.size, DAYS, -1), SLOTS)
        shows = padded(self.shows[..., None], 0)[days_of(starts)].max((2, 3)).ravel()
        return self.grid.windows(starts) | {"runs": np.rint(runs * 255).astype(np.uint8), "shows": shows}


@dataclass(frozen=True, eq=False)
class Planter:
    """Makes examples from training homes, never from those that will be scored. Without `defend`, they stay raw."""

    backgrounds: Backgrounds
    rng: np.random.Generator
    defend: Callable[[Readings, Ints | None], Readings] = lambda readings, groups: readings
    group_sizes: Ints | None = None  # if the defense sums

    def windows(self, count: int) -> Windows:
        """This many training windows, in random order."""
        cells, planted = self.backgrounds.cells, self.backgrounds.recipe.planted
        homes = max(1, min(count, count * CELLS_PER_WINDOW // cells))
        blocks = -(-homes * cells // BLOCK_CELLS)
        examples = (self.examples(-(-homes // blocks), planted, USES_OF_A_LOAD) for _ in range(blocks))
        windows = joined([each.windows(self.rng, -(-count // (blocks * len(each.runs)))) for each in examples])
        chosen = self.rng.permutation(len(windows["kw"]))[:count]
        secret = asking_for(self.backgrounds.secret, count)
        return {name: values[chosen] for name, values in windows.items()} | {"secret": secret}

    def examples(self, homes: int, planted: float, uses: int = 1) -> PlantedRows:
        """As many rows as homes, or if the defense sums, the sums that can be had for about the same work."""
        if (sizes := self.group_sizes) is None:
            readings, runs = self.backgrounds.draw(self.rng, homes, planted, uses)
            grid = Grid.of(self.defend(readings, None))
            return PlantedRows(grid, runs.astype(np.float32), runs.max(2).astype(np.float32))
        most = min(MAX_MEMBERS, int(sizes.max()), max(2, MAX_HOME_CELLS // (2 * self.backgrounds.cells)))
        # A sum needs both kinds of member, and no two that switch as one.
        readings, runs = self.backgrounds.draw(self.rng, max(homes, 2 * most), planted=0.5, uses=1)
        count = min(homes, -(-SUMS_PER_HOME * len(readings) // most))
        shown = runs.max(2)
        groups = [self._members(shown.max(1), size) for size in self.rng.choice(sizes, count).clip(1, most)]
        sums = (self.defend(readings.take(group), np.zeros(len(group), int)) for group in groups)
        grid = Grid.of(join(sums, count), gain(np.array([len(group) for group in groups]), float(np.median(sizes))))
        run_shares = np.stack([runs[group].mean(0, np.float32) for group in groups])
        day_shares = np.stack([shown[group].mean(0, np.float32) for group in groups])
        owner_shares = day_shares.max(1)[:, None, None].clip(1 / MAX_MEMBERS)
        return PlantedRows(grid, run_shares / owner_shares, day_shares)

    def _members(self, owns: Bools, size: int) -> Ints:
        """Sums get more or fewer owners than chance would give them, which leaves more to learn from."""
        odds = np.exp(self.rng.normal(0, 1.5) * owns)
        return self.rng.choice(len(owns), size, replace=False, p=odds / odds.sum())
