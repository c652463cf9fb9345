"""What an attack or a defense must provide, and what it is given."""

from audit.contracts.attack import Attack, Knowledge, State
from audit.contracts.component import Component
from audit.contracts.defense import Defense, FleetDefense
from audit.contracts.identify import Identifier
from audit.contracts.member import SumAttack
from audit.contracts.model_member import ModelMemberAttack
from audit.contracts.noise import NoiseSource, NoNoise
from audit.contracts.presence import PresenceAttack
from audit.parameters import REQUIRED, param

__all__ = [
    "REQUIRED",
    "Attack",
    "Component",
    "Defense",
    "FleetDefense",
    "Identifier",
    "Knowledge",
    "ModelMemberAttack",
    "NoNoise",
    "NoiseSource",
    "PresenceAttack",
    "State",
    "SumAttack",
    "param",
]
