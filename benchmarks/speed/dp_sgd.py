"""A DP-SGD step of the pool CNN, beside Opacus's default hooks on the same network."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec

import torch
from torch.nn import functional as F

from benchmarks.plain.pool_cnn import pool_cnn
from benchmarks.speed import Timing, step_seconds
from benchmarks.speed.cnn import engine_step


@dataclass(frozen=True)
class FixedNoise:
    clip_norm: float = 1.0

    def noise_multiplier(self, sample_rate: float, steps: int) -> float:
        return 1.0


def opacus_step(device: str) -> Callable[[], None]:
    from opacus import GradSampleModule
    from opacus.optimizers import DPOptimizer

    warnings.filterwarnings("ignore", "Full backward hook")
    model = GradSampleModule(pool_cnn(private=True).to(device))
    adam = DPOptimizer(
        torch.optim.Adam(model.parameters()), noise_multiplier=1, max_grad_norm=1, expected_batch_size=32
    )
    images, labels = torch.rand(32, 1, 96, 396, device=device), torch.arange(32, device=device) % 2

    def step() -> None:
        adam.zero_grad()
        F.cross_entropy(model(images), labels).backward()
        adam.step()

    return step


def measure(device: str) -> Iterator[Timing]:
    target = "6×, aim 25×" if device == "cuda" else "2×, aim 5×"
    baseline = [opacus_step(device)] if find_spec("opacus") else []
    for models in (1, 10) if device == "cuda" else (1,):
        task = "DP-SGD step of the CNN, 32 homes expected" + (f", a model of {models} together" if models > 1 else "")
        ours, *theirs = step_seconds(device, engine_step(device, models, FixedNoise()), *baseline)
        yield Timing(task, ours / models, "Opacus hooks", next(iter(theirs), None), target)
