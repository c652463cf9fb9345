"""The contract of a defense."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from audit.contracts.component import Component
from audit.contracts.training import TrainingRule
from audit.readings import Fleet, Floats, Ids, Ints, Readings


class NoiseSource:
    """Where a defense gets its randomness: seeded in an audit, from the system in a real release."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng

    def gaussian(self, kwh: Floats, sd_kwh: float) -> Floats:
        """The values with independent Gaussian noise added."""
        noisy = self.rng.standard_normal(kwh.shape, np.float32)
        noisy *= sd_kwh
        noisy += kwh
        return noisy

    def laplace(self, kwh: Floats, scale_kwh: float) -> Floats:
        """The values with independent Laplace noise added."""
        noisy = self.rng.standard_exponential(kwh.shape, np.float32)
        noisy -= self.rng.standard_exponential(kwh.shape, np.float32)
        noisy *= scale_kwh
        noisy += kwh
        return noisy


class Silence(NoiseSource):
    """Adds no noise, which leaves a defense's deterministic steps."""

    def __init__(self) -> None:
        super().__init__(np.random.default_rng(0))

    def gaussian(self, kwh: Floats, sd_kwh: float) -> Floats:
        return kwh

    def laplace(self, kwh: Floats, scale_kwh: float) -> Floats:
        return kwh


class Defense(Component):
    """Turns readings into a release, or supplies a rule for training a model."""

    def apply(self, readings: Readings, noise: NoiseSource, groups: Ints | None = None) -> Readings:
        """Release one block of homes, leaving the input untouched.

        `groups` numbers each home's group from 0, and a block always holds whole groups. The result has a
        row for each home, or for each group if this defense sums. Raise `AuditError` if the readings do not fit.
        """
        raise NotImplementedError

    def groups(self, households: int, columns: Mapping[str, Ids]) -> Ints | None:
        """Each home's group, or None if nothing is summed. The homes come in random order, without readings."""
        return None

    @property
    def group_columns(self) -> tuple[str, ...]:
        """The columns of the labels file that `groups` needs."""
        return ()

    @property
    def training_rule(self) -> TrainingRule | None:
        """Set by a defense that releases a model instead of readings."""
        return None

    def guarantee(self, fleet: Fleet) -> dict[str, Any] | None:
        """`epsilon`, `delta`, `unit` and `household_epsilon` for a release of this fleet, where they exist."""
        return None

    def placed_after(self, earlier: Sequence["Defense"]) -> list["Defense"]:
        """The steps to run when this one follows others in a chain. May insert steps, or refuse."""
        return [*earlier, self]
