"""The results record: reading one that anybody may have written, and finding things in it."""

import json
from collections.abc import Callable, Hashable, Iterable
from functools import cache
from pathlib import Path
from typing import Any, NoReturn, TypeVar

Record = dict[str, Any]
Row = dict[str, Any]
Figure = dict[str, float]  # value, low and high

FORMAT = 1
MAX_BYTES = 50_000_000  # a grid of a thousand rows takes a fifth of this
MAX_SPECS = 300  # attacks, or defenses: the work of drawing a grid grows with their product
SCHEMA = Path(__file__).with_name("results.schema.json")
MAIN_SCORE = {"detect": "auc", "locate": "iou", "identify": "top1", "member": "auc"}
SEVERITY = {None: -1, "holds": 0, "inconclusive": 1, "leaks": 2}

_Key = TypeVar("_Key", bound=Hashable)
_Item = TypeVar("_Item")


class RecordError(ValueError):
    """A record that cannot be used. The message says why."""


def read_record(path: Path) -> Record:
    """The record in this file, checked against the schema, whose defaults fill in what it leaves out."""
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise RecordError(f"{path} is not a results.json: it is larger than {MAX_BYTES // 10**6} MB.")
    try:
        record = json.loads(content, parse_constant=_refuse)
        if isinstance(record, dict) and isinstance(record.get("format"), int) and record["format"] > FORMAT:
            raise RecordError(f"{path} has format {record['format']}, newer than {FORMAT}. Upgrade meter-audit.")
        _validator()(record)
    except RecordError:
        raise
    except (ValueError, RecursionError) as error:
        detail = str(error).removeprefix("data").lstrip(". ")[:200]
        raise RecordError(f"{path} is not a results.json written by `audit run`: {detail}.") from None
    _check_grid(record, path)
    return record


def _check_grid(record: Record, path: Path) -> None:
    rows, entries = record["results"], record["defenses"]
    for keys in ([row_key(row) for row in rows], [entry["defense"] for entry in entries]):
        if len(set(keys)) < len(keys):
            raise RecordError(f"{path} lists a result twice, so it was not written by `audit run`.")
    if max(len({row["attack"] for row in rows}), len({each["defense"] for each in rows + entries})) > MAX_SPECS:
        raise RecordError(f"{path} has more than {MAX_SPECS} attacks or defenses, too many to show.")


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a number")


@cache
def _validator() -> Callable[[Any], Any]:
    import fastjsonschema

    return fastjsonschema.compile(json.loads(SCHEMA.read_bytes()))


def row_key(row: Row) -> tuple[str, str, str | None, str]:
    return row["attack"], row["question"], row["secret"], row["defense"]


def topic_of(row: Row) -> tuple[str, str | None]:
    """What the attacker wants to know."""
    return row["question"], row["secret"]


def main_score(row: Row) -> Figure | None:
    return row["metrics"].get(MAIN_SCORE[row["question"]])


def worst(rows: Iterable[Row]) -> Row | None:
    """The row with the gravest verdict and, among those, the highest risk. Prices and guesses do not count."""
    judged = [row for row in rows if row["verdict"] and not row["guess"] and row["metrics"].get("risk")]
    return max(judged, key=lambda row: (row["verdict"] == "leaks", row["metrics"]["risk"]["value"]), default=None)


def grouped(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    """In order of first appearance."""
    groups: dict[_Key, list[_Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def by_defense(record: Record) -> dict[str, list[Row]]:
    """Every defense's rows. A control that nobody named comes last."""
    listed: dict[str, list[Row]] = {entry["defense"]: [] for entry in record["defenses"]}
    return listed | grouped(record["results"], lambda row: row["defense"])
