"""The parts of DP-SGD that do not depend on the network. One sample is one household."""

import numpy as np
import torch
from torch import Tensor

from audit.contracts.training import TrainingRule
from audit.data.readings import Bools, Ints


def poisson_batches(rng: np.random.Generator, homes: int, rate: float, steps: int) -> tuple[Ints, Bools]:
    """Step × place: the homes of each batch, padded to one size, and which places hold a drawn home."""
    drawn = [np.flatnonzero(rng.random(homes) < rate) for _ in range(steps)]
    sizes = np.array([len(batch) for batch in drawn])
    present = np.arange(max(1, sizes.max())) < sizes[:, None]
    batches = np.zeros(present.shape, np.int64)
    batches[present] = np.concatenate(drawn)
    return batches, present


def clipped_sum(per_home: Tensor, clip_norm: float) -> Tensor:
    """The sum over the first axis of gradients along the last, none longer than `clip_norm`."""
    per_home = per_home.nan_to_num(0, 0, 0)  # a home that overflows must not show through the sum
    return (per_home * (clip_norm / (per_home.norm(dim=-1, keepdim=True) + 1e-6)).clamp(max=1)).sum(0)


class GradientNoise:
    """Noise for each step, from NumPy: torch's CPU generator keeps 32 bits of a seed, few enough to guess."""

    def __init__(self, rule: TrainingRule, rng: np.random.Generator, rate: float, steps: int) -> None:
        self.rng, self.sd = rng, rule.noise_multiplier(rate, steps) * rule.clip_norm

    def draw(self, size: int) -> Tensor:
        return torch.from_numpy(self.rng.standard_normal(size, np.float32)) * self.sd
