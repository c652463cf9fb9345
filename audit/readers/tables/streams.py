"""What the columns of numbers are: the channels of one home, a slot of the day each, or on evidence a home each."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from audit.hints import Hints
from audit.readers.cells import Numbers
from audit.readers.records import POWER_UNITS
from audit.readers.refusals import Unclear
from audit.readers.tables.columns import Column, chosen, listed, positions
from audit.readers.tables.slots import Slots, counted_slots, slot_columns
from audit.readers.vocabulary import (
    ID_CONCEPTS,
    METERING_POINT,
    Rank,
    is_known,
    meaning_of,
    names_channel,
    obis_unit,
    plain,
    spelled_out,
    unit_in,
    word,
)

_TOKEN = re.compile(r"[km][ _]?w[ _]?h?\b|[^\s_()\[\],/-]+", re.IGNORECASE)
_NO_ID = re.compile(r"^\d+ ?(min\w*|[ap]m)$|\d\.\d+\.\d|\d:\d\d", re.IGNORECASE)  # a length, a time or an OBIS code
_MANY_ALIKE = 8  # headers that differ only in a number: more than a meter has tariffs or phases


@dataclass(frozen=True, eq=False)
class Stream:
    """Columns of readings that are read together: one, or one for each home, or one for each slot of a day."""

    columns: list[int]
    words: str  # that say what is measured
    unit: str | None
    homes: list[str] = field(default_factory=list)
    starts: np.ndarray | None = None  # minute of the day, or the slot's number where `is_counted`
    length: int = 0
    is_counted: bool = False
    revision: int = 0


def stated_streams(columns: Sequence[Column], hints: Hints, has_time: bool) -> list[Stream]:
    """Those that the user names. Several of one direction add up, unless they are the slots of a day."""
    streams = []
    for direction, names in (("import", hints.import_column), ("export", hints.export_column)):
        own = chosen(columns, names, f"--{direction}-column")
        if not has_time and (slots := slot_columns(own, hints.stamps) or counted_slots(own)):
            streams.append(_day_stream(slots, direction))
            continue
        for number, column in enumerate(own, 1):
            words = direction + f" tariff {number}" * (len(own) > 1) + " cumulative" * column.says("register")
            streams.append(Stream([column.at], words, _unit_of(column)))
    own = chosen(columns, hints.home_columns, "--home-columns")
    return streams + _wide(
        {each: (_home_in(each)[0] or each.header or str(each.at + 1), _unit_of(each) or "") for each in own}
    )


def day_streams(columns: Sequence[Column], stamps: str | None) -> list[Stream]:
    """Those of a table whose rows hold a whole day each, with a set of columns for each channel."""
    by_words = defaultdict(list)
    for column in columns:
        by_words[word(column.header, "export", "generation", "reactive")].append(column)
    found = {words: slot_columns(own, stamps) for words, own in by_words.items()}
    return [_day_stream(slots, words) for words, slots in found.items() if slots]


def _day_stream(slots: Slots, words: str) -> Stream:
    places, unit = [column.at for column in slots.columns], unit_in(slots.columns[0].header)
    return Stream(places, words, unit, starts=slots.starts, length=slots.length, is_counted=slots.is_counted)


def streams_of(columns: Sequence[Column], has_ids: bool) -> list[Stream]:
    """The streams among these columns of numbers."""
    if not has_ids and (homes := _homes(columns)):
        return _wide(homes)
    whole = [column for column in columns if not column.says("circuit")] or list(columns)
    if any(column.has_fractions for column in whole):  # `solar` may say that a home has panels
        whole = [each for each in whole if _unit_of(each) or set(each.many) not in ({"1"}, {"0", "1"})]
    if any(is_known(column.header) and column.has_fractions and not column.says("mean") for column in whole):
        whole = [column for column in whole if not column.says("mean") or _unit_of(column) in POWER_UNITS]
    measured = [column for column in whole if is_known(_words(column))] or whole
    # Beside a total, a column with a name of its own may be a part of it, or a home.
    totals = [column for column in measured if meaning_of(_words(column)).rank == Rank.TOTAL and column.says("total")]
    named = [each for each in whole if not names_channel(each.header) and each.has_fractions and _home_in(each)[0]]
    if totals and any(_home_in(column)[0] != _home_in(totals[0])[0] for column in named):
        raise _unclear([*totals, *named], has_ids)
    return _channels(measured, has_ids)


def _words(column: Column) -> str:
    """A header, with codes such as GC spelled out. They give no unit here."""
    words = spelled_out(column.header)
    return words if words == column.header else words.removesuffix(" kwh")


def _unit_of(column: Column) -> str | None:
    return unit_in(column.header) or obis_unit(column.header)


def _home_in(column: Column) -> tuple[str, str]:
    """The part of a header that could name a home, and the rest."""
    header = column.header
    if found := METERING_POINT.search(header):
        return found[0], header[found.end() :]
    tokens = [token for token in _TOKEN.finditer(header) if not is_known(token[0])]
    name = header[tokens[0].start() : tokens[-1].end()] if tokens else ""
    return name, header.replace(name, " ", 1).strip()


def _homes(columns: Sequence[Column]) -> dict[Column, tuple[str, str]]:
    """Each column's home and channel, if headers show that the table has a column for each home."""
    columns = [each for each in columns if not each.says("total", "statistic") or re.search(r"\d", each.header)]
    parts = {column: _home_in(column) for column in columns}
    patterns = {column: re.sub(r"\d+", "0", column.header) for column in columns}
    alike = Counter(patterns.values())

    def is_home(column: Column) -> bool:
        name = parts[column][0]
        if column.says("circuit", "channel", "slot_number") or _NO_ID.search(name):
            return bool(METERING_POINT.search(name))
        if re.fullmatch(r"20[0-3]\d", name) and names_channel(column.header) and len(columns) < _MANY_ALIKE:  # a year
            return False
        digits, siblings = len(re.findall(r"\d", name)), alike[patterns[column]]
        is_numbered = siblings >= _MANY_ALIKE or (siblings > 1 and (digits > 1 or name.isdecimal()))
        return (
            (is_numbered and "0" in patterns[column])
            or digits > 2
            or (bool(word(name, *ID_CONCEPTS)) and " " in plain(name))
        )

    homes = {each: parts[each] if parts[each][0] else (each.header, "") for each in columns if is_home(each)}
    if len({name for name, _ in homes.values()}) < 2:
        return {}
    if others := [column for column in columns if column not in homes and column.some]:
        is_clear = len(homes) > 2 * len(others) and not any(column.says("net") for column in others)
        if not is_clear or any(parts[column][0] for column in others):
            raise _unclear(list(homes) if is_clear else columns, has_ids=False)
    return homes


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


