"""Our speed beside its baselines, measured in one run: `python -m benchmarks.speed [SECTION...]`.

A section is a module here whose `measure(device)` yields a `Timing` for each comparison on that device.
"""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
SECTIONS = ("cnn", "pumpnet", "dp_sgd", "reading", "defenses", "panel")


@dataclass(frozen=True)
class Timing:
    task: str
    seconds: float
    baseline: str = ""
    baseline_seconds: float | None = None
    target: str = ""

    def __str__(self) -> str:
        beside = "| |"
        if self.baseline_seconds is not None:
            beside = f"{self.baseline}: {self.baseline_seconds:.3g} s | {self.baseline_seconds / self.seconds:.1f}× |"
        return f"| {self.task} | {self.seconds:.3g} s | {beside} {self.target} |"


def timed_python(*words: object, env: Mapping[str, str] | None = None, cwd: Path = ROOT) -> tuple[float, str]:
    """Wall seconds and output of `python WORDS...` in a fresh process, start-up included."""
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, *map(str, words)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return time.perf_counter() - start, done.stdout


def step_seconds(device: str, *steps: Callable[[], object]) -> list[float]:
    """The median time of each step, over five rounds in which they take turns, after a warm-up."""
    import torch

    count = 40 if device == "cuda" else 4
    rounds: list[list[float]] = []
    for _ in range(6):
        rounds.append([])
        for step in steps:
            start = time.perf_counter()
            for _ in range(count):
                step()
            if device == "cuda":
                torch.cuda.synchronize()
            rounds[-1].append((time.perf_counter() - start) / count)
    return [statistics.median(each) for each in zip(*rounds[1:], strict=True)]
