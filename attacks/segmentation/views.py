"""What a network is shown of each reading. The scales are fixed, so nothing here is learnt from any home."""

import torch
from torch import Tensor
from torch.nn import functional as F

VIEWS = 6


def compressed(kw: Tensor, scale_kw: float = 2.0) -> Tensor:
    """Linear for loads below the scale, and slow enough above it to keep sums, noise and faults in range."""
    return (kw.abs() / scale_kw).log1p().copysign(kw)


def views_of(kw: Tensor) -> Tensor:
    """Home × day × slot × view: the load, and contrasts that a short training has no time to discover."""
    series, reach = kw.flatten(1), max(1, kw.shape[2] // 48)
    step = series.diff(dim=1, prepend=series[:, :1]).view_as(kw)
    lowest = -F.max_pool1d(-series, 2 * reach + 1, 1, reach)
    plateau = F.max_pool1d(lowest, 2 * reach + 1, 1, reach).view_as(kw)  # what lasts for over an hour
    before, after = _neighbouring_days(kw)
    views = [
        2 * compressed(kw),
        compressed(plateau, 0.2),
        compressed(step, 0.2),
        2 * compressed(_median(step, *_neighbouring_days(step)), 0.2),
        compressed(torch.minimum((kw - before).abs(), (kw - after).abs()), 0.05),
        compressed(_median(kw, before, after) - plateau.amin(2, keepdim=True), 0.2),
    ]
    return torch.stack(views, 3)


def _neighbouring_days(maps: Tensor) -> tuple[Tensor, Tensor]:
    return torch.cat([maps[:, :1], maps[:, :-1]], 1), torch.cat([maps[:, 1:], maps[:, -1:]], 1)


def _median(first: Tensor, second: Tensor, third: Tensor) -> Tensor:
    return first.clamp(torch.minimum(second, third), torch.maximum(second, third))
