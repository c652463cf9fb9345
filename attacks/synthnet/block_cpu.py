"""The network's blocks on one core, where PyTorch's convolutions are slow for so few channels.

A window is a series of cells, day after day. Both convolutions of a block run along that series: one with taps a
few cells apart, the other with taps whole days apart. A window goes through the whole block while it is in the cache.
"""

from typing import Any

import numpy as np
import torch
from numba import njit
from torch import Tensor

from attacks.engine.lanes import add_scaled, if_greater, item, load, sixteen, store
from audit.contracts.compiled import compiled

ROWS, LANES = 4, 24  # of the sums that stay in registers; a block's width must be a multiple of LANES


class FusedBlock(torch.autograd.Function):
    """`cells + second(relu(first(cells)))` for window × cell × channel, with the taps of each `spacings` apart."""

    @staticmethod
    def forward(ctx: Any, cells: Tensor, spacings: tuple[int, int], *layers: Tensor) -> Tensor:
        first, first_bias, second, second_bias = (each.detach().numpy() for each in layers)  # output × input × tap
        inputs = cells.detach().contiguous().numpy()
        hidden, out = np.empty_like(inputs), np.empty_like(inputs)
        _forward(inputs, first.T.copy(), first_bias, second.T.copy(), second_bias, *spacings, hidden, out)
        ctx.kept = inputs, hidden, first, second, spacings
        return torch.from_numpy(out)

    @staticmethod
    def backward(ctx: Any, grads: Tensor) -> tuple[Tensor | None, ...]:
        inputs, hidden, first, second, spacings = ctx.kept
        backwards = [each.transpose(2, 0, 1)[::-1].copy() for each in (first, second)]
        to_first, to_second = (np.zeros_like(each) for each in backwards)
        to_biases, to_cells = np.zeros((2, len(first)), np.float32), grads.numpy().copy()
        _backward(inputs, hidden, *backwards, *spacings, to_cells, to_first, to_second, to_biases)
        to_layers = (to_first.T, to_biases[0], to_second.T, to_biases[1])
        return torch.from_numpy(to_cells), None, *map(torch.from_numpy, to_layers)


@njit(inline="always")
def _load(array: Any, at: int) -> Any:
    """LANES values as two vectors, since LLVM keeps only a power of two of them in registers."""
    return load(array, at, 16), load(array, at + 16, 8)


@njit(inline="always")
def _add(total: Any, values: Any, scale: float) -> Any:
    return add_scaled(total[0], values[0], scale), add_scaled(total[1], values[1], scale)


@njit(inline="always")
def _store(array: Any, at: int, values: Any) -> None:
    store(array, at, values[0])
    store(array, at + 16, values[1])


@njit(inline="always")
def _add_product(
    out: Any, at: int, left: Any, left_at: int, strides: Any, right: Any, right_at: int, sizes: Any
) -> None:
    """Adds to ROWS × LANES values of `out`. `strides` lead through `left` by row, tap and term of the sum."""
    (row, tap_stride, term_stride), (width, taps, terms) = strides, sizes
    a, b = _load(out, at), _load(out, at + width)
    c, d = _load(out, at + 2 * width), _load(out, at + 3 * width)
    for tap in range(taps):
        for term in range(terms):
            values = _load(right, right_at + (tap * terms + term) * width)
            first = left_at + tap * tap_stride + term * term_stride
            a, b = _add(a, values, item(left, first)), _add(b, values, item(left, first + row))
            c, d = _add(c, values, item(left, first + 2 * row)), _add(d, values, item(left, first + 3 * row))
    _store(out, at, a)
    _store(out, at + width, b)
    _store(out, at + 2 * width, c)
    _store(out, at + 3 * width, d)


@compiled()
def _padded(values: Any, reach: int) -> Any:
    padded = np.zeros((len(values) + 2 * reach, values.shape[1]), np.float32)
    into, given = padded[reach:].ravel(), values.ravel()
    for at in range(given.size):
        into[at] = given[at]
    return padded


@compiled()
def _add_convolution(out: Any, values: Any, weights: Any, spacing: int) -> None:
    """For cell × channel values, and weights of tap × input × output."""
    taps, width, _ = weights.shape
    padded = _padded(values, taps // 2 * spacing)
    for cell in range(0, len(out), ROWS):
        for lane in range(0, width, LANES):
            at, strides = cell * width, (width, spacing * width, 1)
            _add_product(out, at + lane, padded, at, strides, weights, lane, (width, taps, width))


@compiled()
def _add_gradient(to_weights: Any, to_bias: Any, values: Any, grads: Any, spacing: int) -> None:
    """Of one convolution's weights and bias, given its input and the gradient of its output."""
    taps, width, _ = to_weights.shape
    padded = _padded(values, taps // 2 * spacing)
    for tap in range(taps):
        for channel in range(0, width, ROWS):
            for lane in range(0, width, LANES):
                at, first = (tap * width + channel) * width + lane, tap * spacing * width + channel
                _add_product(to_weights, at, padded, first, (1, 0, width), grads, lane, (width, 1, len(grads)))
    for cell in range(len(grads)):
        for channel in range(width):
            to_bias[channel] += grads[cell, channel]


@compiled()
def _zero_where_off(values: Any, hidden: Any) -> None:
    """ReLU, or its gradient."""
    for at in range(0, values.size, 16):
        store(values, at, if_greater(load(hidden, at, 16), sixteen(0), load(values, at, 16), sixteen(0)))


@compiled()
def _forward(
    cells: Any, first: Any, first_bias: Any, second: Any, second_bias: Any, near: int, far: int, hidden: Any, out: Any
) -> None:
    windows, length, width = cells.shape
    for window in range(windows):
        own_cells, own_hidden, own_out = cells[window], hidden[window], out[window]
        for cell in range(length):
            for lane in range(0, width, LANES):
                at = cell * width + lane
                _store(own_hidden, at, _load(first_bias, lane))
                _store(own_out, at, _add(_load(second_bias, lane), _load(own_cells, at), 1))
        _add_convolution(own_hidden, own_cells, first, near)
        _zero_where_off(own_hidden, own_hidden)
        _add_convolution(own_out, own_hidden, second, far)


@compiled()
def _backward(
    cells: Any, hidden: Any, first: Any, second: Any, near: int, far: int,
    to_cells: Any, to_first: Any, to_second: Any, to_biases: Any,
) -> None:  # fmt: skip
    """`to_cells` comes as the output's gradient. The weights come with taps reversed, inputs and outputs swapped."""
    for window in range(len(cells)):
        grads, to_hidden = to_cells[window], np.zeros_like(hidden[window])
        _add_gradient(to_second, to_biases[1], hidden[window], grads, far)
        _add_convolution(to_hidden, grads, second, far)
        _zero_where_off(to_hidden, hidden[window])
        _add_gradient(to_first, to_biases[0], cells[window], to_hidden, near)
        _add_convolution(grads, to_hidden, first, near)
