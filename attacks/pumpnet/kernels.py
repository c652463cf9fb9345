"""Triton kernels for the U-shaped network. A map is a matrix of cells × channels in bfloat16; sums are float32.

Sizes are run-time arguments, so one compiled kernel serves every level. None uses atomics, so training repeats.
"""

import triton
import triton.language as tl
from triton.language import constexpr, tensor


@triton.jit
def _tile(base: tensor, row: tensor, row_ok: tensor, column: tensor, columns: tensor) -> tuple:
    """The addresses of some rows and columns of a matrix, and which of them exist."""
    return base + row.to(tl.int64)[:, None] * columns + column[None, :], row_ok[:, None] & (column < columns)[None, :]


@triton.jit
def _load(base: tensor, row: tensor, row_ok: tensor, column: tensor, columns: tensor) -> tensor:
    at, ok = _tile(base, row, row_ok, column, columns)
    return tl.load(at, ok, other=0.0)


@triton.jit
def _store(base: tensor, row: tensor, row_ok: tensor, column: tensor, columns: tensor, values: tensor) -> None:
    at, ok = _tile(base, row, row_ok, column, columns)
    tl.store(at, values.to(base.dtype.element_ty), ok)


@triton.jit
def _block(axis: constexpr, SIZE: constexpr) -> tensor:
    return tl.program_id(axis) * SIZE + tl.arange(0, SIZE)


@triton.jit
def _tapped(cell: tensor, tap: tensor, cells: tensor, days: tensor, slots: tensor, direction: tensor) -> tuple:
    """The cell that this tap reads, and whether that lies within the same home's map."""
    down, along = tap // 2 * direction, tap % 2 * direction
    day, slot = cell // slots % days + down, cell % slots + along
    return cell + down * slots + along, (cell < cells) & (day >= 0) & (day < days) & (slot >= 0) & (slot < slots)


@triton.jit(do_not_specialize=["cells", "days", "slots", "taps", "direction"])
def convolve(
    first: tensor, second: tensor, weight: tensor, out: tensor, first_inputs: tensor, second_inputs: tensor,
    outputs: tensor, cells: tensor, days: tensor, slots: tensor, taps: tensor, direction: tensor, CELLS: constexpr,
    OUTPUTS: constexpr, INPUTS: constexpr,
) -> None:  # fmt: skip
    """Reads both inputs where they lie, so nothing is padded or joined."""
    cell, output = _block(0, CELLS), _block(1, OUTPUTS)
    total = tl.zeros((CELLS, OUTPUTS), tl.float32)
    inputs = first_inputs + second_inputs
    first_steps = tl.cdiv(first_inputs, INPUTS)
    steps = first_steps + tl.cdiv(second_inputs, INPUTS)
    for step in range(taps * steps):
        tap, is_first = step // steps, step % steps < first_steps
        maps, channels = tl.where(is_first, first, second), tl.where(is_first, first_inputs, second_inputs)
        channel = (step % steps - tl.where(is_first, 0, first_steps)) * INPUTS + tl.arange(0, INPUTS)
        source, inside = _tapped(cell, tap, cells, days, slots, direction)
        filters = weight + (output[None, :] * taps + tap) * inputs + tl.where(is_first, 0, first_inputs)
        used = (channel < channels)[:, None] & (output < outputs)[None, :]
        values = _load(maps, source, inside, channel, channels)
        total = tl.dot(values, tl.load(filters + channel[:, None], used, other=0.0), total)
    _store(out, cell, cell < cells, output, outputs, total)


@triton.jit(do_not_specialize=["cells", "days", "slots", "taps", "direction"])
def weight_gradient(
    maps: tensor, grad: tensor, shares: tensor, channels: tensor, inputs: tensor, outputs: tensor, cells: tensor,
    days: tensor, slots: tensor, taps: tensor, direction: tensor, CELLS: constexpr, OUTPUTS: constexpr,
    INPUTS: constexpr,
) -> None:  # fmt: skip
    """One tap's gradient over one share of the cells, into `shares`: share × output × tap × input."""
    tap, channel = tl.program_id(0) % taps, tl.program_id(0) // taps * INPUTS + tl.arange(0, INPUTS)
    output, share = _block(1, OUTPUTS), tl.program_id(2)
    total = tl.zeros((OUTPUTS, INPUTS), tl.float32)
    for start in range(share * CELLS, cells, tl.num_programs(2) * CELLS):
        cell = start + tl.arange(0, CELLS)
        source, inside = _tapped(cell, tap, cells, days, slots, direction)
        grads = _load(grad, cell, cell < cells, output, outputs)
        total = tl.dot(tl.trans(grads), _load(maps, source, inside, channel, channels), total)
    at = shares + ((share * outputs + output[:, None]) * taps + tap) * inputs + channel[None, :]
    tl.store(at, total, (output < outputs)[:, None] & (channel < channels)[None, :])


@triton.jit
def _row(vector: tensor, channel: tensor, channels: tensor) -> tensor:
    return tl.load(vector + channel, channel < channels, other=0.0)[None, :]


@triton.jit
def _norm(
    values: tensor, mean: tensor, variance: tensor, scale: tensor, shift: tensor, channel: tensor, channels: tensor,
    EPS: constexpr,
) -> tuple:  # fmt: skip
    """The standardised values, those values scaled and shifted, and the slope from the first to the last."""
    inverse = tl.rsqrt(tl.maximum(_row(variance, channel, channels), 0.0) + EPS)
    standard, gain = (values - _row(mean, channel, channels)) * inverse, _row(scale, channel, channels)
    return standard, standard * gain + _row(shift, channel, channels), gain * inverse