def _channels(columns: Sequence[Column], has_ids: bool) -> list[Stream]:
    """Channels that overlap are ranked later, by their meaning. Here only columns of one meaning are a problem."""
    substitutes = [column for column in columns if column.says("substitute") and len(columns) > 1]
    words, homes, rivals = {}, {}, defaultdict(list)
    for column in columns:
        homes[column] = [] if has_ids else METERING_POINT.findall(column.header)[:1]
        # What stands before a metering point is its owner's free text.
        words[column] = _home_in(column)[1] if homes[column] else _words(column)
        if column not in substitutes:
            rivals[meaning_of(words[column]), _unit_of(column) in POWER_UNITS, *homes[column]].append(column)
    groups = [_best(group) for group in rivals.values()]
    if several := next((group for group in groups if len(group) > 1), None):
        firsts = [group[0] for group in groups if meaning_of(words[group[0]]).direction in ("import", "export")]
        raise _unclear(several, has_ids, firsts)
    best = [group[0] for group in groups] or substitutes[:1]
    shared = next(filter(None, map(_unit_of, best)), None)
    streams = [
        Stream([column.at], words[column], _unit_of(column) or shared, homes[column])
        for column in best
        if _unit_of(column) or not shared or names_channel(words[column])
    ]
    return streams + [replace(streams[0], columns=[column.at], revision=-1) for column in substitutes]


def _best(rivals: list[Column]) -> list[Column]:
    """Of columns with one meaning, those that nothing speaks against."""
    for is_better in (lambda column: column.some, _unit_of, lambda column: not column.says("reading")):
        rivals = list(filter(is_better, rivals)) or rivals
    if len(rivals) == 1 or not rivals[0].some:
        return rivals[:1]
    if len({column.header for column in rivals}) == 1:  # the same energy at two intervals: the finer is used
        values = np.array([Numbers("")(column.cells, False) for column in rivals])
        counts, sums = np.count_nonzero(~np.isnan(values), 1), np.nansum(values, 1)
        if np.sort(counts)[-1] > 1.5 * np.sort(counts)[-2] and np.allclose(sums, sums[0], rtol=0.02):
            return [rivals[counts.argmax()]]
    return rivals


def _unclear(columns: Sequence[Column], has_ids: bool, likely: Sequence[Column] = ()) -> Unclear:
    """`likely` holds a column for each channel that is known."""
    problem = f"Several columns could be the readings: {listed(columns)}. Choose one with --column, or give "
    problem += "--import-column and --export-column" + ("." if has_ids else ", or --home-columns if each is a home.")
    sides = {meaning_of(_words(column)).direction: column for column in reversed(likely)}
    if len(sides) > 1:
        return Unclear(problem, import_column=positions([sides["import"]]), export_column=positions([sides["export"]]))
    if not has_ids and len(columns) > 2 and all(len(each.header) > 2 and not is_known(each.header) for each in columns):
        return Unclear(problem, home_columns=positions(columns))
    return Unclear(problem, column=positions(columns[:1]))
