"""The answer to "what may I release?": the defenses that hold, the most useful first."""

import shlex
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from audit.contracts import Defense
from audit.hints import FileOptions
from audit.options import RunOptions
from audit.plugins import registry
from audit.scoring.rows import Row

Entry = dict[str, Any]


def recommend(
    options: RunOptions, defenses: Sequence[Defense], entries: Sequence[Entry], rows: Sequence[Row]
) -> dict[str, Any]:
    """`entries` are the record's, one for each defense."""
    holds, others = [], []
    for defense, entry in zip(defenses, entries, strict=True):
        own = [row for row in rows if row["defense"] == defense.spec]
        names = _picked(entry, "defense", "label")
        if entry["verdict"] == "holds":
            holds.append(names | {"utility_loss": entry["utility_loss"], "command": _command(options, defense, own)})
        elif defense.spec != "none":
            leaks = [_picked(row, "attack", "question", "secret") for row in own if row["verdict"] == "leaks"]
            others.append(names | _picked(entry, "verdict", "reason") | {"leaks": leaks})
    holds.sort(key=lambda each: (each["utility_loss"] is None, each["utility_loss"]))
    return {"text": _text(holds, others, simulated=not options.data), "holds": holds, "others": others}


def _picked(row: Mapping[str, Any], *keys: str) -> Entry:
    return {key: row[key] for key in keys}


def _text(holds: Sequence[Entry], others: Sequence[Entry], simulated: bool) -> str:
    if holds:
        best = "is the only defense tried that holds" if len(holds) == 1 else "is the most useful of those that hold"
        caution = " These homes are simulated: audit your own before you release them." if simulated else ""
        return f"{holds[0]['label']} {best}.{caution}"
    if not others:
        return "No defense was tried. Name one with --defense, or try a range of them with --suite release."
    leaking = sum(each["verdict"] == "leaks" for each in others)
    return f"None of the defenses tried holds. Leaking: {leaking}. Inconclusive: {len(others) - leaking}."


def _command(options: RunOptions, defense: Defense, rows: Sequence[Row]) -> str:
    """Words in capitals stand for inputs that were no files."""
    files = [_path(each, "READINGS") for each in options.data]
    flags = [(each.key, getattr(options, name)) for name, each in FileOptions.params.items()] if files else []
    flags.append(("defense", registry.typed(defense)))
    if options.labels is not None and (defense.group_columns or defense.kind == "model"):
        flags.append(("labels", _path(options.labels, "LABELS")))
    if defense.kind == "model":
        start = ["train"]
        attack, secret = next(((row["attack"], row["secret"]) for row in rows if row.get("price")), ("cnn", None))
        flags += [("data", file) for file in files]
        flags += [("runs", None if options.runs is None else _path(options.runs, "RUNS"))]
        flags += [("label_column", column) for column in options.label_columns if len(options.label_columns) == 1]
        flags += [("attack", attack), ("secret", secret), ("out", "model.safetensors")]
    else:
        start = ["protect", *(files or ["READINGS"])]
        flags += [("audit", Path(options.out) / "results.json" if options.out and files else None)]
        flags += [("out", "release.parquet")]
    words = [word for key, value in flags if value is not None for word in (f"--{key.replace('_', '-')}", str(value))]
    return shlex.join(["audit", *start, *words])


def _path(source: object, otherwise: str) -> str:
    """The text of a DataFrame would hold ids and readings."""
    if not isinstance(source, str | PathLike):
        return otherwise
    return f"./{source}" if str(source).startswith("-") else str(source)
