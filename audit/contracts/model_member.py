"""The contract of an attack on a published model: which homes was it trained on?"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from audit.contracts.attack import Attack
from audit.contracts.component import Component
from audit.data.readings import Bools, Floats
from audit.parameters import param


@dataclass(frozen=True, eq=False)
class ModelKnowledge:
    """The attacker holds every candidate home with its truth, but not which of them the model has seen."""

    model: Attack
    confidence: Callable[[Attack], Floats]  # a model's log odds of each candidate's truth
    train_more: Callable[[Bools], list[Attack]]  # for model × candidate memberships, models trained the same way
    rng: np.random.Generator


class ModelMemberAttack(Component):
    """Tells a model's training homes from the other candidates."""

    questions: ClassVar[tuple[str, ...]] = ("member",)
    kinds: ClassVar[tuple[str, ...]] = ("model",)
    assumes: ClassVar[str] = "the model, how it was trained, and every candidate's readings and truth"
    training_key: ClassVar[str] = "model"  # all of them attack the same trained model

    target: str | None = param(None, "The attacked model, as it is typed. Default: each that trains privately.")

    def member(self, knowledge: ModelKnowledge) -> Floats:
        """A score for each candidate: the higher, the likelier that it was trained on."""
        raise NotImplementedError
