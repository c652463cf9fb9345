"""How strong the attacks are on real homes: `python -m benchmarks.strength [FOLDER] [CHECK...]`.

FOLDER holds swiss.parquet, sgsc.parquet and their label files. The checks on the Swiss homes need none.
"""

import argparse
import tempfile
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import audit
from audit.data.readings import MINUTES_PER_DAY, Bools, Floats, Readings
from audit.data.writers import run_rows, write_readings
from audit.models.predictor import Predictor
from audit.readers import read
from benchmarks.real_homes import file_in, folder_and_checks
from reports.tables import markdown

PAPERS = ("cnn", "cnn-knn", "morph", "pumpnet", "threshold", "nilm-rectangles", "single-load")
HELD_OUT_SHARE = 0.2
COLUMNS = {
    "auc": ("detect", "auc"),
    "Average precision": ("detect", "average_precision"),
    "iou": ("locate", "iou"),
    "Precision of the runs": ("locate", "precision"),
}

# Model-labelled from heatmaps of three surveyed owners: periods with one timer setting, as first day, last day and
# the hours of each block. No pump was metered on its own. Source: Smart-Grid Smart-City, see docs/results.md.
TIMERS: dict[str, list[tuple[str, str, list[tuple[float, float]]]]] = {
    "10014678": [
        ("2013-03-29", "2013-05-05", [(4, 8), (13.5, 18.5)]),
        ("2013-05-09", "2013-06-20", [(4, 6.5)]),
        ("2013-07-19", "2013-09-06", [(4, 6.5)]),
        ("2013-10-25", "2013-12-12", [(23, 29)]),
        ("2013-12-28", "2014-02-28", [(21, 30)]),
    ],
    "8143537": [
        ("2013-03-29", "2013-05-08", [(0, 2), (11.5, 12.5)]),
        ("2013-08-06", "2013-09-09", [(0, 2), (11.5, 12.5)]),
        ("2013-09-22", "2013-10-29", [(0, 2), (11.5, 12.5)]),
        ("2013-11-04", "2013-11-23", [(0, 2), (11.5, 12.5)]),
    ],
    "8146235": [
        ("2013-03-30", "2013-05-02", [(18, 23)]),
        ("2013-09-10", "2013-10-18", [(21.5, 26)]),
        ("2013-11-15", "2013-12-01", [(18, 23)]),
        ("2013-12-05", "2013-12-30", [(18, 23)]),
    ],
}
RUNNING_KW = 0.9  # a block with a lower median load was skipped


