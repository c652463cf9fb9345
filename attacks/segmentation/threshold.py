"""The traditional method that the PUMPNET paper compares itself with."""

from typing import Self

from attacks.segmentation.locator import Locator
from audit.contracts import Knowledge
from audit.data.readings import Floats


class Threshold(Locator):
    """Says that the appliance runs whenever the load reaches one level, the best for the training homes."""

    name = "threshold"

    def fit(self, knowledge: Knowledge) -> Self:
        self.slots_ = knowledge.homes.slots
        self.tune(knowledge)
        return self

    def scores(self, kw: Floats) -> Floats:
        return kw
