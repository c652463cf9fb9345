"""Assembling the record that becomes results.json."""

import platform
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from importlib.metadata import version
from os import PathLike
from typing import Any

import audit
from audit.contracts import Defense
from audit.datasets import DATASETS
from audit.harness.cells import Cell, in_planned_order
from audit.options import RunOptions
from audit.parameters import spell
from audit.results.pictures import picture
from audit.results.recommendation import recommend
from audit.scoring.rows import Row, Skip
from audit.study.study import Study

FORMAT = 1
_LIBRARIES = ("numpy", "scipy", "scikit-learn", "torch", "numba")


def environment() -> dict[str, str]:
    """The versions that a result can depend on."""
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}


@dataclass(frozen=True, eq=False)
class Evaluation:
    """All that was found about one defense."""

    defense: Defense
    rows: list[Row]
    entry: dict[str, Any] | None  # for the record's `defenses`; None for a control that nobody named
    heatmaps: dict[str, Any]  # by secret


def build_record(
    study: Study, options: RunOptions, cells: Sequence[Cell], skips: Sequence[Skip], evaluations: Sequence[Evaluation]
) -> dict[str, Any]:
    """The record, with its rows in the order of the plan."""
    rows = in_planned_order((row for evaluation in evaluations for row in evaluation.rows), cells)
    entries = {each.defense: each.entry | {"description": describe(each.defense)} for each in evaluations if each.entry}
    return {
        "format": FORMAT,
        "version": audit.__version__,
        "date": date.today().isoformat(),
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
            "public": sorted(set(options.public)),
            "prevalence": options.prevalence,
            "whole_panel": options.whole_panel,
        },
        "data": study.facts() | ({"credit": DATASETS[options.dataset].credit} if options.dataset else {}),
        "attacks": {
            cell.attack.spec: {"summary": cell.attack.summary(), "assumes": cell.attack.assumes} for cell in cells
        },
        "results": rows,
        "defenses": list(entries.values()),
        "recommendation": recommend(options, study.plain.fleet, list(entries), list(entries.values()), rows),
        "skipped": [skip._asdict() for skip in skips],
        "pictures": [picture(case, _heatmaps(evaluations, secret), options) for secret, case in study.cases.items()],
    }


def describe(defense: Defense) -> str:
    """What a defense does, from its docstring, and what its first parameter and any changed ones mean."""
    return " Then: ".join(map(_describe_link, defense.links))


def _describe_link(link: Defense) -> str:
    said = [link.summary() or f"The plug-in {link.name} does not describe itself"]
    given = [(link.params[name], value) for name, value in link.get_params().items() if value is not None]
    for at, (declared, value) in enumerate(given):
        if not at or spell(value) != spell(declared.default):
            meaning = declared.help.partition(". ")[0].rstrip(".")
            said.append(f"{meaning} ({declared.key}): {spell(value)}")
    return " ".join(f"{each.rstrip('.')}." for each in said)


def _heatmaps(evaluations: Sequence[Evaluation], secret: str) -> dict[str, Any]:
    return {each.defense.spec: each.heatmaps[secret] for each in evaluations if each.heatmaps.get(secret)}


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
