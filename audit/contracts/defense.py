"""The contract of a defense."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from audit.contracts.component import Component
from audit.contracts.noise import NoiseSource
from audit.contracts.training import TrainingRule
from audit.data.readings import Fleet, Ids, Ints, Readings, join, load, stacked

UNITS = ("reading", "day", "household")  # what a guarantee can protect, from the least to the most
# What a release consists of: a row for each home, a row for each group, rows that claim to be nobody, or a model.
KINDS = ("series", "sums", "detached", "model")


class Defense(Component):
    """Turns readings into a release, or supplies a rule for training a model."""

    # How far one reading's influence spreads, as one of UNITS. Unless it is declared, the defense might mix homes,
    # and `dp` cannot follow it.
    reach: ClassVar[str | None] = None

    @property
    def kind(self) -> str:
        """One of KINDS. Nothing else infers it, and only `detached` has to be declared: `kind = "detached"`."""
        if self.training_rule:
            return "model"
        try:
            return "series" if self.groups(2, {}) is None else "sums"
        except Exception:  # it wants more homes, or a column, to make its groups
            return "sums"

    @property
    def sees_fleet(self) -> bool:
        """Whether it releases through `apply_to_fleet`, all homes at once, instead of block by block."""
        return self.kind == "detached"

    def apply(self, readings: Readings, noise: NoiseSource, groups: Ints | None = None) -> Readings:
        """Release one block of homes, leaving the input untouched.

        `groups` numbers each home's group from 0, and a block always holds whole groups. The result has a
        row for each home, or for each group if this defense sums. A detached defense gets all the homes, and may
        give any number of rows and days. Raise `AuditError` if the readings do not fit.
        """
        raise NotImplementedError

    def apply_to_fleet(self, fleet: Fleet, noise: NoiseSource, groups: Ints | None = None) -> Iterator[Readings]:
        """Release all homes, in blocks of rows. Sums come in the order of their groups."""
        yield self.apply(load(fleet), noise, groups)

    def apply_to_group(self, parts: Iterable[Readings], noise: NoiseSource) -> Readings:
        """Release one group that comes in several blocks. Override this to sum without holding them all."""
        held = list(parts)
        homes = sum(map(len, held))
        return self.apply(join(held, homes), noise, np.zeros(homes, int))

    def groups(self, households: int, columns: Mapping[str, Ids]) -> Ints | None:
        """Each home's group, or None if nothing is summed. The homes come in random order, without readings."""
        return None

    @property
    def group_columns(self) -> tuple[str, ...]:
        """The columns of the labels file that `groups` needs."""
        return ()

    @property
    def min_group_size(self) -> int:
        """The fewest homes that a sum may have, or 0 if that is not declared."""
        return 0

    def group_rule(self, groups: Iterable[Fleet]) -> dict[str, Any] | None:
        """Whether each of these groups meets a regulator's rule for sums, if the defense knows one."""
        return None

    @property
    def training_rule(self) -> TrainingRule | None:
        """Set by a defense that releases a model instead of readings."""
        return None

    def guarantee(self, fleet: Fleet) -> dict[str, Any] | None:
        """`epsilon`, `delta`, `unit` and `household_epsilon` for a release of this fleet, where they exist."""
        return None

    def __add__(self, later: Any) -> "Defense":
        """A chain, as `+` makes in text. The other side may be a defense, its class or its text."""
        from audit.plugins.specs import chained

        return chained(self, later)

    def __radd__(self, earlier: Any) -> "Defense":
        from audit.plugins.specs import chained

        return chained(earlier, self)

    def placed_after(self, earlier: Sequence["Defense"]) -> list["Defense"]:
        """The steps to run when this one follows others in a chain. May insert steps, or refuse."""
        return [*earlier, self]


class FleetDefense(Defense):
    """Makes passes over the whole fleet, a block at a time, before it releases. Give it `apply_to_fleet`."""

    sees_fleet = True

    def apply(self, readings: Readings, noise: NoiseSource, groups: Ints | None = None) -> Readings:
        return stacked(self.apply_to_fleet(readings, noise, groups))

    def apply_to_fleet(self, fleet: Fleet, noise: NoiseSource, groups: Ints | None = None) -> Iterator[Readings]:
        raise NotImplementedError
