"""PUMPNET's network: nine blocks of 2 × 2 convolutions in a U, with deconvolutions and cropped skips."""

from collections.abc import Sequence
from copy import deepcopy
from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from attacks.engine.gpu import runs_triton
from attacks.pumpnet.layers import EPS, Layers, channels_first, channels_last
from attacks.segmentation.segmenter import Segmenter
from attacks.segmentation.views import VIEWS, compressed, views_of

BLOCKS = ("plain", "residual", "dense", "residual-dense")
LEVELS = 5


@cache
def fastest_layers(device_type: str) -> Layers:
    """Our own kernels where they can run, and stock PyTorch elsewhere."""
    if not runs_triton(torch.device(device_type)):
        return Layers()
    from attacks.pumpnet.layers_gpu import GpuLayers

    return GpuLayers()


def _weight(inputs: int, outputs: int, taps: int = 1) -> nn.Parameter:
    return nn.Parameter(torch.empty(outputs, taps, inputs))


class Unit(nn.Module):
    """A 2 × 2 convolution, a norm and ReLU."""

    running_mean: Tensor
    running_variance: Tensor

    def __init__(self, inputs: int, outputs: int, direction: int, norm: str) -> None:
        super().__init__()
        self.weight, self.direction, self.norm = _weight(inputs, outputs, taps=4), direction, norm
        self.scale, self.shift = nn.Parameter(torch.ones(outputs)), nn.Parameter(torch.zeros(outputs))
        if norm == "batch":
            self.register_buffer("running_mean", torch.zeros(outputs))
            self.register_buffer("running_variance", torch.ones(outputs))

    def forward(self, layers: Layers, inputs: Sequence[Tensor], add: Tensor | None = None) -> Tensor:
        maps = layers.convolve(inputs, self.weight, self.direction)
        if self.norm == "batch":
            running = self.running_mean, self.running_variance
            return layers.activate(maps, self.scale, self.shift, running, self.training, add)
        active = channels_last(F.group_norm(channels_first(maps).contiguous(), 1, self.scale, self.shift, EPS)).relu()
        return active if add is None else active + add


class Block(nn.Module):
    """A 1 × 1 transition to the block's width, then two units wired in one of the paper's four ways."""

    def __init__(self, inputs: int, width: int, kind: str, norm: str) -> None:
        super().__init__()
        self.kind, self.outputs = kind, 3 * width if kind == "dense" else width
        self.enter = _weight(inputs, width)
        # A 2 × 2 kernel has no centre, so one unit looks ahead and the other looks back.
        self.first = Unit(width, width, 1, norm)
        self.second = Unit(2 * width if "dense" in kind else width, width, -1, norm)

    def forward(self, layers: Layers, inputs: Sequence[Tensor]) -> Tensor:
        entered = layers.convolve(inputs, self.enter)
        first = self.first(layers, [entered])
        seen = [first, entered] if "dense" in self.kind else [first]
        second = self.second(layers, seen, entered if "residual" in self.kind else None)
        return torch.cat([entered, first, second], 3) if self.kind == "dense" else second


class UNet(Segmenter):
    """`fold` neighbouring slots share a cell, as its channels, so that finer readings cost no more to learn from."""

    def __init__(self, widths: Sequence[int], block: str, norm: str, fold: int, views: bool) -> None:
        super().__init__()
        self.norm, self.fold, self.views = norm, fold, views
        self.down, self.deconvolutions, self.up = nn.ModuleList(), nn.ParameterList(), nn.ModuleList()
        channels, skips = fold * (VIEWS if views else 1), []
        for level in range(LEVELS):
            self.down.append(made := Block(channels, widths[level], block, norm))
            skips.append(channels := made.outputs)
        for level in reversed(range(LEVELS - 1)):
            self.deconvolutions.append(_weight(channels, 4 * widths[level]))
            self.up.append(made := Block(widths[level] + skips[level], widths[level], block, norm))
            channels = made.outputs
        self.head, self.bias = _weight(channels, fold), nn.Parameter(torch.zeros(fold))

    def prepare(self, kw: Tensor, answers: Tensor) -> None:
        fastest_layers(kw.device.type).prepare(lambda: deepcopy(self).loss(kw, answers).backward())

    def forward(self, kw: Tensor) -> Tensor:
        # Group norm is for gradients home by home, which take stock operations.
        layers = fastest_layers(kw.device.type) if self.norm == "batch" else Layers()
        shown = views_of(kw) if self.views else compressed(kw)[..., None]
        skips = [self.down[0](layers, [shown.unflatten(2, (-1, self.fold)).flatten(3)])]
        for block in list(self.down)[1:]:
            skips.append(block(layers, [layers.pool(skips[-1])]))
        maps = skips.pop()
        for weight, block, skip in zip(self.deconvolutions, self.up, reversed(skips), strict=True):
            maps = block(layers, [layers.unfold(layers.convolve([maps], weight), *skip.shape[1:3]), skip])
        return (layers.convolve([maps], self.head) + self.bias).flatten(2)
