"""Training the pool CNN, beside stock PyTorch."""

import json
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch

from attacks.cnn.attack import VIEWS
from attacks.cnn.heatmaps import Heatmaps, onto_grid
from attacks.cnn.network import Networks
from attacks.cnn.training import plan_training, training_steps
from audit.contracts.training import TrainingRule
from audit.data.readings import load
from audit.simulator.fleets import Simulation
from benchmarks.plain.cnn_audit import DEFENSES, EPOCHS, HOMES, trainer
from benchmarks.plain.pool_cnn import pool_cnn
from benchmarks.speed import Timing, step_seconds, timed_python


def engine_step(device: str, models: int = 1, rule: TrainingRule | None = None) -> Callable[[], object]:
    """The next step of a real training on 128 simulated homes."""
    fleet, rng = Simulation(128), np.random.default_rng(0)
    maps = Heatmaps(onto_grid(torch.from_numpy(load(fleet).filled_kw()).to(device)), VIEWS)
    networks = [Networks.fresh(rng, (96, 396), rule is not None, device) for _ in range(models)]
    plans = [plan_training(each, np.arange(128), fleet.owners["pool"], VIEWS, 100, rng, rule) for each in networks]
    return training_steps(Networks.joined(networks), maps, plans, np.full(400, 1e-3)).__next__


def measure(device: str) -> Iterator[Timing]:
    yield from _whole_audits() if device == "cuda" else _steps()


def _steps() -> Iterator[Timing]:
    take, images, labels = trainer(pool_cnn(), False, "cpu"), torch.rand(32, 1, 96, 396), torch.arange(32) % 2
    ours, plain = step_seconds("cpu", engine_step("cpu"), lambda: take(images, labels))
    yield Timing("CNN, a step of 32 homes", ours, "plain PyTorch", plain, "4×, aim 10×")
    with tempfile.TemporaryDirectory() as out:
        command = ["-m", "audit", "run", "--attack=cnn", "--defense=coarsen", "--device=cpu", "--out", out]
        seconds, _ = timed_python(*command)
    yield Timing("`audit run --attack cnn --defense coarsen`", seconds, target="about 120 s")


def _whole_audits() -> Iterator[Timing]:
    def stock(style: str, caches: dict[str, str]) -> float:
        seconds, spared = timed_python("-m", "benchmarks.plain.cnn_audit", style, env=caches)
        return seconds + float(spared)

    with tempfile.TemporaryDirectory() as folder:
        command = ["-m", "audit", "run", "--attack=cnn", "--effort=paper", f"--households={HOMES}", "--device=cuda"]
        command += [f"--defense={each}" for each in DEFENSES]
        caches = {"TRITON_CACHE_DIR": f"{folder}/triton", "TORCHINDUCTOR_CACHE_DIR": f"{folder}/inductor"}
        plain = stock("plain", caches)
        for run in ("first", "second"):
            ours = timed_python(*command, f"--out={folder}/{run}", env=caches)[0]
            rows = json.loads(Path(folder, run, "results.json").read_text())["results"]
            assert sum(row["verdict"] == "leaks" and row["attack"].startswith("cnn") for row in rows) == 5
            task = f"CNN audit of {HOMES} homes, 5 folds, 5 releases, {EPOCHS} epochs, {run} run"
            yield Timing(task, ours, "plain PyTorch", plain, "25×, aim 35×")
            yield Timing(task, ours, "stock-tuned", stock("tuned", caches), "8×")
