"""The simulator's statistics beside those of real homes: `python -m benchmarks.realism FILE...`."""

import sys
import warnings
from pathlib import Path

import numpy as np

from audit.data.readings import Floats, Readings, load
from audit.readers import read
from audit.simulator.fleets import Simulation


def _correlation(a: Floats, b: Floats) -> Floats:
    a, b = (each - np.nanmean(each, 1, keepdims=True) for each in (a, b))
    return np.nanmean(a * b, 1) / np.sqrt(np.nanmean(a * a, 1) * np.nanmean(b * b, 1))


def statistics(readings: Readings) -> dict[str, Floats]:
    """Figures for each home, at half-hourly resolution."""
    days = readings.resampled(48).kwh * 2
    kw = days.reshape(len(days), -1)
    steps, daily = np.diff(kw), days.mean(2)
    rises = np.where(np.isnan(days), np.nan, np.diff(days, prepend=days[..., :1]) > 0.3)
    return {
        "Mean, kW": np.nanmean(kw, 1),
        "10th percentile, kW": np.nanpercentile(kw, 10, axis=1),
        "99th percentile, kW": np.nanpercentile(kw, 99, axis=1),
        "Mean step between readings, kW": np.nanmean(np.abs(steps), 1),
        "Correlation with the last reading": _correlation(kw[:, 1:], kw[:, :-1]),
        "Correlation with the day before": _correlation(kw[:, 48:], kw[:, :-48]),
        "Variation of daily totals, sd / mean": np.nanstd(daily, 1) / np.nanmean(daily, 1),
        "Days with a 0.3 kW rise in the likeliest slot": np.nanmax(np.nanmean(rises, 1), 1),
    }


def main(paths: list[str]) -> None:
    warnings.simplefilter("ignore", RuntimeWarning)  # empty homes have no statistics
    fleets = {"Simulator": load(Simulation(600, secrets=()))} | {Path(path).stem: read(path) for path in paths}
    columns = {name: statistics(readings) for name, readings in fleets.items()}
    print("| Median home (10th to 90th percentile) |", " | ".join(columns), "|\n|" + "---|" * (len(columns) + 1))
    for figure in columns["Simulator"]:
        spreads = (np.nanpercentile(column[figure], [50, 10, 90]) for column in columns.values())
        print(f"| {figure} |", " | ".join("{:.2f} ({:.2f} to {:.2f})".format(*each) for each in spreads), "|")


if __name__ == "__main__":
    main(sys.argv[1:])