@triton.jit(do_not_specialize=["cells"])
def channel_sums(
    maps: tensor, grad: tensor, mean: tensor, variance: tensor, scale: tensor, shift: tensor, shares: tensor,
    channels: tensor, cells: tensor, EPS: constexpr, CELLS: constexpr, CHANNELS: constexpr,
) -> None:  # fmt: skip
    """Share × 2 × channel: parts of the mean and the mean square, or given `grad`, of the norm's two gradients."""
    channel, share = _block(0, CHANNELS), tl.program_id(1)
    first, second = tl.zeros((CELLS, CHANNELS), tl.float32), tl.zeros((CELLS, CHANNELS), tl.float32)
    for start in range(share * CELLS, cells, tl.num_programs(1) * CELLS):
        cell = start + tl.arange(0, CELLS)
        values = _load(maps, cell, cell < cells, channel, channels).to(tl.float32)
        if grad is None:
            term = values * (1.0 / cells)
        else:
            values, normed, _ = _norm(values, mean, variance, scale, shift, channel, channels, EPS)
            term = tl.where(normed > 0, _load(grad, cell, cell < cells, channel, channels).to(tl.float32), 0.0)
        first += term
        second += term * values
    tl.store(shares + 2 * share * channels + channel, tl.sum(first, 0), channel < channels)
    tl.store(shares + (2 * share + 1) * channels + channel, tl.sum(second, 0), channel < channels)


@triton.jit(do_not_specialize=["cells"])
def activate(
    maps: tensor, add: tensor, mean: tensor, variance: tensor, scale: tensor, shift: tensor, out: tensor,
    channels: tensor, cells: tensor, EPS: constexpr, CELLS: constexpr, CHANNELS: constexpr,
) -> None:  # fmt: skip
    cell, channel = _block(0, CELLS), _block(1, CHANNELS)
    values = _load(maps, cell, cell < cells, channel, channels).to(tl.float32)
    _, normed, _ = _norm(values, mean, variance, scale, shift, channel, channels, EPS)
    active = tl.maximum(normed, 0.0)
    if add is not None:
        active += _load(add, cell, cell < cells, channel, channels).to(tl.float32)
    _store(out, cell, cell < cells, channel, channels, active)


@triton.jit(do_not_specialize=["cells"])
def activate_gradient(
    maps: tensor, grad: tensor, mean: tensor, variance: tensor, scale: tensor, shift: tensor, sums: tensor,
    out: tensor, channels: tensor, cells: tensor, EPS: constexpr, CELLS: constexpr, CHANNELS: constexpr,
) -> None:  # fmt: skip
    cell, channel = _block(0, CELLS), _block(1, CHANNELS)
    values = _load(maps, cell, cell < cells, channel, channels).to(tl.float32)
    standard, normed, slope = _norm(values, mean, variance, scale, shift, channel, channels, EPS)
    passed = tl.where(normed > 0, _load(grad, cell, cell < cells, channel, channels).to(tl.float32), 0.0)
    through_moments = _row(sums, channel, channels) + standard * _row(sums + channels, channel, channels)
    _store(out, cell, cell < cells, channel, channels, slope * (passed - through_moments * (1.0 / cells)))


@triton.jit
def _corner(square: tensor, corner: tensor, squares: tensor, days: tensor, slots: tensor) -> tuple:
    """One cell of each 2 × 2 square of a map, and whether it exists."""
    rows, columns = tl.cdiv(days, 2), tl.cdiv(slots, 2)
    day, slot = square // columns % rows * 2 + corner // 2, square % columns * 2 + corner % 2
    return (square // (rows * columns) * days + day) * slots + slot, (square < squares) & (day < days) & (slot < slots)


@triton.jit(do_not_specialize=["squares", "days", "slots"])
def pool(
    maps: tensor, grad: tensor, out: tensor, channels: tensor, squares: tensor, days: tensor, slots: tensor,
    CELLS: constexpr, CHANNELS: constexpr,
) -> None:  # fmt: skip
    """The largest of each square, or given `grad`, that gradient sent back to the first of the largest."""
    square, channel = _block(0, CELLS), _block(1, CHANNELS)
    best, winner = tl.full((CELLS, CHANNELS), float("-inf"), tl.float32), tl.zeros((CELLS, CHANNELS), tl.int32)
    for corner in tl.static_range(4):
        cell, inside = _corner(square, corner, squares, days, slots)
        values = _load(maps, cell, inside, channel, channels).to(tl.float32)
        better = inside[:, None] & (values > best)
        best, winner = tl.where(better, values, best), tl.where(better, corner, winner)
    if grad is None:
        _store(out, square, square < squares, channel, channels, best)
    else:
        grads = _load(grad, square, square < squares, channel, channels).to(tl.float32)
        for corner in tl.static_range(4):
            cell, inside = _corner(square, corner, squares, days, slots)
            _store(out, cell, inside, channel, channels, tl.where(winner == corner, grads, 0.0))


@triton.jit(do_not_specialize=["squares", "days", "slots"])
def unfold(
    folded: tensor, maps: tensor, channels: tensor, squares: tensor, days: tensor, slots: tensor, BACK: constexpr,
    CELLS: constexpr, CHANNELS: constexpr,
) -> None:  # fmt: skip
    """From four corners a row to a map with those squares, or `BACK`."""
    row, channel = _block(0, CELLS), _block(1, CHANNELS)
    cell, inside = _corner(row // 4, row % 4, squares, days, slots)
    if BACK:
        _store(folded, row, row < 4 * squares, channel, channels, _load(maps, cell, inside, channel, channels))
    else:
        _store(maps, cell, inside, channel, channels, _load(folded, row, inside, channel, channels))
