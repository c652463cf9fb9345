"""The first block on the GPU, as matrix products.

A 7 × 9 window of a heatmap holds 3 × 5 positions of the filters, so one product with the filters laid out at
those 15 offsets gives three lines of a pooling window. Its other two lines are the next window's first two.
"""

from functools import cache

import torch
import triton
import triton.language as tl
from torch import Tensor

_FORWARD_TILE, _BACKWARD_TILE = 64, 32  # pooled columns, of any homes, that a program takes at once
_LAUNCH = {"num_warps": 4, "num_stages": 1, "enable_fp_fusion": True}
_PROGRAMS = 528  # enough to fill a large GPU, few enough that their partial sums stay small


@triton.jit
def _tile(
    images: tl.tensor,
    picks: tl.tensor,
    tile: tl.tensor,
    model: tl.tensor,
    homes: tl.tensor,
    models: tl.tensor,
    H: tl.constexpr,
    W: tl.constexpr,
    TILE: tl.constexpr,
) -> tuple:
    """A tile's heatmaps, its windows' places in them, its places in the output, and which of it exists."""
    rows: tl.constexpr = (H - 9) // 3 + 1
    columns: tl.constexpr = (W - 9) // 3 + 1
    number = tile * TILE + tl.arange(0, TILE)
    home, column = tl.minimum(number // columns, homes - 1), number % columns
    pick, k = picks + (home * models + model) * 3, tl.arange(0, 64)[None, :]
    down, right = tl.load(pick + 1).to(tl.int32)[:, None], tl.load(pick + 2).to(tl.int32)[:, None]
    window = (down + k // 9) % H * W + (right + 3 * column[:, None] + k % 9) % W
    at = ((home.to(tl.int64) * rows * columns + column) * models + model)[:, None] * 16 + tl.arange(0, 16)[None, :]
    return (images + tl.load(pick) * (H * W))[:, None], window, at, (number < homes * columns)[:, None]


@triton.jit
def _next(window: tl.tensor, H: tl.constexpr, W: tl.constexpr) -> tl.tensor:
    return tl.where(window >= (H - 3) * W, window - (H - 3) * W, window + 3 * W)


@triton.jit(do_not_specialize=["homes", "models"])
def _forward(
    images: tl.tensor,
    picks: tl.tensor,
    laid_out: tl.tensor,
    bias: tl.tensor,
    out: tl.tensor,
    places: tl.tensor,
    homes: tl.tensor,
    models: tl.tensor,
    H: tl.constexpr,
    W: tl.constexpr,
    TILE: tl.constexpr,
) -> None:
    model, offset = tl.program_id(1), tl.arange(0, 16)[None, :, None]
    image, window, at, exists = _tile(images, picks, tl.program_id(0), model, homes, models, H, W, TILE)
    filters = tl.load(laid_out + model * 16384 + tl.arange(0, 64)[:, None] * 256 + tl.arange(0, 256)[None, :])
    shift = tl.load(bias + model * 16 + tl.arange(0, 16))[None, :]
    line = ((W - 9) // 3 + 1) * models * 16
    earlier = tl.zeros((TILE, 16), tl.float32)
    for i in range((H - 9) // 3 + 2):
        values = tl.reshape(tl.dot(tl.load(image + window), filters, input_precision="ieee"), (TILE, 16, 16))
        # The place of a maximum rides in the lowest bits of its value.
        values = (values.to(tl.int32, bitcast=True) & -32 | offset).to(tl.float32, bitcast=True)
        two_lines = tl.max(tl.where(offset < 10, values, -3e38), 1)
        third_line = tl.max(tl.where((offset >= 10) & (offset < 15), values, -3e38), 1)
        best = tl.maximum(earlier, (two_lines.to(tl.int32, bitcast=True) + 15).to(tl.float32, bitcast=True))
        bits = best.to(tl.int32, bitcast=True)
        result = (bits & -32).to(tl.float32, bitcast=True) + shift
        tl.store(out + at + (i - 1) * line, tl.maximum(result, 0), exists & (i > 0))
        tl.store(places + at + (i - 1) * line, tl.where(result > 0, bits & 31, 64).to(tl.int8), exists & (i > 0))
        earlier, window = tl.maximum(two_lines, third_line), _next(window, H, W)


@triton.jit(do_not_specialize=["homes", "models"])
def _backward(
    images: tl.tensor,
    picks: tl.tensor,
    places: tl.tensor,
    grads: tl.tensor,
    out: tl.tensor,
    homes: tl.tensor,
    models: tl.tensor,
    H: tl.constexpr,
    W: tl.constexpr,
    TILE: tl.constexpr,
) -> None:
    model, offset, k = tl.program_id(1), tl.arange(0, 16)[None, :, None], tl.arange(0, 64)
    rows: tl.constexpr = (H - 9) // 3 + 1
    columns: tl.constexpr = (W - 9) // 3 + 1
    total = tl.zeros((64, 256), tl.float32)
    for tile in range(tl.program_id(0), tl.cdiv(homes * columns, TILE), tl.num_programs(0)):
        image, window, at, exists = _tile(images, picks, tile, model, homes, models, H, W, TILE)
        last_place, last_grad = tl.zeros((TILE, 16), tl.int32), tl.zeros((TILE, 16), grads.dtype.element_ty)
        for i in range(rows + 1):
            place = tl.load(places + at + i * columns * models * 16, exists & (i < rows), 64).to(tl.int32)
            grad = tl.load(grads + at + i * columns * models * 16, exists & (i < rows), 0)
            own = tl.where(place[:, None, :] == offset, grad[:, None, :], 0)
            spread = own + tl.where(last_place[:, None, :] == offset + 15, last_grad[:, None, :], 0)
            pixels = tl.where(k[None, :] < 63, tl.load(image + window), 1)  # the spare pixel sums the bias's
            spread = tl.reshape(spread, (TILE, 256)).to(pixels.dtype)
            total = tl.dot(tl.trans(pixels), spread, total, input_precision="ieee")
            last_place, last_grad, window = place, grad, _next(window, H, W)
    part = (tl.program_id(0) * models + model).to(tl.int64) * 16384
    tl.store(out + part + k[:, None] * 256 + tl.arange(0, 256)[None, :], total)


@cache
def _layout(device: torch.device) -> Tensor:
    """(Window pixel, offset) × (25 taps and the bias): 1 where the tap lies on the pixel."""
    layout, offset, tap = torch.zeros(64, 16, 26), torch.arange(15)[:, None], torch.arange(25)
    layout[(offset // 5 + tap // 5) * 9 + offset % 5 + tap % 5, offset, tap] = 1
    layout[63, :15, 25] = 1
    return layout.flatten(0, 1).to(device)


def forward(images: Tensor, picks: Tensor, filters: Tensor, out: Tensor) -> Tensor:
    """Fill `out`, and return what `backward` needs to find the maxima again."""
    homes, _, columns, models, _ = out.shape
    laid_out = (_layout(out.device)[:, :25] @ filters[..., :25].mT).to(images.dtype).contiguous()
    places = torch.empty_like(out, dtype=torch.int8)
    bias, sizes = filters[..., 25].contiguous(), (homes, models, *images.shape[1:], _FORWARD_TILE)
    _forward[triton.cdiv(homes * columns, _FORWARD_TILE), models](
        images, picks, laid_out, bias, out, places, *sizes, **_LAUNCH
    )
    return places


def backward(images: Tensor, picks: Tensor, places: Tensor, grads: Tensor) -> Tensor:
    """The filters' gradient, from that of the output and the places of its maxima."""
    homes, _, columns, models, _ = places.shape
    parts = min(triton.cdiv(homes * columns, _BACKWARD_TILE), max(1, _PROGRAMS // models))
    out = torch.empty(parts, models, 1024, 16, device=grads.device)
    _backward[parts, models](
        images, picks, places, grads, out, homes, models, *images.shape[1:], _BACKWARD_TILE, **_LAUNCH
    )
    return out.sum(0).mT @ _layout(grads.device)
