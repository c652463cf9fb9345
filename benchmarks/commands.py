"""Every command and its Python call, with every attack and defense: `python -m benchmarks.commands [WORD...]`.

Words keep only the rows that contain one. A command is timed as a fresh process, and a call after its imports.
"""

import contextlib
import io
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import audit
from audit.plugins import registry
from audit.publishing.public_facts import facts_of
from benchmarks.speed import timed_python

SIZES = {"small": (40, 21, 60), "large": (350, 200, 30)}  # homes, days, minutes
# Networks take a fixed number of steps, whose speed `benchmarks.speed` measures. Few steps show what else waits.
BRIEF = {"epochs": 1, "steps": 10}
DEFENSES = {"dp": "dp:epsilon=1", "coarsen": "coarsen:minutes=120"}

Task = tuple[str, str, list[Any], dict[str, Any]]  # row, command, positional and keyword arguments


def _brief(name: str) -> str:
    pairs = ",".join(f"{key}={value}" for key, value in BRIEF.items() if key in registry.find("attack", name).params)
    return f"{name}:{pairs}" if pairs else name


def tasks(folder: Path) -> Iterator[Task]:
    readings, out, model = folder / "readings.parquet", folder / "out", folder / "model.safetensors"
    data = {"data": readings, "labels": folder / "labels.csv", "runs": folder / "runs.csv", "device": "cpu"}
    facts = {key.replace("-", "_"): value for key, value in facts_of(audit.read(readings)).items()}
    yield "inspect", "inspect", [readings], {}
    for name in registry.names("attack"):
        cls = registry.find("attack", name)
        if getattr(cls, "guesses", False):
            continue
        aimed = f'{name}:target="{_brief("cnn")}"' if "target" in cls.params else _brief(name)
        sums = {"defense": "aggregate"} if name == "group-member" else {}
        yield f"run --attack {aimed}", "run", [], {"attack": aimed, "out": out} | data | sums
        if issubclass(cls, audit.Attack):
            yield f"train --attack {aimed}", "train", [], {"attack": aimed, "out": model} | data
            yield f"predict, {name}", "predict", [model, readings], {"out": folder / "predicted"}
    for name in registry.names("defense"):
        account = folder / f"{name}.npz"
        if name == "dp-sgd":
            private = {"attack": _brief("cnn"), "defense": "dp-sgd:epsilon=8", "out": model}
            yield "train --defense dp-sgd:epsilon=8", "train", [], private | data | facts | {"groups": account}
        elif name != "none":
            spec = "fourier:epsilon=1" if name == "fourier" else DEFENSES.get(name, name)
            yield f"run --defense {spec}", "run", [], {"attack": "mean-load", "defense": spec, "out": out} | data
            release = {"defense": spec, "out": folder / "release.parquet", "groups": account, "accept_risk": "timing"}
            yield f"protect --defense {spec}", "protect", [readings], release | facts
    yield "report", "report", [out / "results.json"], {}
    yield "compare", "compare", [out / "results.json"] * 2, {}


def timed(command: str, arguments: list[Any], options: dict[str, Any]) -> str:
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
    seconds = timed_python("-m", "audit", command, *arguments, *flags)[0]
    function, start = getattr(audit, command), time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        function(*arguments, **options)
    return f"{seconds:.1f} | {time.perf_counter() - start:.1f}"


def main(words: list[str]) -> None:
    print("| Seconds | Small: command | call | Large: command | call |\n|---|---|---|---|---|")
    for command in ("--help", "list"):
        print(f"| {command} | {timed_python('-m', 'audit', command)[0]:.2f} | | | |")
    with tempfile.TemporaryDirectory() as scratch:
        folders, made = [Path(scratch, size) for size in SIZES], []
        for folder, (homes, days, minutes) in zip(folders, SIZES.values(), strict=True):
            shape = {"households": homes, "days": days, "interval_minutes": minutes, "seed": 77, "out": folder}
            made.append(timed("simulate", [], shape))
        print("| simulate |", " | ".join(made), "|")
        for sizes in zip(*map(tasks, folders), strict=True):
            if not words or any(word in sizes[0][0] for word in words):
                print(f"| {sizes[0][0]} |", " | ".join(timed(*task[1:]) for task in sizes), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
