"""PUMPNET, with its GPU kernels and its private training."""

from attacks.pumpnet.attack import PumpNet

__all__ = ["PumpNet"]
