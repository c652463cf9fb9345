"""The answer to "what may I release?": the defenses that hold, the most useful first."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from audit.contracts import Defense
from audit.data.files import typed_path
from audit.data.readings import Fleet
from audit.hints import FileOptions
from audit.options import RunOptions
from audit.plugins import registry
from audit.publishing.public_facts import facts_of
from audit.publishing.spending import spent_by
from audit.scoring.rows import Row

Entry = dict[str, Any]
Flag = tuple[str, object]  # left out where the value is None


def recommend(
    options: RunOptions, fleet: Fleet, defenses: Sequence[Defense], entries: Sequence[Entry], rows: Sequence[Row]
) -> dict[str, Any]:
    """`entries` are the record's, one for each defense."""
    holds, others = [], []
    for defense, entry in zip(defenses, entries, strict=True):
        own = [row for row in rows if row["defense"] == defense.spec]
        names = _picked(entry, "defense", "label")
        if entry["verdict"] == "holds":
            command = _command(options, fleet, defense, entry, own)
            holds.append(names | {"utility_loss": entry["utility_loss"], "command": command})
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


def _command(options: RunOptions, fleet: Fleet, defense: Defense, entry: Entry, rows: Sequence[Row]) -> str:
    """Words in capitals stand for inputs that were no files, or that a simulated audit cannot know."""
    files = [typed_path(each, "READINGS") for each in options.data]
    given = {each.key: getattr(options, name) for name, each in FileOptions.params.items()} if files else {}
    if spent_by(entry["guarantee"]) and (files or defense.kind != "model"):
        given |= facts_of(fleet) if files else {"from": "FIRST_DAY", "to": "LAST_DAY", "interval-minutes": "MINUTES"}
    flags = [("dataset", options.dataset), *given.items(), ("defense", registry.typed(defense))]
    if options.dataset:  # where its files lie differs between machines
        files = []
    elif not files and defense.kind != "model":
        files = ["READINGS"]
    own_labels = options.get_params()["labels"] is not None
    if (own_labels and defense.kind == "model") or (defense.group_columns and (own_labels or not options.dataset)):
        flags.append(("labels", typed_path(options.labels, "LABELS")))
    if defense.kind == "model":
        start, flags = ["train"], [*flags, *_training_flags(options, files, rows)]
    else:
        start, flags = ["protect", *files], [*flags, *_protecting_flags(options, entry)]
    words = [word for key, value in flags if value is not None for word in (f"--{key.replace('_', '-')}", str(value))]
    return shlex.join(["audit", *start, *words])


def _training_flags(options: RunOptions, files: Sequence[str], rows: Sequence[Row]) -> list[Flag]:
    attack, secret = next(((row["attack"], row["secret"]) for row in rows if row.get("price")), ("cnn", None))
    flags: list[Flag] = [("data", file) for file in files]
    flags += [("runs", None if options.runs is None else typed_path(options.runs, "RUNS"))]
    flags += [("label_column", column) for column in options.label_columns if len(options.label_columns) == 1]
    return [*flags, ("attack", attack), ("secret", secret), ("out", "model.safetensors")]


def _protecting_flags(options: RunOptions, entry: Entry) -> list[Flag]:
    """A saved audit of the same files brings its limits along. Without one, only a proof can do."""
    flags: list[Flag] = []
    if options.out and options.data:
        flags.append(("audit", typed_path(Path(options.out) / "results.json", "RESULTS")))
    elif entry["basis"] != "proof":
        flags.append(("audit", "RESULTS"))
    else:
        limits = {name: getattr(options, name) for name in ("max_risk", "max_exposed")}
        flags += [(name, value) for name, value in limits.items() if value != options.params[name].default]
    return [*flags, ("out", "release.parquet")]
