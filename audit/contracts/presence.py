"""The contract of an attack that asks which homes a release was made from, with no map from rows to homes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from audit.contracts.component import Component
from audit.contracts.defense import Defense
from audit.data.readings import Fleet, Floats, Ints, Readings


@dataclass(frozen=True, eq=False)
class ReleaseKnowledge:
    """Everything that the attacker may use before it sees a release."""

    candidates: Fleet  # true readings of members and of others, under pseudonyms, in an order that tells nothing
    members: int  # how many of them a release is made from
    defense: Defense | None  # None for a file that another tool made
    release_of: Callable[[Ints], Readings] | None  # the defense's release of these candidates, with fresh noise
    rng: np.random.Generator
    device: str = "cpu"


class PresenceAttack(Component):
    """Tells the homes that a release was made from, whatever its rows, days and interval are."""

    questions: ClassVar[tuple[str, ...]] = ("member",)
    kinds: ClassVar[tuple[str, ...]] = ("series", "detached")
    assumes: ClassVar[str] = "the defense, and the true readings of every candidate"

    def fit(self, knowledge: ReleaseKnowledge) -> Self:
        """Prepare once, for several releases of different members."""
        raise NotImplementedError

    def scores(self, release: Readings, targets: Ints) -> Floats:
        """For these candidates: the higher, the likelier a member. Each release is attacked alone, on one scale."""
        raise NotImplementedError
