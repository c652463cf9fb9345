from dataclasses import replace

import pytest

from attacks.synthnet import SynthNet
from audit.contracts import Defense
from tests.attacks.synthnet.test_attack import homes, iou, knowing

pytestmark = pytest.mark.gpu
DEVICE = "cuda"


class UpsideDown(Defense):
    """Hides nothing, but is unlike anything that the shipped weights have seen."""

    def apply(self, readings, noise, groups=None):
        return readings.with_kwh(-readings.kwh)


def test_graphed_training_adapts_to_a_defense():
    plain, upside_down, untrained = (replace(knowing(*homes()), device=DEVICE) for _ in range(3))
    jobs = [
        (SynthNet(steps=60), plain),
        (SynthNet(steps=60), replace(upside_down, defense=UpsideDown())),
        (SynthNet(steps=1), replace(untrained, defense=UpsideDown())),
    ]
    SynthNet.fit_many(jobs)
    unseen, truth = homes(seed=1)
    control, adapted, lost = (iou(attack.locate(known.defend(unseen), 48), truth) for attack, known in jobs)
    assert control > 0.7
    assert adapted > lost + 0.15
