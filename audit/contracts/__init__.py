"""What an attack or a defense must provide, and what it is given."""

from audit.contracts.attack import Attack, Knowledge, State
from audit.contracts.component import Component
from audit.contracts.defense import Defense, NoiseSource, Silence
from audit.params import REQUIRED, param

__all__ = [
    "REQUIRED",
    "Attack",
    "Component",
    "Defense",
    "Knowledge",
    "NoiseSource",
    "Silence",
    "State",
    "param",
]
