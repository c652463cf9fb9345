"""The pool CNN, with the kernels and the grouped training that make it fast."""

from attacks.cnn.attack import PoolCnn

__all__ = ["PoolCnn"]
