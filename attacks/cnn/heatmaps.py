"""Heatmaps on the device, each in several shifted views, with the patch moments that the first block needs."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional as F

from attacks.engine.gpu import runs_triton

MIN_SIDE = 93  # the least that leaves a pixel after four unpadded blocks


def onto_grid(kw: Tensor) -> Tensor:
    """Home × day × slot as home × time of day × day, coarse or short data repeated until it is large enough."""
    _, days, slots = kw.shape
    rows = kw.mT.repeat_interleave(-(-MIN_SIDE // slots), 1) if slots < MIN_SIDE else kw.mT
    grid = rows.repeat_interleave(-(-MIN_SIDE // days), 2) if days < MIN_SIDE else rows
    return grid.contiguous().to(torch.bfloat16 if runs_triton(kw.device) else torch.float32)


def joined(parts: Iterable[Tensor], count: int) -> Tensor:
    """Parts of `count` rows in all. Unlike `torch.cat`, it never holds them twice."""
    whole, start = torch.empty(0), 0
    for part in parts:
        if not start:
            whole = part.new_empty(count, *part.shape[1:])
        whole[start : start + len(part)] = part
        start += len(part)
    return whole


@dataclass(frozen=True, eq=False)
class Heatmaps:
    """The inputs of the pool CNN. A view is never stored: the kernels read it from its heatmap."""

    images: Tensor  # home × time of day × day
    views: int = 1  # view 0 is the heatmap itself, and the others are rolled along both axes

    @cached_property
    def shifts(self) -> Tensor:
        """Rows and columns by which each view is rolled, spread evenly by two irrational steps."""
        turns = torch.arange(self.views)[:, None] * torch.tensor([0.7548777, 0.5698403]) % 1
        return (turns * torch.tensor(self.images.shape[1:])).long().to(self.images.device)

    def picks(self, rows: Tensor, views: Tensor) -> Tensor:
        """What a kernel needs to find each view: its heatmap and the two shifts."""
        return torch.cat([rows[..., None], self.shifts[views]], -1)

    @cached_property
    def moments(self) -> Tensor:
        """Home × view × 26 × 26: mean products of the 25 pixels of a patch and a constant 1.

        On a torus every view has the same patches, so each only subtracts those that cross its own border.
        """
        _, height, width = self.images.shape
        device = self.images.device
        row, column = torch.arange(height, device=device)[:, None], torch.arange(width, device=device)
        tap = torch.arange(25, device=device)[:, None]
        border = torch.nonzero((row >= height - 4) | (column >= width - 4)) + self.shifts[:, None]
        crossing = (border[:, None, :, 0] + tap // 5) % height * width + (border[:, None, :, 1] + tap % 5) % width

        def of_some(images: Tensor) -> Tensor:
            torus = F.pad(images, (0, 4, 0, 4), "circular").unfold(1, height, 1).unfold(2, width, 1)
            every = _products(torus.reshape(len(images), 25, height, width).transpose(1, 2)).sum(1, keepdim=True)
            crossed = images.flatten(1).index_select(1, crossing.flatten()).unflatten(1, crossing.shape)
            return (every - _products(crossed)) / ((height - 4) * (width - 4))

        parts = self.images.split(max(1, (4_000_000 if self.images.is_cuda else 40_000) // (height * width)))
        return joined((of_some(each.float()) for each in parts), len(self.images))


def _products(patches: Tensor) -> Tensor:
    with_one = F.pad(patches, (0, 0, 0, 1), value=1)
    return with_one @ with_one.mT
