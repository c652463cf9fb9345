"""The results record: reading one that anybody may have written, and finding things in it."""

import json
from collections.abc import Callable, Hashable, Iterable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

Record = dict[str, Any]
Row = dict[str, Any]
Entry = dict[str, Any]  # one of the record's `defenses`
Figure = dict[str, float]  # value, low and high

FORMAT = 1
MAX_BYTES = 50_000_000  # a grid of a thousand rows takes a fifth of this
MAX_SPECS = 300  # attacks, or defenses: the work of drawing a grid grows with their product
SCHEMA = Path(__file__).with_name("results.schema.json")
MAIN_SCORE = {"detect": "auc", "locate": "iou", "identify": "top1", "member": "auc"}
CONTROL = "none"
FILE = "file"  # stands for the defense of a release that another tool made
SEVERITY = {None: -1, "holds": 0, "inconclusive": 1, "leaks": 2}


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


class Topic(NamedTuple):
    """What the attacker wants to know."""

    question: str
    secret: str | None
    of_sums: bool = False  # for `member`: who is in which sum, and not who is in the release at all


def topic_of(row: Row) -> Topic:
    of_sums = "group_size" in row or row["attack"].startswith("group-member")  # a failed row has only its name
    return Topic(row["question"], row["secret"], of_sums)


def main_score(row: Row) -> Figure | None:
    return row["metrics"].get(MAIN_SCORE[row["question"]])


def risk_of(row: Row) -> Figure | None:
    return row["metrics"].get("risk")


def few_leak(row: Row) -> bool:
    """Whether a few homes, judged by themselves, leak. The figures of the whole fleet need not show it."""
    return bool(row.get("few") and row["few"]["leaks"])


def judged(rows: Iterable[Row]) -> list[Row]:
    """The rows whose risk counts. That of a guess, or of a private model at its own task, does not."""
    return [row for row in rows if row["verdict"] and not row["guess"] and risk_of(row)]


def worst(rows: Iterable[Row]) -> Row | None:
    """The row with the highest risk, among those that leak if any does."""
    return max(judged(rows), key=lambda row: (row["verdict"] == "leaks", row["metrics"]["risk"]["value"]), default=None)


def grouped[Item, Key: Hashable](items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """In order of first appearance."""
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def candidates(record: Record) -> list[Entry]:
    """The defenses on trial, the best first: by verdict, and those that hold in the order of the recommendation."""
    places = {each["defense"]: at for at, each in enumerate(record["recommendation"]["holds"])}
    on_trial = [entry for entry in record["defenses"] if entry["defense"] != CONTROL]
    return sorted(on_trial, key=lambda entry: (SEVERITY[entry["verdict"]], places.get(entry["defense"], len(places))))


def ranked(record: Record) -> list[Entry]:
    """Every defense in the order in which it is shown: the candidates, and then the control."""
    return candidates(record) + [entry for entry in record["defenses"] if entry["defense"] == CONTROL]


def by_defense(record: Record) -> dict[str, list[Row]]:
    """Every defense's rows, as `ranked`. A control that nobody named comes last."""
    listed: dict[str, list[Row]] = {entry["defense"]: [] for entry in ranked(record)}
    return listed | grouped(record["results"], lambda row: row["defense"])


def by_topic(record: Record) -> dict[Topic, list[Row]]:
    """Every topic's rows, with the defenses as `ranked`."""
    places = {defense: at for at, defense in enumerate(by_defense(record))}
    topics = grouped(record["results"], topic_of)
    return {topic: sorted(rows, key=lambda row: places[row["defense"]]) for topic, rows in topics.items()}


def proved_bounds(entry: Entry) -> tuple[float, float] | None:
    """The most that `risk` and `exposed` can be, if the defense holds by proof."""
    guarantee = entry["guarantee"] or {}
    bounds = guarantee.get("risk_bound"), guarantee.get("exposed_bound")
    if entry["verdict"] != "holds" or entry.get("basis") != "proof" or guarantee.get("claimed"):
        return None
    return None if bounds[0] is None or bounds[1] is None else (bounds[0], bounds[1])
