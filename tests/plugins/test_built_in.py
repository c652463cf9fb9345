"""Everything built in keeps the contracts that plug-ins are held to."""

import pytest

import attacks
import defenses
from audit import check_attack, check_defense
from audit.plugins import registry

EFFORT = ("epochs", "steps", "shadows")
REQUIRED = {"dp-sgd": "dp-sgd:epsilon=1"}
DEFENSES = [*(REQUIRED.get(name, name) for name in defenses.REGISTRY), "battery:method=nill", "aggregate+dp"]


def cheap(name):
    cls = registry.find("attack", name)
    least = {key: each.low or 1 for key, each in cls.params.items() if key in EFFORT}
    return cls(**least | ({"target": "cnn:epochs=1"} if "target" in cls.params else {}))


@pytest.mark.parametrize("name", attacks.REGISTRY)
def test_attack(name):
    check_attack(cheap(name), households=12)


@pytest.mark.parametrize("spec", DEFENSES)
def test_defense(spec):
    check_defense(spec)
