"""The contract of an attack that asks whether a home is in a released sum."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from audit.contracts.component import Component
from audit.contracts.defense import Defense
from audit.data.readings import Fleet, Floats, Ints, Readings, load


@dataclass(frozen=True, eq=False)
class SumKnowledge:
    """Everything that the attacker may use. Both sides come in random order, under pseudonyms."""

    homes: Fleet  # true readings of the candidates, each of which is in one of the sums
    sums: Readings
    group_sizes: Ints  # homes in each sum
    defense: Defense
    rng: np.random.Generator

    @cached_property
    def candidates(self) -> Readings:
        """The `homes`, all in memory."""
        return load(self.homes)


class SumAttack(Component):
    """Scores every candidate against every sum. The harness chooses the pairs that count."""

    questions: ClassVar[tuple[str, ...]] = ("member",)
    kinds: ClassVar[tuple[str, ...]] = ("sums",)

    @property
    def assumes(self) -> str:
        return "the defense, and the true readings of the candidates"

    def scores(self, knowledge: SumKnowledge) -> Floats:
        """Candidate × sum, on one scale: the higher, the likelier that the home is in the sum."""
        raise NotImplementedError
