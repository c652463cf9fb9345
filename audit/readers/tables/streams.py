"""What the columns of numbers are: a home each, or the channels of one home."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from audit.errors import AuditError
from audit.readers.records import POWER_UNITS
from audit.readers.tables.columns import Column, listed
from audit.readers.vocabulary import (
    ID_CONCEPTS,
    METERING_POINT,
    is_known,
    meaning_of,
    names_channel,
    obis_unit,
    unit_in,
    word,
)

_TOKEN = re.compile(r"[km][ _]?w[ _]?h?\b|[^\s_()\[\],/-]+", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Stream:
    """Columns of readings that are read together: one, or one for each home, or one for each slot of a day."""

    columns: list[int]
    words: str  # that say what is measured
    unit: str | None
    homes: list[str] = field(default_factory=list)
    starts: np.ndarray | None = None  # minute of the day
    length: int = 0
    revision: int = 0


def streams_of(columns: Sequence[Column], has_ids: bool) -> list[Stream]:
    if not has_ids and (homes := _homes(columns)):
        return _wide(homes)
    measured = [column for column in columns if is_known(column.header) and not column.says("circuit")]
    return _channels(measured or columns, has_ids)


def _home_in(header: str) -> tuple[str, str]:
    """The part of a header that names a home, if any, and the rest."""
    if found := METERING_POINT.search(header):
        return found[0], header[found.end() :]
    if (
        word(header, "circuit")
        or re.match(r"A[+-](?!\w)", header)
        or (word(header, "tariff", "controlled") and not word(header, *ID_CONCEPTS))
    ):
        return "", header
    tokens = [token for token in _TOKEN.finditer(header) if not is_known(token[0])]
    name = header[tokens[0].start() : tokens[-1].end()] if tokens else ""
    if names_channel(header) and not re.search(r"\d", name) and not word(name, *ID_CONCEPTS):
        return "", header  # more likely a kind of consumption than someone's
    return name, header.replace(name, " ", 1).strip()


def _homes(columns: Sequence[Column]) -> dict[Column, tuple[str, str]]:
    """Each column's home and channel if the table is wide: most headers name a home, and at least two differ."""
    parts = {
        column: _home_in(column.header)
        for column in columns
        if not column.says("total", "statistic") or re.search(r"\d", column.header)
    }
    homes = {column: part for column, part in parts.items() if part[0]}
    others = [column for column in parts if column not in homes]
    count = len({name for name, _ in homes.values()})
    if count < 2 or count <= 2 * len(others) or any(column.says("net") for column in others):
        return {}
    if any(unit_in(words) for _, words in homes.values()):  # then a bare word without a unit is something else
        homes = {each: part for each, part in homes.items() if unit_in(part[1]) or re.search(r"\d", part[0])}
    return homes | {column: (column.header, "") for column in others if column.says("tariff")}  # a home may be `T1`


def _wide(homes: dict[Column, tuple[str, str]]) -> list[Stream]:
    groups = defaultdict(list)
    for column, (_, words) in homes.items():
        groups[words].append(column)
    units = set(map(unit_in, groups)) - {None}
    shared = units.pop() if len(units) == 1 else None
    return [
        Stream([each.at for each in columns], words, unit_in(words) or shared, [homes[each][0] for each in columns])
        for words, columns in groups.items()
    ]


def _unit_of(column: Column) -> str | None:
    return unit_in(column.header) or obis_unit(column.header)


def _channels(columns: Sequence[Column], has_ids: bool) -> list[Stream]:
    """Channels that overlap are ranked later, by their meaning. Here only columns of one meaning are a problem."""
    substitutes = [column for column in columns if column.says("substitute") and len(columns) > 1]
    has_import = any(column.says("import") for column in columns)
    words, homes, rivals = {}, {}, defaultdict(list)
    for column in columns:
        homes[column] = [] if has_ids else METERING_POINT.findall(column.header)[:1]
        # What stands before a metering point is its owner's free text.
        words[column] = _home_in(column.header)[1] if homes[column] else column.header
        words[column] += " export" * (has_import and column.says("either_way"))
        if column not in substitutes:
            rivals[meaning_of(words[column]), _unit_of(column) in POWER_UNITS, *homes[column]].append(column)
    best = [_best(group) for group in rivals.values()] or substitutes[:1]
    shared = next(filter(None, map(_unit_of, best)), None)
    streams = [
        Stream([column.at], words[column], _unit_of(column) or shared, homes[column])
        for column in best
        if _unit_of(column) or not shared or names_channel(column.header)
    ]
    return streams + [replace(streams[0], columns=[column.at], revision=-1) for column in substitutes]


def _best(rivals: list[Column]) -> Column:
    for is_better in (
        lambda column: column.some,
        _unit_of,
        lambda column: not column.says("reading"),
        lambda column: not column.says("statistic") or column.says("mean"),
    ):
        rivals = list(filter(is_better, rivals)) or rivals
    if len(rivals) > 1 and rivals[0].some:
        raise AuditError(f"Several columns could be the readings. Choose with --column: {listed(rivals)}.")
    return rivals[0]
