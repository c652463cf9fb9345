"""The first block: convolution, batch norm, ReLU and max-pool, without the full-size activation.

The norm's statistics follow from the patch moments of the batch's heatmaps, so the whole norm folds into the
filters before they are applied. Only the pooled output, and where its maxima lay, ever exist.
"""

from importlib import import_module
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from attacks.engine.gpu import runs_triton

KERNELS = {"cpu": "attacks.cnn.stem_cpu", "cuda": "attacks.cnn.stem_triton"}


def statistics(filters: Tensor, moments: Tensor) -> tuple[Tensor, Tensor]:
    """Mean and variance of model × filter × 25 over patches whose model × 26 × 26 moments are given."""
    filters, moments = filters.double(), moments.double()
    mean = (filters * moments[:, None, 25, :25]).sum(2)
    square = ((filters[:, :, :, None] * moments[:, None, :25, :25]).sum(2) * filters).sum(2)
    return mean.float(), (square - mean**2).clamp(min=0).float()


def has_kernels(device: torch.device) -> bool:
    """Whether the block runs on this device without its full-size activation."""
    return device.type == "cpu" or runs_triton(device)


def pooled_convolution(images: Tensor, picks: Tensor, filters: Tensor) -> Tensor:
    """ReLU(max-pool(convolution)) of picked heatmaps, for filters of model × 16 × (25 taps and a bias)."""
    if images.dtype == torch.bfloat16 and not runs_triton(images.device):  # only our GPU kernels read those
        rows = picks[..., :1]
        places = torch.arange(rows.numel(), device=rows.device).view_as(rows)
        images, picks = images[rows.flatten()].float(), torch.cat([places, picks[..., 1:]], -1)
    if has_kernels(images.device):
        return _Fused.apply(images, picks, filters)
    image, down, right = picks[..., None, None].unbind(2)
    _, height, width = images.shape
    row, column = torch.arange(height, device=images.device)[:, None], torch.arange(width, device=images.device)
    views, taps = images[image, (row + down) % height, (column + right) % width], filters.flatten(0, 1).to(images)
    convolved = F.conv2d(views, taps[:, :25].reshape(-1, 1, 5, 5), taps[:, 25], groups=len(filters))
    return F.max_pool2d(convolved, 5, 3).relu()


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, images: Tensor, picks: Tensor, filters: Tensor) -> Tensor:
        ctx.kernels = import_module(KERNELS[images.device.type])
        rows, columns = ((size - 9) // 3 + 1 for size in images.shape[1:])
        out = images.new_empty(len(picks), rows, columns, len(filters), 16)
        picks = picks.contiguous()
        ctx.save_for_backward(images, picks, ctx.kernels.forward(images, picks, filters.detach(), out))
        return out.flatten(3).permute(0, 3, 1, 2)

    @staticmethod
    def backward(ctx: Any, grads: Tensor) -> tuple[None, None, Tensor]:
        images, picks, places = ctx.saved_tensors
        grads = grads.permute(0, 2, 3, 1).contiguous().view(places.shape)
        return None, None, ctx.kernels.backward(images, picks, places, grads)
