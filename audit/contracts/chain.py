"""Defenses applied one after another, as in `aggregate+noise`."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from audit.contracts.defense import Defense, NoiseSource
from audit.errors import AuditError
from audit.readings import Fleet, Ids, Ints, Readings


class Chain(Defense):
    """Several defenses in a row."""

    def __init__(self, links: Sequence[Defense]) -> None:
        super().__init__()
        self.links = list(links)
        if any(link.training_rule for link in links):
            raise AuditError(f"{self.spec}: a defense that releases a model cannot be part of a chain.")
        self.steps: list[Defense] = []
        for link in links:
            self.steps = link.placed_after(self.steps)

    @property
    def spec(self) -> str:
        return "+".join(link.spec for link in self.links)

    def clone(self) -> Self:
        return type(self)(self.links)

    def at_effort(self, effort: str) -> Self:
        return type(self)([link.at_effort(effort) for link in self.links])

    def apply(self, readings: Readings, noise: NoiseSource, groups: Ints | None = None) -> Readings:
        for step in self.steps:
            readings = step.apply(readings, noise, groups)
        return readings

    def groups(self, households: int, columns: Mapping[str, Ids]) -> Ints | None:
        found = [each for step in self.steps if (each := step.groups(households, columns)) is not None]
        if len(found) > 1:
            raise AuditError(f"{self.spec}: a chain can sum only once.")
        return found[0] if found else None

    @property
    def group_columns(self) -> tuple[str, ...]:
        return tuple(column for step in self.steps for column in step.group_columns)

    def guarantee(self, fleet: Fleet) -> dict[str, Any] | None:
        return next(filter(None, (step.guarantee(fleet) for step in self.steps)), None)
