"""The error, error bars and speed of dp-sums: `python -m benchmarks.private_sums [FILE[:FIRST_DAY:DAYS]...]`.

The homes of each file are enlarged to a fleet of 5,000. Simulated fleets follow.
"""

import resource
import sys
import time
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import numpy as np

from audit.contracts import NoiseSource
from audit.data.readings import Fleet, Floats, Ints, Readings, block_rows, load, numbered
from audit.publishing.exact_noise import ExactNoise
from audit.readers import read
from audit.simulator.fleets import Simulation
from defenses.private.sums import DpSums

PLAIN_CLIPS_KW = (0.25, 0.5, 1, 2, 4, 8, 16)


class Feeders:
    """Feeders that differ in their share of heat pumps and of exporting solar panels, and in their homes' size."""

    def __init__(self, *, homes: int, feeders: int, days: int, pool: int = 2000) -> None:
        rng, self.first_day, self.days, self.slots = np.random.default_rng(0), date(2023, 2, 20), days, 48
        simulation = Simulation(2 * pool, days=days, slots=48, secrets=("heat-pump",), first_day=self.first_day)
        self._pool = simulation.take(np.argsort(simulation.owners["heat-pump"])).kwh  # those without come first
        self._sun_kwh = simulation.calendar.sunshine.astype(np.float32) / 2
        self.ids, self.groups = numbered(homes), np.arange(homes) % feeders
        heated, solar = (rng.random(homes) < rng.uniform(0, most, feeders)[self.groups] for most in (0.7, 0.5))
        self._drawn = rng.integers(pool, size=homes) + pool * heated
        self._scales = rng.lognormal(rng.normal(0, 0.2, feeders)[self.groups], 0.15).astype(np.float32)
        self._panels_kw = (solar * rng.uniform(2, 6, homes)).astype(np.float32)

    def take(self, rows: Ints) -> Readings:
        kwh = self._pool[self._drawn[rows]] * self._scales[rows, None, None]
        return Readings(kwh - self._panels_kw[rows, None, None] * self._sun_kwh, self.ids[rows], self.first_day)


@dataclass(frozen=True)
class Measured:
    """Of several releases. `coverage` is the share of true values inside the error bars."""

    median_error: float
    worst_error: float
    coverage: float


def real_homes(path: Path, first_day: date | None = None, days: int = 0) -> Readings:
    """The homes of a file that have nine tenths of the period's readings."""
    homes = load(read(path))
    if first_day:
        start = (first_day - homes.first_day) // timedelta(1)
        homes = homes.between(start, start + days)
    return homes.take(np.flatnonzero(np.isnan(homes.kwh).mean((1, 2)) < 0.1))


def enlarged(homes: Readings, count: int) -> Readings:
    """A large fleet from few homes: drawn again, rescaled a little and moved by whole weeks."""
    rng = np.random.default_rng(0)
    kwh = homes.kwh[rng.integers(len(homes), size=count)]
    for home in kwh:
        home[:] = np.roll(home, 7 * rng.integers(-1, 2), axis=0) * rng.lognormal(0, 0.15)
    return Readings(kwh, numbered(count), homes.first_day)


def true_sums(fleet: Fleet, groups: Ints, clip_kwh: tuple[float, float] = (-np.inf, np.inf)) -> Floats:
    sums = np.zeros((groups.max() + 1, fleet.days * fleet.slots))
    for rows in block_rows(fleet):
        members = np.arange(len(sums))[:, None] == groups[rows]
        sums += members @ np.nan_to_num(fleet.take(rows).kwh).clip(*clip_kwh).reshape(len(rows), -1)
    return sums.reshape(-1, fleet.days, fleet.slots)


def error(released: Floats, true: Floats) -> float:
    return float(np.abs(released - true).sum() / np.abs(true).sum())


def measure(defense: DpSums, fleet: Fleet, groups: Ints, releases: int = 5) -> Measured:
    true, errors, covered = true_sums(fleet, groups), [], []
    for seed in range(releases):
        blocks = list(defense.apply_to_fleet(fleet, NoiseSource(np.random.default_rng(seed)), groups))
        kwh = np.concatenate([block.kwh for block in blocks])
        errors.append(error(kwh, true))
        covered.append(np.abs(kwh - true) <= np.concatenate([block.margin_kwh for block in blocks]))
    return Measured(float(np.median(errors)), max(errors), float(np.mean(covered)))


def plain_error(fleet: Fleet, groups: Ints, mu: float) -> float:
    """The error of noise in every cell, at the best bound in hindsight."""
    rng, true, errors = np.random.default_rng(0), true_sums(fleet, groups), []
    for clip_kwh in np.array(PLAIN_CLIPS_KW) * 24 / fleet.slots:
        noise = rng.normal(0, clip_kwh * np.sqrt(true[0].size) / mu, true.shape)
        errors.append(error(true_sums(fleet, groups, (0, clip_kwh)) + noise, true))
    return min(errors)


def print_row(title: str, defense: DpSums, fleet: Fleet, groups: Ints) -> None:
    found = measure(defense, fleet, groups)
    planned, plain = defense.expected_error(fleet, np.bincount(groups)), plain_error(fleet, groups, defense.mu)
    figures = (found.median_error, found.worst_error, planned, plain, found.coverage)
    print(f"| {title} | " + " | ".join(f"{figure:.1%}" for figure in figures) + " |", flush=True)


def main(files: list[str]) -> None:
    print("| Fleet | Error | Worst of 5 | Planned | Noise in every cell | Inside the bars |\n|---|---|---|---|---|---|")
    everyone = np.zeros(5000, int)
    for path, *period in (file.split(":") for file in files):
        homes = (
            real_homes(Path(path), date.fromisoformat(period[0]), int(period[1])) if period else real_homes(Path(path))
        )
        print_row(f"{Path(path).stem}, enlarged", DpSums(), enlarged(homes, 5000), everyone)
    print_row("Simulated, 56 days", DpSums(), load(Simulation(5000, days=56, slots=48)), everyone)
    feeders = Feeders(homes=50_000, feeders=50, days=28)
    print_row("50,000 simulated homes in 50 feeders", DpSums(by="feeder"), feeders, feeders.groups)
    true = true_sums(feeders, feeders.groups)
    print(f"\nThe fleet's true mean for every feeder is {error(true.mean(0), true):.1%} off.")

    year, started = Feeders(homes=20_000, feeders=20, days=365, pool=100), time.process_time()
    list(DpSums(by="feeder").apply_to_fleet(year, ExactNoise(), year.groups))
    millions = 20_000 * 365 * 48 / 1e6 / (time.process_time() - started)
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"20,000 home-years in 20 feeders: {millions:.0f} million readings a CPU-second; {peak_gb:.1f} GB at most.")


if __name__ == "__main__":
    main(sys.argv[1:])
