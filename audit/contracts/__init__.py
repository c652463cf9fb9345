"""What an attack or a defense must provide, and what it is given."""

from audit.contracts.attack import Attack, Knowledge, State
from audit.contracts.component import Component
from audit.contracts.defense import Defense, NoiseSource, NoNoise
from audit.parameters import REQUIRED, param

__all__ = [
    "REQUIRED",
    "Attack",
    "Component",
    "Defense",
    "Knowledge",
    "NoNoise",
    "NoiseSource",
    "State",
    "param",
]
