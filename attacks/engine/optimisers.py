"""Optimisers that a CUDA graph can replay. The classes of `torch.optim` take seconds to import."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from audit.data.readings import Floats

WARM_UP_SHARE = 0.05
ORTHOGONAL_STEPS = 4


def falling_rates(highest: float, steps: int) -> Floats:
    """A short warm-up, then straight down to 0."""
    step = np.arange(steps)
    return highest * np.minimum((step + 1) / (WARM_UP_SHARE * steps), 1 - step / steps)


class Optimiser(Protocol):
    """Moves its weights in place, given their gradients in the same order."""

    weights: list[Tensor]

    def step(self, grads: Sequence[Tensor], rate: Tensor) -> None: ...


class Adam:
    """PyTorch's fused Adam, with the learning rate as a tensor."""

    def __init__(self, weights: Sequence[Tensor], betas: tuple[float, float] = (0.9, 0.999), eps: float = 1e-8) -> None:
        self.weights, self.betas, self.eps = list(weights), betas, eps
        self.means, self.squares = ([torch.zeros_like(each) for each in weights] for _ in range(2))
        self.counts = [each.new_zeros(()) for each in weights]

    @torch.no_grad()
    def step(self, grads: Sequence[Tensor], rate: Tensor) -> None:
        ordered = [each.contiguous() for each in grads]  # the fused kernel reads them in the order of memory
        adam(
            self.weights, ordered, self.means, self.squares, [], self.counts, fused=True, lr=rate,
            beta1=self.betas[0], beta2=self.betas[1], eps=self.eps, weight_decay=0, amsgrad=False, maximize=False,
        )  # fmt: skip


class Muon:
    """Keller Jordan's optimiser: each matrix moves along its momentum made orthogonal. Adam takes the rest.

    Unlike PyTorch's, it takes convolutions and needs no bfloat16. `gain` sizes a move by the matrix's longer side.
    """

    MOMENTUM = 0.9

    def __init__(self, weights: Sequence[Tensor], gain: Callable[[int], float], decay: float) -> None:
        self.gain, self.decay = gain, decay
        alike: dict[object, list[Tensor]] = {}  # matrices of one shape are worked on together
        for each in weights:
            alike.setdefault(each.shape if each.ndim > 1 and len(each) > 4 else None, []).append(each)
        self.adam, self.groups = Adam(alike.pop(None)), list(alike.values())
        self.weights = [*(each for group in self.groups for each in group), *self.adam.weights]
        self.momenta = [group[0].new_zeros(len(group), *group[0].flatten(1).shape) for group in self.groups]

    @torch.no_grad()
    def step(self, grads: Sequence[Tensor], rate: Tensor) -> None:
        remaining = iter(grads)
        for group, momentum in zip(self.groups, self.momenta, strict=True):
            grad = torch.stack([next(remaining) for _ in group]).flatten(2)
            momentum.lerp_(grad, 1 - self.MOMENTUM)
            gain = self.gain(max(grad.shape[1:]))
            moves = orthogonal(grad.lerp_(momentum, self.MOMENTUM)) * (-gain * rate)
            torch._foreach_mul_(group, 1 - self.decay * rate)
            torch._foreach_add_(group, moves.reshape(len(group), *group[0].shape).contiguous().unbind())
        self.adam.step(list(remaining), rate)


def orthogonal(matrices: Tensor) -> Tensor:
    """Brings a batch's singular values near 1, by the Newton–Schulz iteration of `torch.optim.Muon`."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonal(matrices.mT).mT
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(ORTHOGONAL_STEPS):
        gram = matrices @ matrices.mT
        matrices = matrices.baddbmm(gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), matrices, beta=3.4445)
    return matrices
