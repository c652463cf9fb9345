"""The 2 × 2 convolution as plain matrix products, which run near a CPU's peak where its convolutions do not."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from attacks.segmentation.layers import Layers, joined

_CACHED_VALUES = 1_000_000  # homes are taken a few at a time, so that their four taps stay in the cache


class CpuLayers(Layers):
    def convolve(self, inputs: Sequence[Tensor], weight: Tensor, direction: int = 1) -> Tensor:
        if weight.shape[1] == 1:
            return super().convolve(inputs, weight)
        return _Convolve.apply(joined(inputs).contiguous(), weight, direction)


class _Convolve(torch.autograd.Function):
    """All four taps come from one product at each cell, and are then shifted into place. No input is padded."""

    @staticmethod
    def forward(ctx: Any, maps: Tensor, weight: Tensor, direction: int) -> Tensor:
        by_tap = weight.transpose(0, 1).flatten(0, 1)
        ctx.save_for_backward(maps, by_tap)
        ctx.direction = direction
        out = maps.new_empty(*maps.shape[:3], len(weight))
        near, far = (slice(-1), slice(1, None))[::direction]
        for part, total in _in_parts(maps, out):
            here, beside, below, diagonal = F.linear(part, by_tap).chunk(4, 3)
            total.copy_(here)
            total[:, :, near].add_(beside[:, :, far])
            total[:, near].add_(below[:, far])
            total[:, near, near].add_(diagonal[:, far, far])
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        maps, by_tap = ctx.saved_tensors
        outputs, forwards = grad.shape[3], ctx.direction > 0
        if forwards:  # the gradient then comes from the cells before, so a square holds the taps in reverse
            by_tap = by_tap.unflatten(0, (4, outputs)).flip(0).flatten(0, 1)
        maps_grad, weight_grad = torch.empty_like(maps), torch.zeros_like(by_tap)
        for part, part_grad, out_grad in _in_parts(maps, maps_grad, grad):
            padded = F.pad(out_grad, (0, 0, 1, 0, 1, 0) if forwards else (0, 0, 0, 1, 0, 1)).contiguous()
            home, day, slot, _ = padded.stride()
            squares = padded.as_strided((*part.shape[:3], 2, 2 * outputs), (home, day, slot, day, 1))
            squares = squares.reshape(-1, 4 * outputs)
            torch.mm(squares, by_tap, out=part_grad.flatten(0, 2))
            weight_grad.addmm_(squares.T, part.flatten(0, 2))
        weight_grad = weight_grad.unflatten(0, (4, outputs))
        return maps_grad, (weight_grad.flip(0) if forwards else weight_grad).transpose(0, 1), None


def _in_parts(*maps: Tensor) -> Any:
    homes = max(1, _CACHED_VALUES // (4 * maps[-1][0].numel()))
    return zip(*(each.split(homes) for each in maps), strict=True)
