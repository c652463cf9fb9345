"""Muon: momentum whose updates to each matrix are made orthogonal. It learns in far fewer steps than Adam."""

from collections.abc import Iterable

import torch
from torch import Tensor

from attacks.engine.orthogonal import orthogonal

MOMENTUM = 0.9
DECAY = 0.05


class Muon:
    """Unlike PyTorch's, it takes convolutions, needs no bfloat16, and treats matrices of one height as a batch."""

    def __init__(self, parameters: Iterable[Tensor], rate: Tensor) -> None:
        self.rate, vectors = rate, []
        self.matrices: dict[int, list[Tensor]] = {}
        for each in parameters:
            if each.ndim > 1 and len(each) > 2:
                self.matrices.setdefault(len(_wide(each)), []).append(each)
            else:
                vectors.append(each)
        self.momenta = {
            height: rate.new_zeros(len(group), height, max(_wide(each).shape[1] for each in group))
            for height, group in self.matrices.items()
        }
        self.adam = torch.optim.Adam(vectors, rate, (MOMENTUM, 0.98), fused=True, capturable=rate.is_cuda)

    @torch.no_grad()
    def step(self) -> None:
        self.adam.step()
        for height, group in self.matrices.items():
            gradients = torch.zeros_like(self.momenta[height])
            for padded, weights in zip(gradients, group, strict=True):
                assert weights.grad is not None
                padded[:, : weights.numel() // height] = _wide(weights.grad)
            ahead = gradients.lerp(self.momenta[height].lerp_(gradients, 1 - MOMENTUM), MOMENTUM)
            for padded, weights in zip(orthogonal(ahead, 5), map(_wide, group), strict=True):
                width = weights.shape[1]  # scaled to the size of Adam's updates, so that one rate serves both
                update = padded[:, :width].add(weights, alpha=DECAY / (0.2 * width**0.5))
                weights.addcmul_(update, self.rate, value=-0.2 * width**0.5)


def _wide(weights: Tensor) -> Tensor:
    matrix = weights.flatten(1)
    return matrix.T if len(matrix) > matrix.shape[1] else matrix
