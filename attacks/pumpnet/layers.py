"""The four layers of the U-shaped network in stock PyTorch. A GPU has faster ones of its own.

Maps are home × day × slot × channel, the order in which a CPU convolves narrow ones fastest.
Weights are output × tap × input, with one tap or the four of 2 × 2.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

EPS, MOMENTUM = 1e-5, 0.1


def channels_first(maps: Tensor) -> Tensor:
    """A view in the order that PyTorch's layers take."""
    return maps.permute(0, 3, 1, 2)


def channels_last(maps: Tensor) -> Tensor:
    """Undoes `channels_first`."""
    return maps.permute(0, 2, 3, 1)


def joined(inputs: Sequence[Tensor]) -> Tensor:
    """The maps' channels side by side."""
    return inputs[0] if len(inputs) == 1 else torch.cat(list(inputs), 3)


class Layers:
    """These work on any device and under `torch.func`, and the GPU's are tested against them."""

    def prepare(self, step: Callable[[], object]) -> None:
        """A chance to compile what this step of training needs."""

    def convolve(self, inputs: Sequence[Tensor], weight: Tensor, direction: int = 1) -> Tensor:
        """Of one or two maps side by side. Taps reach the next day and slot, or with `direction` -1, the last."""
        if weight.shape[1] == 1:
            return F.linear(joined(inputs), weight[:, 0])
        kernel = channels_first((weight if direction > 0 else weight.flip(1)).unflatten(1, (2, 2)))
        padded = F.pad(joined(inputs), (0, 0, 0, 1, 0, 1) if direction > 0 else (0, 0, 1, 0, 1, 0))
        return channels_last(F.conv2d(channels_first(padded), kernel))

    def activate(
        self, maps: Tensor, scale: Tensor, shift: Tensor, running: Sequence[Tensor], training: bool, add: Tensor | None
    ) -> Tensor:
        """Batch norm with a `running` mean and variance, then ReLU, then the sum with `add`."""
        normed = F.batch_norm(maps.flatten(0, 2), running[0], running[1], scale, shift, training, MOMENTUM, EPS)
        active = normed.relu_().view(maps.shape)
        return active if add is None else active + add

    def pool(self, maps: Tensor) -> Tensor:
        """The largest of each 2 × 2 square. An odd side is rounded up, so no reading is lost."""
        return channels_last(F.max_pool2d(channels_first(maps), 2, ceil_mode=True))

    def unfold(self, maps: Tensor, days: int, slots: int) -> Tensor:
        """Each cell's channels dealt out to a 2 × 2 square, and the result cropped to this size."""
        squares = maps.unflatten(3, (2, 2, -1)).transpose(2, 3)
        return squares.flatten(3, 4).flatten(1, 2)[:, :days, :slots]
