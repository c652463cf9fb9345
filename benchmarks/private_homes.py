"""The error and speed of dp-synthetic: `python -m benchmarks.private_homes [FILE[:FIRST_DAY:DAYS]...]`.

The homes of each file are enlarged to a fleet of 5,000. Simulated fleets follow.
"""

import resource
import sys
import time
from datetime import date
from pathlib import Path

import numpy as np

from audit.contracts import NoiseSource
from audit.data.readings import Readings, load
from audit.publishing.exact_noise import ExactNoise
from audit.scoring.utility.summary import SPREADS, Summary
from audit.simulator.fleets import Simulation
from benchmarks.private_sums import Feeders, enlarged, error, real_homes
from defenses.private.synthetic import DpSynthetic

MEASURES = ("load_curve", *SPREADS, "habit")


def measure(defense: DpSynthetic, homes: Readings, releases: int = 5) -> dict[str, np.ndarray]:
    """Each of the MEASURES for each release, unrounded."""
    real, days, rows = Summary.of(homes, homes.slots), slice(None), []
    for seed in range(releases):
        made = Summary.of(defense.apply(homes, NoiseSource(np.random.default_rng(seed))), homes.slots)
        habit = abs((made.habit() or 0) - (real.habit() or 0))
        rows.append([error(made.curve(days), real.curve(days)), *(real.distance(made, of) for of in SPREADS), habit])
    return dict(zip(MEASURES, np.array(rows, float).T, strict=True))


def print_row(title: str, homes: Readings) -> None:
    found = measure(DpSynthetic(), homes)
    habit = found.pop("habit")
    cells = [f"{np.median(each):.1%} ({each.max():.1%})" for each in found.values()]
    planned = DpSynthetic().expected_error(homes, np.array([len(homes)]))
    cells += [f"{np.median(habit):.2f} ({habit.max():.2f})", f"{planned:.1%}"]
    print(f"| {title} | " + " | ".join(cells) + " |", flush=True)


def main(files: list[str]) -> None:
    print("Medians of five releases, with the worst in brackets.\n")
    print("| Fleet | Load curve | Energy | Readings | Daily peaks | Ramps | Habit | Planned |\n" + "|---" * 8 + "|")
    for path, *period in (file.split(":") for file in files):
        days = (date.fromisoformat(period[0]), int(period[1])) if period else (None, 0)
        print_row(" ".join([Path(path).stem, *period]), enlarged(real_homes(Path(path), *days), 5000))
    print_row("Simulated, 56 days", load(Simulation(5000, days=56, slots=48)))

    year, started = Feeders(homes=20_000, feeders=20, days=365, pool=100), time.process_time()
    readings = sum(block.kwh.size for block in DpSynthetic().apply_to_fleet(year, ExactNoise()))
    millions = readings / 1e6 / (time.process_time() - started)
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"\n20,000 home-years: {millions:.0f} million readings a CPU-second; {peak_gb:.1f} GB at most.")


if __name__ == "__main__":
    main(sys.argv[1:])
