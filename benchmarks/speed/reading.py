"""Loading a long CSV beside pandas, NEM12 beside nemreader, and long Parquet alone."""

import tempfile
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

import numpy as np

from audit.data.readings import Readings, blocks, numbered
from audit.data.writers import write_readings
from benchmarks.speed import Timing, timed_python

OURS = "import audit, sys; audit.read(sys.argv[1])"
PANDAS = """
import pandas, sys
table = pandas.read_csv(sys.argv[1], dtype={"household_id": str}, parse_dates=["timestamp"])
table.pivot(index="household_id", columns="timestamp", values="kwh")
"""
NEMREADER = "import nemreader, sys; nemreader.NEMFile(sys.argv[1]).nem_data()"
# The peak of this process alone: `ru_maxrss` would carry over its parent's.
PEAK = "; print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"


def _homes(count: int, slots: int) -> Readings:
    kwh = np.random.default_rng(0).gamma(2, 0.1, (count, 365, slots)).round(3)
    return Readings(kwh, numbered(count, "NMI0000"), date(2023, 1, 1))


def _write_nem12(path: Path, readings: Readings) -> None:
    lines = ["100,NEM12,202401010000,FROM,TO"]
    for name, days in zip(readings.ids, readings.kwh.tolist(), strict=True):
        lines.append(f"200,{name},E1,E1,E1,N1,1,kWh,{readings.interval_minutes},")
        for number, values in enumerate(days):
            cells = ",".join(f"{value:.3f}" for value in values)
            lines.append(f"300,{readings.first_day + timedelta(number):%Y%m%d},{cells},A,,,20240101000000,")
    path.write_text("\n".join([*lines, "900"]))


def _best_seconds(code: str, path: Path) -> float:
    return min(timed_python("-c", code, path)[0] for _ in range(3))


def measure(device: str) -> Iterator[Timing]:
    if device != "cpu":
        return
    with tempfile.TemporaryDirectory() as folder:
        csv, parquet, nem12 = (Path(folder, name) for name in ("long.csv", "long.parquet", "nem12.csv"))
        readings = _homes(286, 96)
        with csv.open("wb") as file:
            write_readings(file, blocks(readings), as_csv=True)
        peak_mb = int(timed_python("-c", OURS + PEAK, csv)[1]) / 1000
        yield Timing(
            f"Load a long CSV, 10 million rows (peak memory {peak_mb:.0f} MB)",
            _best_seconds(OURS, csv),
            "pandas read_csv and pivot",
            _best_seconds(PANDAS, csv),
            f"3×, aim 6×; {2 * readings.kwh.nbytes / 1e6 + 500:.0f} MB",
        )
        with parquet.open("wb") as file:
            write_readings(file, blocks(_homes(1713, 96)))
        yield Timing("Load a long Parquet file, 60 million rows", _best_seconds(OURS, parquet), target="2 s")
        _write_nem12(nem12, _homes(100, 48))
        ours, theirs = _best_seconds(OURS, nem12), _best_seconds(NEMREADER, nem12)
        yield Timing("Load NEM12, 100 home-years", ours, "nemreader", theirs, "3×")
