"""The contract of an attack that asks which pseudonymous series is a given home."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from audit.contracts.component import Component
from audit.contracts.defense import Defense
from audit.data.readings import Fleet, Floats, Readings, load


@dataclass(frozen=True)
class Search:
    """What the attacker knows of the homes that it looks for, and where in the release it looks."""

    known_days: range
    searched_days: range
    known_slots: range | None = None  # of each known day, if not all of them
    from_release: bool = False  # whether it knows released readings rather than true ones


@dataclass(frozen=True, eq=False)
class SearchKnowledge:
    """Everything that one search may use. The two sides come in unrelated orders, under pseudonyms."""

    search: Search
    homes: Fleet  # those that are looked for, NaN outside the known slots
    release: Readings  # every row, on the searched days
    defense: Defense
    rng: np.random.Generator

    @cached_property
    def known(self) -> Readings:
        """The `homes`, all in memory."""
        return load(self.homes)


class Points(Protocol):
    """An array of point × coordinate, or anything that gives slices of one."""

    def __len__(self) -> int: ...
    def __getitem__(self, rows: slice, /) -> Floats: ...


class View(NamedTuple):
    """Both sides as points in one space, where a home should lie near its own row."""

    name: str
    known: Points  # known home × coordinate
    released: Floats  # released row × coordinate


class Identifier(Component):
    """Places known homes and released rows in a common space. The harness matches them by Euclidean distance."""

    questions: ClassVar[tuple[str, ...]] = ("identify",)
    kinds: ClassVar[tuple[str, ...]] = ("series",)

    @property
    def assumes(self) -> str:
        return "the defense, and some readings of each home that it looks for"

    def searches(self, days: int, slots: int, rng: np.random.Generator) -> list[Search]:
        """The searches to average over, for a period of this shape. Raise `NotApplicable` to be skipped."""
        raise NotImplementedError

    def views(self, knowledge: SearchKnowledge) -> Iterator[View]:
        """One or more ways to compare. The one that matches most homes counts."""
        raise NotImplementedError
