"""Defenses applied one after another, as in `aggregate+noise`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from audit.contracts.defense import Defense
from audit.contracts.noise import NoiseSource, NoNoise
from audit.data.readings import Fleet, Ids, Ints, Readings, homes_per_block, load, stacked
from audit.errors import AuditError


class Chain(Defense):
    """Several defenses in a row."""

    def __init__(self, links: Sequence[Defense]) -> None:
        super().__init__()
        self._links = [each for link in links for each in link.links]
        if any(link.kind == "model" for link in self.links):
            raise AuditError(f"{self.spec}: a defense that releases a model cannot be part of a chain.")
        self.steps: list[Defense] = []
        for link in self.links:
            self.steps = link.placed_after(self.steps)
        if sum(step.kind != "series" for step in self.steps) > 1:
            raise AuditError(
                f"{self.spec}: a chain can sum only once, and cannot both sum and detach, or detach twice."
            )

    @property
    def spec(self) -> str:
        return "+".join(link.spec for link in self.links)

    @property
    def label(self) -> str:
        return "+".join(link.label for link in self.links)

    @property
    def links(self) -> Sequence[Defense]:
        return self._links

    @property
    def kind(self) -> str:
        return next((step.kind for step in self.steps if step.kind != "series"), "series")

    @property
    def sees_fleet(self) -> bool:
        return any(step.sees_fleet for step in self.steps)

    def clone(self) -> Self:
        return type(self)(self.links)

    def at_effort(self, effort: str) -> Self:
        return type(self)([link.at_effort(effort) for link in self.links])

    def apply(self, readings: Readings, noise: NoiseSource, groups: Ints | None = None) -> Readings:
        return _through(self.steps, readings, noise, groups)

    def apply_to_fleet(self, fleet: Fleet, noise: NoiseSource, groups: Ints | None = None) -> Iterator[Readings]:
        at = next(at for at, step in enumerate(self.steps) if step.sees_fleet)
        prepared = _Prepared(fleet, self.steps[:at], noise) if at else fleet
        if at and Chain(self.steps[:at]).guarantee(fleet):  # a second pass would get fresh noise to average away
            prepared = load(prepared)
        for block in self.steps[at].apply_to_fleet(prepared, noise, groups):
            yield _through(self.steps[at + 1 :], block, noise, None)

    def apply_to_group(self, parts: Iterable[Readings], noise: NoiseSource) -> Readings:
        at = next((at for at, step in enumerate(self.steps) if step.min_group_size), None)
        if at is None:
            return super().apply_to_group(parts, noise)
        prepared = (_through(self.steps[:at], part, noise, np.zeros(len(part), int)) for part in parts)
        return _through(self.steps[at + 1 :], self.steps[at].apply_to_group(prepared, noise), noise, np.zeros(1, int))

    def groups(self, households: int, columns: Mapping[str, Ids]) -> Ints | None:
        return next((step.groups(households, columns) for step in self.steps if step.kind == "sums"), None)

    @property
    def group_columns(self) -> tuple[str, ...]:
        return tuple(column for step in self.steps for column in step.group_columns)

    @property
    def min_group_size(self) -> int:
        return max(step.min_group_size for step in self.steps)

    def group_rule(self, groups: Iterable[Fleet]) -> dict[str, Any] | None:
        return next(filter(None, (step.group_rule(groups) for step in self.steps)), None)

    def guarantee(self, fleet: Fleet) -> dict[str, Any] | None:
        """That of the first step to have one, on the intervals that reach it. Later steps cannot weaken it."""
        for step in self.steps:
            if found := step.guarantee(fleet):
                return found
            blank = Readings(np.zeros((1, fleet.days, fleet.slots)), fleet.ids[:1], fleet.first_day)
            shape = len(fleet.ids), fleet.days, step.apply(blank, NoNoise(), np.zeros(1, int)).slots
            fleet = Readings(np.broadcast_to(np.float32(0), shape), fleet.ids, fleet.first_day)
        return None


def _through(steps: Sequence[Defense], readings: Readings, noise: NoiseSource, groups: Ints | None) -> Readings:
    for step in steps:
        readings = step.apply(readings, noise, groups)
        if step.kind == "sums":  # each row is now a group
            groups = np.arange(len(readings))
    return readings


class _Prepared:
    """A fleet whose homes pass through some steps as they are taken."""

    def __init__(self, fleet: Fleet, steps: Sequence[Defense], noise: NoiseSource) -> None:
        self.fleet, self.steps, self.noise = fleet, steps, noise
        self.ids, self.first_day, self.days = fleet.ids, fleet.first_day, fleet.days
        blank = Readings(np.zeros((1, fleet.days, fleet.slots)), fleet.ids[:1], fleet.first_day)
        self.slots = _through(steps, blank, NoNoise(), None).slots  # no step may see a home without its noise

    def take(self, rows: Ints) -> Readings:
        size = homes_per_block(self.fleet)  # the steps may shrink a block, so a large one is not held undefended
        parts = (self.fleet.take(rows[start : start + size]) for start in range(0, len(rows), size))
        return stacked(_through(self.steps, part, self.noise, None) for part in parts)
