"""Whole runs of PUMPNET in fresh processes: start, load the homes, train, and segment unseen homes."""

import json
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from attacks.pumpnet.attack import PumpNet
from audit.contracts import Knowledge
from audit.data.readings import Readings, Truth, numbered
from audit.plugins.specs import defenses_from
from audit.simulator.fleets import FIRST_DAY, Simulation
from benchmarks.speed import Timing, timed_python

PAPER = PumpNet().at_effort("paper").get_params()
# The standard network and batches, without what the plain baseline lacks.
STANDARD = PumpNet(views=False, optimiser="adam", plant=0, augment=False, tune_cut=False).get_params()


def measure(device: str) -> Iterator[Timing]:
    with TemporaryDirectory() as folder:
        yield from (_on_gpu if device == "cuda" else _on_cpu)(Path(folder))


def _on_gpu(folder: Path) -> Iterator[Timing]:
    homes, task = _saved(folder, Simulation(3984, days=365, slots=48, share=1)), "PUMPNET as in the paper"
    cache = {"TRITON_CACHE_DIR": str(folder / "kernels")}
    plain, plain_found = _timed("plain.pumpnet", homes, "cuda", PAPER)
    tuned, _ = _timed("plain.pumpnet", homes, "cuda", PAPER | {"tuned": True})
    first, _ = _timed("speed.pumpnet", homes, "cuda", PAPER, cache)
    ours, found = _timed("speed.pumpnet", homes, "cuda", PAPER, cache)
    yield Timing(f"{task} (pooled IoU {found['iou']:.3f})", ours, f"plain ({plain_found['iou']:.3f})", plain, "3×")
    yield Timing(task, ours, "stock-tuned", tuned, "aim 2×")
    yield Timing(f"{task}, first run on a machine, which compiles the kernels", first, "plain", plain, "2×")
    yield Timing("PUMPNET, segmenting 996 home-years", found["segmenting_seconds"], target="under 1 s")


def _on_cpu(folder: Path) -> Iterator[Timing]:
    for task, fleet, settings in (
        ("PUMPNET at standard size, 2 folds of 400 steps", Simulation(160), STANDARD | {"steps": 400, "folds": 2}),
        ("PUMPNET as in the paper, 5 steps", Simulation(40, days=365, slots=48, share=1), PAPER | {"steps": 5}),
    ):
        homes = _saved(folder, fleet)
        ours, plain = (_timed(module, homes, "cpu", settings)[0] for module in ("speed.pumpnet", "plain.pumpnet"))
        yield Timing(task, ours, "plain", plain, "1.5×, aim 3×")


def _saved(folder: Path, fleet: Simulation) -> Path:
    readings, truths = fleet.take_with_truth(np.arange(len(fleet.ids)))
    runs, unseen, path = truths["pool"].runs, len(readings) // 4, folder / "homes.npz"
    assert runs is not None
    np.savez(
        path, kwh=readings.kwh[unseen:], runs=runs[unseen:], unseen_kwh=readings.kwh[:unseen], unseen_runs=runs[:unseen]
    )
    return path


def _timed(
    module: str, homes: Path, device: str, settings: dict[str, Any], env: dict[str, str] | None = None
) -> tuple[float, dict[str, float]]:
    seconds, output = timed_python("-m", f"benchmarks.{module}", homes, device, json.dumps(settings), env=env)
    return seconds, json.loads(output)


def run(path: str, device: str, settings: dict[str, Any]) -> dict[str, float]:
    homes = dict(np.load(path))
    known, unseen = (Readings(homes[name], numbered(len(homes[name])), FIRST_DAY) for name in ("kwh", "unseen_kwh"))
    truth = Truth(np.ones(len(known), np.float32), homes["runs"], np.ones(len(known), bool))
    rows, none, folds = np.arange(len(known)), defenses_from(["none"])[0], range(settings.pop("folds", 1))
    knowing = partial(Knowledge, known, rows, known, truth, none, "pool", device=device)
    jobs = [(PumpNet(**settings), knowing(np.random.default_rng(fold))) for fold in folds]
    PumpNet.fit_many(jobs)
    attack = jobs[-1][0]
    attack.locate(unseen.take(rows[:1]), unseen.slots)  # waits for the GPU to end its training
    start = time.perf_counter()
    found, true = attack.locate(unseen, unseen.slots), homes["unseen_runs"]
    seconds = time.perf_counter() - start
    return {"iou": np.count_nonzero(found & true) / np.count_nonzero(found | true), "segmenting_seconds": seconds}


if __name__ == "__main__":
    print(json.dumps(run(sys.argv[1], sys.argv[2], json.loads(sys.argv[3]))))
