"""A network that needs no labels, because it trains on appliances that it plants itself."""

from attacks.synthnet.attack import SynthNet

__all__ = ["SynthNet"]
