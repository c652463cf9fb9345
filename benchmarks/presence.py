"""How many members `presence` finds, and how long it takes: `python -m benchmarks.presence [FOLDER] [CHECK...]`.

FOLDER holds swiss.parquet, and outside/ with a generator's release.parquet and its members.csv.
`swiss` and `speed` need none.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import MiniBatchKMeans

import audit
from audit.data.readings import Floats, Ints, Readings, load, numbered
from audit.readers import read
from audit.scoring.detect import FALSE_ALARMS
from audit.simulator.fleets import Simulation
from benchmarks.real_homes import file_in, folder_and_checks

ON_NEITHER_SIDE = "2046645"  # of the outside release
CLUSTER_SCALE_KW = 0.2


class LooseDays(audit.Defense):
    """Every day of every home under a pseudonym of its own."""

    kind = "detached"
    noise_kw: float = audit.param(0.0, "Gaussian noise on each reading.", low=0)

    def apply(self, readings: Readings, noise: audit.NoiseSource, groups: Ints | None = None) -> Readings:
        days = [readings.kwh[noise.rng.permutation(len(readings)), day] for day in range(readings.days)]
        return readings.with_kwh(noise.gaussian(np.stack(days, 1), self.noise_kw * readings.interval_hours))


class UndatedDays(LooseDays):
    """The same without their dates, and perhaps only a share of them."""

    share: float = audit.param(1.0, "Share of the days that are released.", above=0, high=1)

    def apply(self, readings: Readings, noise: audit.NoiseSource, groups: Ints | None = None) -> Readings:
        days = super().apply(readings, noise).kwh.reshape(-1, readings.slots)
        return _as_rows(noise.rng.permutation(days[noise.rng.random(len(days)) < self.share]), readings)


class ClusterMeans(audit.Defense):
    """The means of 1,000 clusters of days, on a scale like the logarithm's."""

    kind = "detached"

    def apply(self, readings: Readings, noise: audit.NoiseSource, groups: Ints | None = None) -> Readings:
        scale = CLUSTER_SCALE_KW * readings.interval_hours
        logs = np.arcsinh(readings.kwh.reshape(-1, readings.slots) / scale)
        clusters = MiniBatchKMeans(min(1000, len(logs)), n_init=1, random_state=noise.rng.integers(2**31)).fit(logs)
        return _as_rows(scale * np.sinh(clusters.cluster_centers_), readings)


def _as_rows(days: Floats, readings: Readings) -> Readings:
    return Readings(days[:, None], numbered(len(days)), readings.first_day)


def _report(title: str, **options: Any) -> None:
    start = time.perf_counter()
    rows = audit.run(attacks=["presence"], **options).record["results"]
    row = next(row for row in rows if row["attack"] == "presence" and row["defense"] != "none")
    auc, exposed = (row["metrics"][name]["value"] for name in ("auc", "exposed"))
    seconds = time.perf_counter() - start
    print(f"| {title} | {row['verdict']} | {auc:.3f} | {exposed + FALSE_ALARMS:.1%} | {seconds:.0f} s |", flush=True)


def swiss(folder: Path | None) -> None:
    """Half of the Swiss homes are released."""
    homes = read(file_in(folder, "swiss.parquet"))
    releases = {
        "a new pseudonym each day": LooseDays(),
        "the same with 0.5 kW of noise": LooseDays(noise_kw=0.5),
        "the same with the noise and without dates": UndatedDays(noise_kw=0.5),
        "2% of the days copied": UndatedDays(share=0.02),
        "means of 1,000 clusters of days": ClusterMeans(),
    }
    for title, defense in releases.items():
        _report(f"Swiss homes, {title}", data=homes, defenses=[defense])


def faraday(folder: Path | None) -> None:
    """A release that another tool made, with the other Swiss homes as the holdout."""
    homes = read(file_in(folder, "swiss.parquet"))
    is_member = np.isin(homes.ids, pd.read_csv(file_in(folder, "outside/members.csv"), dtype=str)["household_id"])
    members, others = (
        homes.take(np.flatnonzero(each)) for each in (is_member, ~is_member & (homes.ids != ON_NEITHER_SIDE))
    )
    _report("Faraday", data=members, holdout=others, release=file_in(folder, "outside/release.parquet"))


def speed(folder: Path | None, sizes: tuple[int, ...] = (6000, 12_000)) -> None:
    """Pure noise is the slowest case: no clue settles it, and the few are tried as well. The control is included."""
    for households in sizes:
        homes = load(Simulation(households, days=56))
        _report(f"{households:,} simulated homes × 56 days under pure noise", data=homes, defenses=["noise:kw=1e6"])


CHECKS = {check.__name__: check for check in (swiss, faraday, speed)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", metavar="check", help=f"any of {', '.join(CHECKS)}; by default all")
    given, names = folder_and_checks(parser, parser.parse_args().words, CHECKS)
    print("| Release | Verdict | AUC | Found at 1% false positives | Time, with the control |\n|---|---|---|---|---|")
    for name in names:
        CHECKS[name](given)
