"""Judging the rows of a run, and assembling the record that becomes results.json."""

import platform
import shlex
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from os import PathLike
from typing import Any

import audit
from audit.contracts import Defense
from audit.harness.cells import Cell, Skip
from audit.options import RunOptions
from audit.results.judging import summarise_defenses
from audit.results.pictures import picture
from audit.scoring.repeats import merge_repeats
from audit.scoring.verdicts import Limits, Row, attack_verdict
from audit.study.study import Study

FORMAT = 1
_LIBRARIES = ("numpy", "scipy", "scikit-learn", "torch", "numba")


def environment() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}


def _key(row: Row, defense: str) -> tuple[object, ...]:
    return row["secret"], row["question"], row["attack"], defense


def judge(played: Sequence[Row], cells: Sequence[Cell], limits: Limits) -> list[Row]:
    """The rows in the order of the plan, each with its verdict."""
    repeats: dict[tuple[object, ...], list[Row]] = {
        (cell.secret, question, cell.attack.spec, cell.defense.spec): []
        for cell in cells
        for question in cell.questions
    }
    for row in played:
        repeats.setdefault(_key(row, row["defense"]), []).append(row)
    rows = {key: merge_repeats(each) for key, each in repeats.items() if each}
    judged = []
    for row in rows.values():
        verdict: tuple[str | None, str] = attack_verdict(row, rows.get(_key(row, row["control"])), limits)
        if row.get("price"):
            verdict = None, "the private model's own score: the price paid, not a protection"
        judged.append(row | {"verdict": verdict[0], "reason": verdict[1]})
    return judged


def build_record(
    study: Study,
    options: RunOptions,
    facts: dict[str, Any],
    defenses: Sequence[Defense],
    cells: Sequence[Cell],
    played: Sequence[Row],
    skips: Sequence[Skip],
    whole_panel: bool,
) -> dict[str, Any]:
    rows = judge(played, cells, Limits(options.max_risk, options.max_exposed))
    skipped = [asdict(skip) for skip in skips]
    return {
        "format": FORMAT,
        "version": audit.__version__,
        "seed": options.seed,
        "device": options.device,
        "effort": options.effort,
        "command": command_line(options),
        "environment": environment(),
        "settings": {
            "folds": options.folds,
            "repeats": options.repeats,
            "max_risk": options.max_risk,
            "max_exposed": options.max_exposed,
            "prevalence": options.prevalence,
            "whole_panel": whole_panel,
        },
        "data": facts,
        "attacks": {
            cell.attack.spec: {"summary": cell.attack.summary(), "assumes": cell.attack.assumes} for cell in cells
        },
        "results": rows,
        **summarise_defenses(study, options, defenses, rows, skipped, whole_panel),
        "skipped": skipped,
        "pictures": _pictures(study, options, defenses, rows),
    }


def _pictures(study: Study, options: RunOptions, defenses: Sequence[Defense], rows: Sequence[Row]) -> list[Any]:
    working = {row["defense"] for row in rows if "error" not in row}
    shown = [defense for defense in defenses if defense.spec in working and not defense.training_rule]
    return [picture(study, case, shown, options) for case in study.cases.values()]


def command_line(options: RunOptions) -> str:
    """The command that repeats this run."""
    words = ["audit", "run"]
    for name, value in options.get_params().items():
        declared = options.params[name]
        if name in ("out", "scheduler", "device") or (not declared.many and value is declared.default):
            continue
        for each in value if declared.many else [value]:
            flag = f"--{declared.key.replace('_', '-')}"
            if each is True:
                words.append(flag)
            elif hasattr(each, "columns") or hasattr(each, "kwh"):
                words += [flag, f"<{type(each).__name__}>"]  # its text would hold ids and readings
            elif isinstance(each, type):
                words += [flag, each.__name__]
            elif isinstance(each, PathLike) or each != declared.default:
                words += [flag, str(each)]
    return shlex.join(words)
