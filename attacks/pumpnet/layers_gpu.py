"""The layers as Triton kernels with their gradients. Neither cuDNN nor the compiler of PyTorch has to start."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from triton import cdiv

from attacks.pumpnet import kernels
from attacks.pumpnet.launching import compile_together, launch
from attacks.pumpnet.layers import EPS, MOMENTUM, Layers

DTYPE = torch.bfloat16
_PROGRAMS = 256  # among which a sum over all cells is shared: enough large tiles to fill a large GPU
_CELLS, _CHANNELS = 64, 32  # the tile of the kernels that only move data


class GpuLayers(Layers):
    """The same layers in bfloat16, with Triton kernels."""

    def prepare(self, step: Callable[[], object]) -> None:
        compile_together(step)

    def convolve(self, inputs: Sequence[Tensor], weight: Tensor, direction: int = 1) -> Tensor:
        return _Convolve.apply(weight, direction, *(each.to(DTYPE).contiguous() for each in inputs))

    def activate(
        self, maps: Tensor, scale: Tensor, shift: Tensor, running: Sequence[Tensor], training: bool, add: Tensor | None
    ) -> Tensor:
        mean, variance = running
        if training:
            mean, square = _channel_sums(maps, None, [None] * 4)
            variance = square.addcmul_(mean, mean, value=-1)
            running[0].lerp_(mean, MOMENTUM)
            running[1].lerp_(variance, MOMENTUM)
        return _Activate.apply(maps, add, mean, variance, scale, shift)

    def pool(self, maps: Tensor) -> Tensor:
        return _Pool.apply(maps)

    def unfold(self, maps: Tensor, days: int, slots: int) -> Tensor:
        return _Unfold.apply(maps, days, slots)


def _cells(maps: Tensor) -> int:
    return maps.shape[:3].numel()


def _launch(kernel: Any, rows: int, channels: int, *arguments: object) -> None:
    launch(kernel, (cdiv(rows, _CELLS), cdiv(channels, _CHANNELS)), *arguments, CELLS=_CELLS, CHANNELS=_CHANNELS)


def _convolve_tiles(inputs: int, outputs: int) -> dict[str, int]:
    return {"CELLS": 128, "OUTPUTS": 64 if outputs > 32 else 32, "INPUTS": 64 if inputs > 32 else 32}


def _gradient_tiles(inputs: int, outputs: int) -> dict[str, int]:
    if outputs <= 32:
        return {"CELLS": 64, "OUTPUTS": 32, "INPUTS": 32, "num_warps": 2}
    return {"CELLS": 64, "OUTPUTS": 128 if outputs > 64 else 64, "INPUTS": 64 if inputs > 32 else 32, "num_warps": 4}


def _convolve(inputs: Sequence[Tensor], weight: Tensor, direction: int) -> Tensor:
    (outputs, taps, width), (homes, days, slots, channels) = weight.shape, inputs[0].shape
    out, tiles = inputs[0].new_empty(homes, days, slots, outputs), _convolve_tiles(channels, outputs)
    grid = cdiv(_cells(out), tiles["CELLS"]), cdiv(outputs, tiles["OUTPUTS"])
    launch(
        kernels.convolve, grid, inputs[0], inputs[-1], weight, out, channels, width - channels, outputs,
        _cells(out), days, slots, taps, direction, **tiles,
    )  # fmt: skip
    return out


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weight: Tensor, direction: int, *inputs: Tensor) -> Tensor:
        ctx.save_for_backward(weight, *inputs)
        ctx.direction = direction
        return _convolve(inputs, weight.to(DTYPE), direction)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (weight, *inputs), grad = ctx.saved_tensors, grad.contiguous()
        (outputs, taps, width), (_, days, slots, channels) = weight.shape, inputs[0].shape
        tiles, widths = _gradient_tiles(channels, outputs), [each.shape[3] for each in inputs]
        columns = cdiv(outputs, tiles["OUTPUTS"])
        count = cdiv(_PROGRAMS * (4 if outputs <= 32 else 1), taps * cdiv(channels, tiles["INPUTS"]) * columns)
        shares = weight.new_empty(min(count, cdiv(_cells(grad), 8 * tiles["CELLS"])), *weight.shape)
        for maps, own in zip(inputs, shares.split(widths, 3), strict=True):
            grid = taps * cdiv(maps.shape[3], tiles["INPUTS"]), columns, len(shares)
            sizes = maps.shape[3], width, outputs, _cells(grad), days, slots, taps
            launch(kernels.weight_gradient, grid, maps, grad, own, *sizes, ctx.direction, **tiles)
        # An input's gradient is the convolution the other way, with inputs and outputs swapped.
        swapped = grad.new_empty(width, taps, outputs).copy_(weight.transpose(0, 2)).split(widths)
        wanted = zip(swapped, ctx.needs_input_grad[2:], strict=True)
        return (
            shares.sum(0),
            None,
            *(_convolve([grad], each, -ctx.direction) if used else None for each, used in wanted),
        )


def _channel_sums(maps: Tensor, grad: Tensor | None, norm: Sequence[Tensor | None]) -> Tensor:
    channels, columns = maps.shape[3], cdiv(maps.shape[3], _CHANNELS)
    count = min(cdiv(2 * _PROGRAMS, columns), cdiv(_cells(maps), 4 * _CELLS))
    shares = maps.new_empty(count, 2, channels, dtype=torch.float32)
    sizes = channels, _cells(maps), EPS, _CELLS, _CHANNELS
    launch(kernels.channel_sums, (columns, count), maps, grad, *norm, shares, *sizes)
    return shares.sum(0)


class _Activate(torch.autograd.Function):
    """The gradient is that of training, where the mean and the variance are those of `maps`."""

    @staticmethod
    def forward(ctx: Any, maps: Tensor, add: Tensor | None, *norm: Tensor) -> Tensor:
        ctx.save_for_backward(maps, *norm)
        out, cells, channels = torch.empty_like(maps), _cells(maps), maps.shape[3]
        _launch(kernels.activate, cells, channels, maps, add, *norm, out, channels, cells, EPS)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (maps, *norm), grad = ctx.saved_tensors, grad.contiguous()
        sums, out, cells, channels = (
            _channel_sums(maps, grad, norm),
            torch.empty_like(maps),
            _cells(maps),
            maps.shape[3],
        )
        _launch(kernels.activate_gradient, cells, channels, maps, grad, *norm, sums, out, channels, cells, EPS)
        return out, grad if ctx.needs_input_grad[1] else None, None, None, sums[1], sums[0]


class _Pool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, maps: Tensor) -> Tensor:
        ctx.save_for_backward(maps)
        homes, days, slots, channels = maps.shape
        out = maps.new_empty(homes, cdiv(days, 2), cdiv(slots, 2), channels)
        _launch(kernels.pool, _cells(out), channels, maps, None, out, channels, _cells(out), days, slots)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        (maps,), squares = ctx.saved_tensors, _cells(grad)
        out, (_, days, slots, channels) = torch.empty_like(maps), maps.shape
        _launch(kernels.pool, squares, channels, maps, grad.contiguous(), out, channels, squares, days, slots)
        return out


class _Unfold(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, folded: Tensor, days: int, slots: int) -> Tensor:
        ctx.shape = folded.shape
        maps = folded.new_empty(len(folded), days, slots, folded.shape[3] // 4)
        _unfold(folded, maps, back=False)
        return maps

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        folded = grad.new_empty(ctx.shape)
        _unfold(folded, grad.contiguous(), back=True)
        return folded, None, None


def _unfold(folded: Tensor, maps: Tensor, back: bool) -> None:
    squares, (_, days, slots, channels) = _cells(folded), maps.shape
    _launch(kernels.unfold, 4 * squares, channels, folded, maps, channels, squares, days, slots, back)
