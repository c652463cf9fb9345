"""The contract of an attack that detects or locates, and what such an attacker knows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from audit.contracts.component import Component
from audit.contracts.defense import Defense
from audit.contracts.noise import NoiseSource
from audit.data.readings import Bools, Fleet, Floats, Ints, Readings, Truth
from audit.errors import AuditError

State = dict[str, NDArray[Any]]


def _unwatched(share_done: float) -> None:
    return None


@dataclass(frozen=True, eq=False)
class Knowledge:
    """Everything that an attacker may learn from. The homes to be scored are unnamed rows of `release`."""

    release: Readings  # all rows, shuffled; the same object for every fold
    rows: Ints  # the released row of each training home, shared by homes in one sum
    homes: Fleet  # the training homes, undefended
    truth: Truth  # of the training homes
    defense: Defense
    secret: str
    rng: np.random.Generator
    group_sizes: Ints | None = None  # homes in each released row, if these are sums
    device: str = "cpu"
    progress: Callable[[float], None] = _unwatched  # takes the share of this fit that is done

    fold_seed: int = 0  # the same for this fold under every defense, for training that their fits share

    def labelled(self) -> tuple[Ints, Bools]:
        """The released rows of the training homes with a known label, and those labels."""
        known = self.truth.known("detect")
        return self.rows[known], self.truth.labels[known] == 1

    def defend(self, readings: Readings, groups: Ints | None = None) -> Readings:
        """Pass any readings through the defense. If it sums, give `groups`, or each home is summed alone."""
        if groups is None and self.defense.kind == "sums":
            groups = np.arange(len(readings))
        return self.defense.apply(readings, NoiseSource(self.rng), groups)


class Attack(Component):
    """Learns from defended homes, then answers `detect`, `locate` or both for others.

    As in scikit-learn, `fit` forgets any earlier fit, and what it learns ends in an underscore.
    """

    questions: ClassVar[tuple[str, ...]] = ("detect",)
    kinds: ClassVar[tuple[str, ...]] = ("series", "sums", "model")  # of release, that it takes
    assumes: ClassVar[str] = "the defense, and the truth about other homes in the release"
    needs_truth: ClassVar[bool] = True  # whether training homes without truth are useless to it
    guesses: ClassVar[bool] = False  # a baseline that ignores the readings
    trains_together: ClassVar[bool] = False  # whether `fit_many` gains from every defense and secret at once on a GPU
    trains_privately: ClassVar[bool] = False  # whether it obeys a defense's training rule
    why_not_private: ClassVar[str] = "it cannot be trained under a privacy rule"

    def fit(self, knowledge: Knowledge) -> Self:
        return self

    def detect(self, release: Readings) -> Floats:
        """A score for each row: the higher, the likelier the secret."""
        raise NotImplementedError

    def locate(self, release: Readings, slots: int) -> Bools:
        """When the appliance runs, as row × day × slot with `slots` a day, whatever the release's interval."""
        raise NotImplementedError

    def confidence(self, readings: Readings, truth: Truth) -> Floats:
        """For each home, the log odds that the model gives to the truth. Membership attacks read this."""
        chance = np.clip(self.detect(readings), 1e-15, 1 - 1e-15)
        return np.where(truth.labels == 1, 1, -1) * (np.log(chance) - np.log1p(-chance))

    @property
    def threshold(self) -> float:
        """The score from which a home counts as flagged."""
        return 0.5

    def check(self, release: Readings, secret: str) -> None:
        """Shown a few rows before any training: raise `NotApplicable` to be skipped, or `AuditError` to stop."""

    def splits(self, folds: int) -> tuple[int, int]:
        """Into how many folds to cut the homes when the user asks for `folds`, and how many of them to score."""
        return folds, folds

    @property
    def training_key(self) -> str:
        """Attacks with one key share their seeds and reach `fit_many` together, so they can share a fit."""
        return self.spec

    @classmethod
    def fit_many(cls, jobs: Sequence[tuple["Attack", Knowledge]]) -> None:
        """Fit each attack on its knowledge. Override this where fitting together is faster."""
        for attack, knowledge in jobs:
            attack.fit(knowledge)
            knowledge.progress(1)

    def state(self) -> State:
        """What was learnt, as plain arrays, for a model file."""
        raise AuditError(f"{self.name} cannot be saved: it has no state() method.")

    def restore(self, state: State, device: str = "cpu") -> Self:
        """Take up the result of `state()`."""
        raise AuditError(f"{self.name} cannot be loaded: it has no restore() method.")
