"""Suites: TOML files that hold the options of `audit run`, and any published figures to show beside the results."""

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from audit.datasets import DATASETS
from audit.errors import AuditError
from audit.options import RunOptions
from audit.parameters import spell
from audit.plugins.specs import attacks_from

FORMAT = 1
METRICS = ("precision", "recall", "f1", "accuracy", "auc", "average_precision", "miou", "iou", "top1")
_FOLDER = Path(__file__).parent
_PATHS = ("data", "labels", "runs", "release", "key", "holdout", "out")
_SPECS = ("attacks", "defenses")
# Users' own readings replace a suite's homes, and their own truth replaces its secrets.
_DISPLACES = {
    "data": ("days", "interval_minutes", "dataset"),
    "dataset": ("days", "interval_minutes", "data", "labels", "runs"),
    "labels": ("secrets",),
    "runs": ("secrets",),
}
# The file of a plug-in, or of a saved model, within `name:key=value`.
_PATH_IN_SPEC = re.compile(r"""(?:^|(?<=\+))[^+=]+?\.py(?=:\w)|(?<=[:,]from=)[^,"']+|(?<=[:,]from=["'])[^"']+""")


def names() -> dict[str, str]:
    """The suites that come with the package, each with its description."""
    return {path.stem: _read(path)["description"] for path in sorted(_FOLDER.glob("*.toml"))}


def with_suite(given: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any] | None]:
    """The options of a run with those of its suite filled in, and the facts about that suite, if it has one."""
    options, facts = filled_in(given)
    if options.get("dataset") != given.get("dataset"):  # one that was typed has been provided
        DATASETS[options["dataset"]].provide()
    return options, facts


def filled_in(given: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any] | None]:
    """As `with_suite`, but it fetches no data set."""
    asked = RunOptions(**given)
    if asked.suite is None:
        return given, None
    path = _FOLDER / f"{asked.suite}.toml" if asked.suite in names() else Path(asked.suite).expanduser()
    if not path.is_file():
        raise AuditError(f"There is no suite or file named {asked.suite!r}. The known suites: {', '.join(names())}.")
    try:
        table = _read(path)
        facts = {
            "name": path.stem,
            "description": str(table.pop("description", "")),
            "published": _published(table.pop("published", {})),
        }
        options = _options(table, path.parent)
    except AuditError as error:
        raise AuditError(f"In the suite {path}: {error}") from None
    typed = asked.given_params()
    for name, displaced in _DISPLACES.items():
        if name in typed:
            options = {each: value for each, value in options.items() if each not in displaced}
    return options | typed, facts


def beside_published(facts: dict[str, Any], rows: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """The `suite` part of the record: each published figure with `ours` on the undefended data, or None."""

    def ours(figure: dict[str, Any]) -> dict[str, float] | None:
        for row in rows:
            same_test = row["defense"] == "none" and row["question"] == figure["question"]
            if same_test and _words(figure["attack"]) <= _words(row["attack"]):
                return row["metrics"].get(figure["metric"])
        return None

    return facts | {"published": [figure | {"ours": ours(figure)} for figure in facts["published"]]}


def _words(spec: str) -> set[str]:
    return set(re.split("[:,]", spec))


def _read(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise AuditError(f"It is not TOML in UTF-8: {error}.") from None
    if (version := str(table.pop("format", FORMAT))) != str(FORMAT):
        raise AuditError(f"Its format is {version}, and this meter-audit reads {FORMAT}. A newer one may read it.")
    return table


def _options(table: dict[str, Any], folder: Path) -> dict[str, Any]:
    options = RunOptions(**{key.replace("-", "_"): value for key, value in table.items()}).given_params()
    if len(options) < len(table):
        raise AuditError("An option is set twice, under two spellings.")
    if not options:
        raise AuditError("It sets no option of audit run.")
    if "suite" in options:
        raise AuditError("A suite cannot name another suite.")

    def placed(name: str, text: object) -> str:
        if not isinstance(text, str):
            raise AuditError(f"{RunOptions.params[name].key} must be text, not {text!r}.")
        if name in _SPECS:
            return _PATH_IN_SPEC.sub(lambda found: placed("data", found[0].strip()), text)
        return str(folder / Path(text).expanduser())

    for name in options.keys() & {*_PATHS, *_SPECS}:
        value = options[name]
        options[name] = tuple(placed(name, each) for each in value) if isinstance(value, tuple) else placed(name, value)
    return options


def _published(tables: object) -> list[dict[str, Any]]:
    """`[published.ATTACK]` tables as a list of figures."""
    if not isinstance(tables, dict) or not all(isinstance(each, dict) for each in tables.values()):
        raise AuditError("Published figures go in a table for each attack, such as [published.cnn].")
    figures = []
    for spec, table in tables.items():
        attack: Any = attacks_from([spec])[0]
        pairs = ",".join(f"{attack.params[name].key}={spell(value)}" for name, value in attack.given_params().items())
        locates = "locate" in attack.questions and table.keys() & {"miou", "iou"}
        about = {
            "attack": f"{attack.name}:{pairs}".removesuffix(":"),
            "question": "locate" if locates else attack.questions[0],
            "note": str(table.pop("note", "")),
        }
        for metric, value in table.items():
            if metric not in METRICS:
                raise AuditError(
                    f"{metric!r} under [published.{spec}] is not one of {', '.join(METRICS)}. "
                    "Options go above the first table."
                )
            if type(value) not in (int, float) or not 0 <= value <= 1:
                raise AuditError(f"The published {metric} of {spec} must be a share from 0 to 1, not {value!r}.")
            figures.append(about | {"metric": metric, "value": value})
    return figures
