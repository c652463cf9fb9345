"""Each defense inside an audit, and `audit protect` beside pandas."""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from audit.data.readings import Readings, numbered
from audit.data.writers import write_readings
from audit.options import RunOptions
from audit.plugins.specs import defenses_from
from audit.publishing.public_facts import facts_of
from audit.releases.audited import make_release, preview
from audit.study.loading import prepare_study
from benchmarks.speed import Timing, timed_python

DEFENSES = (
    "coarsen",
    "noise",
    "round",
    "fourier",
    "fourier:epsilon=1",
    "battery:method=best-effort/nill/lazy",
    "aggregate",
    "dp:delta=0/1e-5",
    "aggregate:size=500+dp",
)
HOMES_PER_PART = 200
PROTECT = """
import re, sys, pathlib, audit
source, out, defense, first_day, last_day, minutes = sys.argv[1:]
facts = {"from_date": first_day, "to_date": last_day, "interval_minutes": minutes}
audit.protect(source, out=out, defense=defense, groups=out + ".groups", accept_risk="timing", **facts)
print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
"""
PANDAS = """
import sys, pandas as pd
frame = pd.read_parquet(sys.argv[1], read_dictionary=["household_id"])
hours = frame.groupby(["household_id", frame["timestamp"].dt.floor("h")], observed=True)["kwh"].sum(min_count=2)
hours.reset_index().to_parquet(sys.argv[2])
"""


def measure(device: str) -> Iterator[Timing]:
    if device != "cpu":
        return
    options = RunOptions(households=1000, days=365, interval_minutes=30)
    study = prepare_study(options)
    for defense in defenses_from(DEFENSES):
        preview(study, defense)  # compiles, as an audit does before it starts
        release = partial(make_release, study, study.plain, defense)
        yield Timing(f"`{defense.spec}`, 1,000 home-years", _seconds(release), target="5 s")
    with tempfile.TemporaryDirectory() as folder:
        yield from _protecting(study.plain.readings.take(np.arange(HOMES_PER_PART)), Path(folder))


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _protecting(part: Readings, folder: Path) -> Iterator[Timing]:
    source, out = folder / "readings.parquet", folder / "release.parquet"
    for homes, defense, target in (
        (20, "dp", ""),
        (2000, "coarsen", "10 million readings a second"),
    ):
        with source.open("wb") as file:
            parts = np.array_split(numbered(homes), max(1, homes // len(part)))
            write_readings(file, (Readings(part.kwh[: len(ids)], ids, part.first_day) for ids in parts))
        seconds, peak_kb = timed_python("-c", PROTECT, source, out, defense, *facts_of(part).values())
        rate = homes * part.days * part.slots / seconds / 1e6
        task = f"`protect --defense {defense}`, {homes:,} home-years: {rate:.3g} million readings a second"
        baseline = timed_python("-c", PANDAS, source, out)[0] if homes == 2000 else None
        yield Timing(f"{task}, {int(peak_kb) / 1e6:.2f} GB", seconds, "pandas", baseline, target)
