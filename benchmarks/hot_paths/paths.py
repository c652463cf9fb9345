"""Each hot path, as a function that prepares our work and the plain way of doing the same."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import roc_auc_score

import audit
from audit.contracts import NoNoise
from audit.data.readings import Readings, load
from audit.data.writers import write_readings
from audit.scoring.detect import score_detection
from audit.scoring.intervals import DRAWS
from audit.simulator.fleets import Simulation
from benchmarks.plain.cnn_audit import trainer
from benchmarks.plain.pool_cnn import pool_cnn
from benchmarks.speed.cnn import engine_step
from benchmarks.speed.dp_sgd import FixedNoise, opacus_step
from defenses.coarsen import Coarsen

Work = Callable[[], object]
Pair = tuple[Work, Work]  # ours, and the baseline


def cnn_step(folder: Path) -> Pair:
    take, images, labels = trainer(pool_cnn(), False, "cpu"), torch.rand(32, 1, 96, 396), torch.arange(32) % 2
    return engine_step("cpu"), lambda: take(images, labels)


def dp_sgd_step(folder: Path) -> Pair:
    return engine_step("cpu", rule=FixedNoise()), opacus_step("cpu")


def _saved(path: Path) -> Readings:
    readings = load(Simulation(40))
    with path.open("wb") as file:
        write_readings(file, [readings], as_csv=path.suffix == ".csv")
    return readings


def read_csv(folder: Path) -> Pair:
    _saved(path := folder / "readings.csv")

    def with_pandas() -> object:
        table = pd.read_csv(path, dtype={"household_id": str}, parse_dates=["timestamp"])
        return table.pivot(index="household_id", columns="timestamp", values="kwh")

    return lambda: audit.read(path), with_pandas


def coarsen(folder: Path) -> Pair:
    readings = _saved(path := folder / "readings.parquet")
    table = pd.read_parquet(path, read_dictionary=["household_id"])
    return (
        lambda: Coarsen().apply(readings, NoNoise()),
        lambda: table.groupby(["household_id", table["timestamp"].dt.floor("h")], observed=True)["kwh"].sum(),
    )


def bootstrap(folder: Path) -> Pair:
    rng, homes = np.random.default_rng(0), np.arange(1000)
    labels = homes % 2 == 1
    scores = rng.normal(labels)
    return (
        lambda: score_detection(labels, scores, scores > 0.5, homes, seed=0),
        lambda: [roc_auc_score(labels[drawn], scores[drawn]) for drawn in rng.choice(homes, (DRAWS, len(homes)))],
    )