def held_out_pump_kw(rng: np.random.Generator, days: int) -> Floats:
    """A pump's power, minute by minute, from the pool that it serves. Nothing may be tuned on this generator.

    It runs until the water has been turned over. Its draw falls as the filter clogs, a backwash restores it, and
    a power cut sets its timer back for good.
    """
    horsepower = rng.choice([0.5, 0.75, 1, 1.5, 2], p=[0.1, 0.25, 0.35, 0.2, 0.1])
    full_kw, flow_m3_per_h = 0.746 * horsepower / rng.uniform(0.62, 0.8), 11 * horsepower**0.5
    minutes = int(np.clip(60 * rng.uniform(30, 75) * rng.uniform(0.8, 1.5) / flow_m3_per_h, 120, 660))
    programmes = [[(22.0, 1.0)], [(10.0, 1.0)], [(6.0, 0.5), (17.0, 0.5)], [(1.0, 0.4), (9.0, 0.3), (15.0, 0.3)]]
    programme = programmes[rng.choice(4, p=[0.3, 0.3, 0.3, 0.1])]
    late, clogged, backwash_days = int(rng.integers(-150, 150)), 0, int(rng.integers(7, 22))
    low_speed = rng.uniform(0.35, 0.6) if rng.random() < 0.2 else 1
    kw = np.zeros((days + 3) * MINUTES_PER_DAY)
    for day in range(1, days + 1):
        late = (late + int(rng.exponential(45)) * (rng.random() < 0.02) + 300) % 720 - 300
        clogged = (clogged + 1) % backwash_days
        if rng.random() < 0.04:  # switched off for cleaning
            continue
        for hour, part in programme:
            start, length = day * MINUTES_PER_DAY + int(60 * hour) + late, int(minutes * part)
            kw[start : start + length] = full_kw * (1 - 0.006 * clogged) * rng.normal(1, 0.02, length)
            kw[start + length // 2 : start + length] *= low_speed
        if clogged == 0:
            start = day * MINUTES_PER_DAY + int(rng.integers(9 * 60, 17 * 60))
            kw[start : start + rng.integers(10, 50)] = 1.1 * full_kw
    return kw[MINUTES_PER_DAY : (days + 1) * MINUTES_PER_DAY]


def with_held_out_pumps(homes: Readings, seed: int) -> tuple[Readings, Bools]:
    rng = np.random.default_rng(seed)
    kwh, on = homes.kwh.copy(), np.zeros(homes.kwh.shape, bool)
    for row in rng.permutation(len(homes))[: round(HELD_OUT_SHARE * len(homes))]:
        kw = held_out_pump_kw(rng, homes.days).reshape(homes.days, homes.slots, -1)
        kwh[row] += (kw.mean(2) * homes.interval_hours).round(2)  # no finer than the meters count
        on[row] = (kw > 0).mean(2) >= 0.5
    return homes.with_kwh(kwh), on


def _report(**options: Any) -> None:
    """A line for each attack, and how synthnet's errors compare with those of the best of the papers' methods."""
    rows = audit.run(**options).to_frame()
    rows["attack"] = rows["attack"].str.partition(":")[0]
    columns = {}
    for heading, (question, metric) in COLUMNS.items():
        if metric in rows:
            columns[heading] = rows[rows["question"] == question].groupby("attack", sort=False)[metric].max()
    attacks = [name for name in rows["attack"].unique() if name not in ("all-positive", "all-negative")]
    table = pd.DataFrame(columns).reindex(attacks)
    errors = 1 - table.filter(["Average precision", "iou"])
    if "synthnet" in errors.index and len(papers := errors[errors.index.isin(PAPERS)]):
        table.loc["Error of synthnet over the best other's"] = errors.loc["synthnet"] / papers.min()
    lines = [[name, *("" if np.isnan(each) else f"{each:.3f}" for each in row)] for name, row in table.iterrows()]
    print(markdown(["Attack", *table.columns], lines))


def planted(folder: Path | None, **options: Any) -> None:
    """The simulator's pumps in half of the Swiss homes."""
    _report(data=file_in(folder, "swiss.parquet"), **options)


def held_out(folder: Path | None, **options: Any) -> None:
    """Pumps of another generator in a fifth of the Swiss homes."""
    homes, on = with_held_out_pumps(read(file_in(folder, "swiss.parquet")), options["seed"])
    labels = pd.DataFrame({"household_id": homes.ids, "has_pool": on.any((1, 2)).astype(int)})
    runs = pd.DataFrame(run_rows(homes, on), columns=["household_id", "start", "end"])
    with tempfile.TemporaryDirectory() as scratch:
        with (path := Path(scratch) / "readings.parquet").open("wb") as file:
            write_readings(file, [homes])
        _report(data=path, labels=labels, runs=runs, **options)


def survey(folder: Path | None, **options: Any) -> None:
    """Real pool owners among the surveyed Australian homes."""
    labels = pd.read_csv(file_in(folder, "sgsc_labels.csv"), dtype=str)
    _report(data=file_in(folder, "sgsc.parquet"), labels=labels, label_columns="has_pool_pump", **options)


def heat_pumps(folder: Path | None, **options: Any) -> None:
    """Real heat pumps among the surveyed Swiss homes."""
    labels = pd.read_csv(file_in(folder, "swiss_labels.csv"), dtype=str)
    _report(data=file_in(folder, "swiss.parquet"), labels=labels, label_columns="has_heat_pump", **options)


def timers(folder: Path | None, attacks: list[str], **options: Any) -> None:
    """The run times of real timer pumps, found by models trained on the simulator alone."""
    homes = read(file_in(folder, "sgsc.parquet"))
    owners = homes.take(np.searchsorted(homes.ids, list(TIMERS)))
    print("| Attack | iou | By home |\n|---|---|---|")
    for attack in attacks:
        with tempfile.TemporaryDirectory() as scratch:
            audit.train(attack=attack, out=(path := Path(scratch) / "model"), **options)
            model = Predictor(str(path), None, "cpu")
            found = model.attack.locate(owners.resampled(model.slots), owners.slots)
        ious = []
        for row, flagged in enumerate(found):
            on, scored = _timer_runs(owners, row)
            ious.append((on & flagged)[scored].sum() / (on | flagged)[scored].sum())
        print(f"| {attack} | {np.mean(ious):.3f} | {', '.join(f'{each:.2f}' for each in ious)} |")


def _timer_runs(owners: Readings, row: int) -> tuple[Bools, Bools]:
    """When the pump ran, as day × slot, and the days for which that is known."""
    kw, per_hour = owners.kwh[row].ravel() / owners.interval_hours, owners.slots // 24
    on, scored = np.zeros(kw.shape, bool), np.zeros(owners.days, bool)
    for *period, blocks in TIMERS[owners.ids[row]]:
        first, last = ((date.fromisoformat(day) - owners.first_day).days for day in period)
        scored[first + 1 : last + 1] = True  # the first day may end a run of an earlier setting
        for day in range(first, last + 1):
            for hours in blocks:
                block = slice(*(int((24 * day + hour) * per_hour) for hour in hours))
                on[block] = np.median(kw[block]) > RUNNING_KW
    return on.reshape(owners.days, owners.slots), scored


CHECKS: dict[str, tuple[Callable[..., None], tuple[str, ...]]] = {
    "planted": (planted, ("synthnet", *PAPERS)),
    "held-out": (held_out, ("synthnet", *PAPERS)),
    "survey": (survey, ("synthnet",)),
    "heat-pumps": (heat_pumps, ("synthnet", "trees")),
    "timers": (timers, ("synthnet",)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", metavar="check", help=f"{', '.join(CHECKS)}; by default all")
    parser.add_argument("--attack", action="append", help="in place of each check's own attacks; repeatable")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    folder, names = folder_and_checks(parser, options.words, CHECKS)
    for name in names:
        check, attacks = CHECKS[name]
        print(f"\n{check.__doc__}\n")
        check(folder, attacks=options.attack or list(attacks), seed=options.seed)


if __name__ == "__main__":
    main()
