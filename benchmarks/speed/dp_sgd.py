"""A DP-SGD step of the pool CNN, beside Opacus's default hooks on the same network."""

from collections.abc import Iterator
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


def measure(device: str) -> Iterator[Timing]:
    task, target = "DP-SGD step of the CNN, 32 homes expected", "6×, aim 25×" if device == "cuda" else "2×, aim 5×"
    if not find_spec("opacus"):
        yield Timing(task, step_seconds(device, engine_step(device, rule=FixedNoise()))[0], target="Opacus is missing")
        return
    from opacus import GradSampleModule
    from opacus.optimizers import DPOptimizer

    model = GradSampleModule(pool_cnn(private=True).to(device))
    adam = DPOptimizer(
        torch.optim.Adam(model.parameters()), noise_multiplier=1, max_grad_norm=1, expected_batch_size=32
    )
    images, labels = torch.rand(32, 1, 96, 396, device=device), torch.arange(32, device=device) % 2

    def hooks() -> None:
        adam.zero_grad()
        F.cross_entropy(model(images), labels).backward()
        adam.step()

    for models in (1, 10) if device == "cuda" else (1,):
        ours, theirs = step_seconds(device, engine_step(device, models, FixedNoise()), hooks)
        yield Timing(
            task + (f", a model of {models} together" if models > 1 else ""),
            ours / models,
            "Opacus hooks",
            theirs,
            target,
        )
