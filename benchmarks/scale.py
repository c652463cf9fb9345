"""Time and peak memory as the fleet grows tenfold: `python -m benchmarks.scale [HOME_YEARS]`."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks.speed import ROOT

YEAR = ["--days=365", "--interval-minutes=30"]
READINGS_PER_YEAR = 365 * 48
BY_TIME = "import sys; from benchmarks.scale import sort_by_time; sort_by_time(*sys.argv[1:])"


def measured(*words: object) -> tuple[float, float]:
    """Wall seconds and peak resident GB of `audit WORDS...`."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "audit", *map(str, words)], cwd=ROOT, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"audit {words[0]} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def sort_by_time(source: str, target: str) -> None:
    """Rewrite a file without gaps, sorted by home, as one sorted by time."""
    import numpy as np

    table = pq.read_table(source, read_dictionary=["household_id"]).unify_dictionaries().combine_chunks()
    first_rows = np.arange(0, len(table), READINGS_PER_YEAR)
    with pq.ParquetWriter(target, table.schema, store_schema=False) as writer:
        for day in range(365):
            writer.write_table(table.take((np.arange(48 * day, 48 * day + 48)[:, None] + first_rows).ravel()))


def one_size(folder: Path, homes: int, model: Path) -> dict[str, tuple[float, float]]:
    readings, by_time, out = folder / "readings.parquet", folder / "by-time.parquet", folder / "out"
    figures = {"simulate": measured("simulate", f"--households={homes}", *YEAR, "--out", folder)}
    # In another process, since a child's peak memory starts from its parent's.
    subprocess.run([sys.executable, "-c", BY_TIME, readings, by_time], cwd=ROOT, check=True)
    release = ["--out", folder / "release.parquet", "--groups", folder / f"groups-{homes}.npz", "--accept-risk=timing"]
    sums = [
        "--defense=aggregate:size=1000+dp:epsilon=1",
        "--from=2023-06-01",
        "--to=2024-05-30",
        "--interval-minutes=30",
    ]
    commands: dict[str, list[object]] = {
        "inspect": ["inspect", readings],
        "inspect, sorted by time": ["inspect", by_time],
        "protect, coarsen": ["protect", readings, "--defense=coarsen", *release],
        "protect, coarsen, sorted by time": ["protect", by_time, "--defense=coarsen", *release],
        "protect, sums of 1,000 with dp": ["protect", readings, *sums, *release],
        "predict, cnn:shift=false": ["predict", model, readings, "--out", out],
        "run, mean-load on 500 homes": [
            "run",
            "--data",
            readings,
            "--households=500",
            "--attack=mean-load",
            "--out",
            out,
        ],
    }
    return figures | {name: measured(*words) for name, words in commands.items()}


def main(homes: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.safetensors")
        measured("train", "--attack=cnn:epochs=2,shift=false", "--households=64", *YEAR, "--out", model)
        small, large = (one_size(Path(folder), count, model) for count in (homes, 10 * homes))
    print(f"| Command | {homes:,} home-years | {10 * homes:,} home-years | Growth | Readings a second |")
    print("|---|---|---|---|---|")
    for name, (seconds, gigabytes) in large.items():
        print(
            f"| {name} | {small[name][0]:.1f} s, {small[name][1]:.2f} GB | {seconds:.1f} s, {gigabytes:.2f} GB "
            f"| {seconds / small[name][0]:.1f}× | {10 * homes * READINGS_PER_YEAR / seconds / 1e6:.0f} million |"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2000)
