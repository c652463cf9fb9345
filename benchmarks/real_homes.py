"""Where the benchmarks find real homes: in a folder that is given, or for the Swiss ones, by `--dataset swiss`."""

import argparse
from collections.abc import Collection, Sequence
from pathlib import Path

from audit.datasets import DATASETS


def file_in(folder: Path | None, name: str) -> Path:
    if folder:
        return folder / name
    swiss = DATASETS["swiss"]
    public = {"swiss.parquet": swiss.readings, "swiss_labels.csv": swiss.labels}
    if name not in public:
        raise SystemExit(f"This check needs a FOLDER that holds {name}.")
    swiss.provide()
    return public[name]


def folder_and_checks(
    parser: argparse.ArgumentParser, words: Sequence[str], known: Collection[str]
) -> tuple[Path | None, list[str]]:
    """Of `[FOLDER] [CHECK...]`. No check means all."""
    folder = Path(words[0]) if words and words[0] not in known else None
    checks = list(words[bool(folder) :])
    if set(checks) - set(known) or (folder and not folder.is_dir()):
        parser.error(f"give a folder, or any of {', '.join(known)}, or a folder and then those")
    return folder, checks or list(known)
