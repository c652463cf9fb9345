"""Makes the shipped weights from simulated homes alone: `python -m attacks.synthnet.pretrain`."""

import argparse
import multiprocessing
import os
import shlex
import sys
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import torch
from rich.progress import Progress

from attacks.engine.memory import keeping_freed_memory
from attacks.engine.optimisers import falling_rates
from attacks.synthnet.appliances import APPLIANCES
from attacks.synthnet.clutter import cluttered, electric_heating, left_on
from attacks.synthnet.examples import Planter
from attacks.synthnet.network import WEIGHTS, Network
from attacks.synthnet.planting import Backgrounds, Recipe
from attacks.synthnet.training import Trainer
from attacks.synthnet.windows import SLOTS, Windows, joined
from audit.contracts import Defense, Knowledge, NoiseSource
from audit.data.readings import Ints, Readings
from audit.simulator.calendar import log_uniform
from audit.simulator.fleets import Simulation

SECRET_SHARES = {"pool": 0.6, "ev": 0.11, "solar": 0.08, "heat-pump": 0.13, "away": 0.08}
FLEET_WINDOWS = 64
ROUND_FLEETS = 128
EPOCHS = 3  # over each round


class Blur(Defense):
    """Does to each home at random what meters and defenses do: gaps, longer intervals, rounding and noise."""

    def apply(self, readings: Readings, noise: NoiseSource, groups: Ints | None = None) -> Readings:
        rng, kwh = noise.rng, readings.kwh.copy()
        for row in range(len(kwh)):
            slots = int(rng.choice([SLOTS, 48, 24, 12, 6, 1], p=[0.5, 0.17, 0.25, 0.03, 0.02, 0.03]))
            home = readings.take(np.array([row])).resampled(min(slots, readings.slots))
            if rng.random() < 0.2:
                add = noise.gaussian if rng.random() < 0.6 else noise.laplace
                sd_kw = log_uniform(rng, 0.05, 3) if rng.random() < 0.75 else log_uniform(rng, 3, 30)
                home = home.with_kwh(add(home.kwh, sd_kw * home.interval_hours))
            elif rng.random() < 0.15:
                step_kwh = log_uniform(rng, 0.005, 0.5)
                home = home.with_kwh(np.rint(home.kwh / step_kwh) * step_kwh)
            kwh[row] = home.resampled(readings.slots).kwh[0]
            for start in rng.integers(kwh[row].size, size=rng.choice([0, 1, 8], p=[0.75, 0.15, 0.1])):
                kwh[row].reshape(-1)[start : start + round(log_uniform(rng, 1, 2000))] = np.nan
        return readings.with_kwh(kwh)


def fleet_windows(rng: np.random.Generator) -> Windows:
    """Windows of one secret in a few simulated homes, many of them made busier by heaters."""
    secret = str(rng.choice(list(APPLIANCES), p=[SECRET_SHARES[name] for name in APPLIANCES]))
    days = int(rng.choice([rng.integers(3, 32), rng.integers(32, 70), rng.integers(70, 400)], p=[0.05, 0.7, 0.25]))
    first_day = date(2023, 1, 1) + timedelta(int(rng.integers(365)))
    slots = int(rng.choice([48, SLOTS], p=[0.15, 0.85]))
    seed, rows = int(rng.integers(2**32, 2**62)), np.arange(16 if days < 70 else 6)  # far from the seeds of audits
    fleet = Simulation(len(rows), days=days, slots=slots, secrets=[secret], share=0.15, seed=seed, first_day=first_day)
    homes, truths = fleet.take_with_truth(rows)
    for kwh in homes.kwh:
        kw = kwh / homes.interval_hours * log_uniform(rng, 0.6, 2)
        if secret != "heat-pump" and rng.random() < 0.55:
            kw = kw + electric_heating(rng, fleet.calendar) * log_uniform(rng, 0.7, 2.5)
        elif rng.random() < 0.4:
            kw = kw + left_on(rng, fleet.calendar)
        for _ in range(rng.choice(4, p=[0.45, 0.3, 0.17, 0.08])):
            kw = cluttered(rng, fleet.calendar, kw, secret)
        kwh[:] = kw * homes.interval_hours
    knowledge = Knowledge(homes, rows, homes, truths[secret], Blur(), secret, rng)
    backgrounds = Backgrounds(knowledge, rows, rng)
    backgrounds.recipe = Recipe(planted=0.75)
    return Planter(backgrounds, rng, knowledge.defend).windows(FLEET_WINDOWS)


def _part(number: int) -> Windows:
    rng = np.random.default_rng(number)
    return joined([fleet_windows(rng) for _ in range(4)])


def rounds(workers: int) -> Iterator[Windows]:
    """Endless rounds of windows. The next is made by other processes while this one is trained on."""
    parts = ROUND_FLEETS // 4
    os.environ["OMP_NUM_THREADS"] = "1"  # for the workers
    with multiprocessing.get_context("spawn").Pool(workers) as pool:
        coming, first = pool.map_async(_part, range(parts), 1), 0
        while True:
            first += parts
            ready, coming = coming, pool.map_async(_part, range(first, first + parts), 1)
            yield joined(ready.get())


def main() -> None:
    """Trains on endless simulated fleets, and saves the weights."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=20_000)
    parser.add_argument("--batch", type=int, default=128, choices=[2**power for power in range(10)], metavar="2^N")
    parser.add_argument("--rate", type=float, default=0.0025)
    parser.add_argument("--start", type=Path, help="weights to train further; by default random ones")
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    options = parser.parse_args()
    torch.manual_seed(0)
    network = Network.pretrained(options.start) if options.start else Network()
    network.to("cuda" if torch.cuda.is_available() else "cpu")
    trainer, workers = Trainer([network], options.batch), max(1, (os.cpu_count() or 1) - 2)
    with keeping_freed_memory(), Progress() as bar:
        task = bar.add_task("Training", total=options.steps)
        for _ in trainer.steps([rounds(workers)], falling_rates(options.rate, options.steps), EPOCHS):
            bar.advance(task)
    network.save(options.out, shlex.join(["python", "-m", "attacks.synthnet.pretrain", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
