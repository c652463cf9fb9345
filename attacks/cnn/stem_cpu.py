"""The first block on the CPU. A vector holds the 16 filters' values at one position."""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

from attacks.engine.lanes import add_scaled, if_greater, load, sixteen, store
from audit.contracts.compiled import compiled

_MARGIN = 8  # vectors read a little past a row's end
_OFF = 64  # a maximum's place in its window is 8 × line + column, or this where the ReLU is off


@numba.njit(inline="always")
def _shifted(images: np.ndarray, pick: np.ndarray) -> np.ndarray:
    _, height, width = images.shape
    image, down, right = images[pick[0]], pick[1], pick[2]
    out = np.zeros((height, width + _MARGIN), np.float32)
    for i in range(height):
        row, into = image[(i + down) % height], out[i]
        tail, rest = row[right:], into[width - right :]
        for j in range(width - right):
            into[j] = tail[j]
        for j in range(right):
            rest[j] = row[j]
    return out


@numba.njit(inline="always")
def _higher(best: Any, place: Any, value: Any, its_place: Any) -> tuple[Any, Any]:
    return if_greater(value, best, value, best), if_greater(value, best, its_place, place)


@compiled(parallel=True)
def _forward(images: np.ndarray, picks: np.ndarray, filters: np.ndarray, out: np.ndarray, places: np.ndarray) -> None:
    homes, rows, columns, models, _ = out.shape
    for job in numba.prange(homes * models):
        home, model = job // models, job % models
        image, taps = _shifted(images, picks[home, model]), filters[model]
        line = np.empty((3 * columns + _MARGIN, 16), np.float32)
        pooled = np.empty((5, columns, 2, 16), np.float32)  # the last lines pooled along the days, with places
        for i in range(3 * rows + 2):
            for j in range(0, 3 * columns + 2, 5):
                a = b = c = d = e = load(taps, 25 * 16, 16)
                for u in range(5):
                    x = image[i + u, j:]
                    for v in range(5):
                        tap = load(taps, (5 * u + v) * 16, 16)
                        a, b, c = add_scaled(a, tap, x[v]), add_scaled(b, tap, x[v + 1]), add_scaled(c, tap, x[v + 2])
                        d, e = add_scaled(d, tap, x[v + 3]), add_scaled(e, tap, x[v + 4])
                store(line, 16 * j, a)
                store(line, 16 * j + 16, b)
                store(line, 16 * j + 32, c)
                store(line, 16 * j + 48, d)
                store(line, 16 * j + 64, e)
            for j in range(columns):
                best, place = load(line, 48 * j, 16), sixteen(0)
                for v in range(1, 5):
                    best, place = _higher(best, place, load(line, 48 * j + 16 * v, 16), sixteen(v))
                store(pooled, (i % 5 * columns + j) * 32, best)
                store(pooled, (i % 5 * columns + j) * 32 + 16, place)
            if i >= 4 and (i - 4) % 3 == 0:
                first = (home * rows + (i - 4) // 3) * columns
                for j in range(columns):
                    best, place = sixteen(0), sixteen(_OFF)  # starting from zero is the ReLU
                    for u in range(5):
                        at = ((i - 4 + u) % 5 * columns + j) * 32
                        its_place = add_scaled(load(pooled, at + 16, 16), sixteen(8), u)
                        best, place = _higher(best, place, load(pooled, at, 16), its_place)
                    store(out, ((first + j) * models + model) * 16, best)
                    store(places, ((first + j) * models + model) * 16, place)


@compiled(parallel=True)
def _backward(images: np.ndarray, picks: np.ndarray, places: np.ndarray, grads: np.ndarray, out: np.ndarray) -> None:
    homes, rows, columns, models, _ = places.shape
    for job in numba.prange(homes * models):
        home, model = job // models, job % models
        image, sums = _shifted(images, picks[home, model]), np.zeros((16, 48), np.float32)
        stride = image.shape[1]
        corners, weights = np.empty((columns, 16), np.int32), np.empty((columns, 16), np.float32)
        for i in range(rows):
            for j in range(columns):
                for f in range(16):
                    place, grad = places[home, i, j, model, f], grads[home, i, j, model, f]
                    corners[j, f] = (3 * i + (place >> 3 & 7)) * stride + 3 * j + (place & 7)
                    weights[j, f] = grad if place != _OFF else np.float32(0)
            for f in range(16):
                at, bias = 48 * f, np.float32(0)
                a, b, c = load(sums, at, 8), load(sums, at + 8, 8), load(sums, at + 16, 8)
                d, e = load(sums, at + 24, 8), load(sums, at + 32, 8)
                for j in range(columns):
                    corner, weight = corners[j, f], weights[j, f]
                    a = add_scaled(a, load(image, corner, 8), weight)
                    b = add_scaled(b, load(image, corner + stride, 8), weight)
                    c = add_scaled(c, load(image, corner + 2 * stride, 8), weight)
                    d = add_scaled(d, load(image, corner + 3 * stride, 8), weight)
                    e = add_scaled(e, load(image, corner + 4 * stride, 8), weight)
                    bias += weight
                store(sums, at, a)
                store(sums, at + 8, b)
                store(sums, at + 16, c)
                store(sums, at + 24, d)
                store(sums, at + 32, e)
                sums[f, 40] += bias
        for f in range(16):
            for tap in range(26):
                out[home, model, f, tap] = sums[f, tap // 5 * 8 + tap % 5]


def forward(images: Tensor, picks: Tensor, filters: Tensor, out: Tensor) -> Tensor:
    """Fill `out`, and return what `backward` needs to find the maxima again."""
    places = torch.empty_like(out, dtype=torch.uint8)
    _forward(images.numpy(), picks.numpy(), filters.mT.contiguous().numpy(), out.numpy(), places.numpy())
    return places


def backward(images: Tensor, picks: Tensor, places: Tensor, grads: Tensor) -> Tensor:
    """The filters' gradient, from that of the output and the places of its maxima."""
    out = torch.empty(*picks.shape[:2], 16, 26)
    _backward(images.numpy(), picks.numpy(), places.numpy(), grads.numpy(), out.numpy())
    return out.sum(0)
