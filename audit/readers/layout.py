"""The role of each column that does not tell the time: the home, the channel, the unit, and the readings."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from audit.errors import AuditError
from audit.options import Hints
from audit.readers.cells import distinct, is_number, is_text
from audit.readers.documents import NoReadings
from audit.readers.grids import Batch
from audit.readers.timing import Timing, slot_columns
from audit.readers.vocabulary import (
    ID_CONCEPTS,
    METERING_POINT,
    id_rank,
    is_known,
    meaning_of,
    names_channel,
    not_electricity,
    obis_unit,
    plain,
    unit_in,
    word,
)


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


def _listed(headers: Sequence[str]) -> str:
    return ", ".join(map(repr, headers[:8])) + ", ..." * (len(headers) > 8)


def _home_in(header: str) -> tuple[str, str]:
    """The part of a header that names a home, if any, and the rest."""
    if found := METERING_POINT.search(header):
        return found[0], header[found.end() :]
    if word(header, "circuit") or (word(header, "tariff", "controlled") and not word(header, *ID_CONCEPTS)):
        return "", header
    tokens = [token for token in re.finditer(r"[^\s_()\[\],/-]+", header) if not is_known(token[0])]
    name = header[tokens[0].start() : tokens[-1].end()] if tokens else ""
    if names_channel(header) and not re.search(r"\d", name) and not word(name, *ID_CONCEPTS):
        return "", header  # more likely a kind of consumption than someone's
    return name, header.replace(name, " ", 1)


class Layout:
    def __init__(self, header: Sequence[str], sample: Batch, timing: Timing, hints: Hints) -> None:
        self.header, self.sample, self.roles = header, sample, dict(timing.roles)
        self.passed_over: set[str] = set()
        slots = None if timing.has_time else slot_columns(header, hints.stamps)
        chosen = self._chosen(hints.column) if hints.column and not slots else None
        self.roles |= dict.fromkeys(slots[0] if slots else [] if chosen is None else [chosen], "readings")

        self.unit = next(iter(self._claim("unit", self._holds_units)), None)
        self.revision = next(iter(self._claim("revision", lambda at: bool(word(header[at], "revision")))), None)
        self.quality = self._claim("quality", lambda at: bool(word(header[at], "quality")) and not unit_in(header[at]))
        self.channel = self._claim("channel", self._holds_channels)
        self.home = self._home_column(timing, is_day_row=bool(slots))
        if slots:
            self.streams = [Stream(slots[0], "", unit_in(header[slots[0][0]]), starts=slots[1], length=slots[2])]
        else:
            self.streams = self._streams([chosen] if chosen is not None else self._candidates(timing))
        if timing.day_code is not None:
            self.streams = [replace(stream, unit=stream.unit or hints.unit or "kWh") for stream in self.streams]

    def _free(self) -> list[int]:
        return [at for at in range(min(len(self.header), len(self.sample))) if at not in self.roles]

    def _claim(self, role: str, fits: Callable[[int], bool]) -> list[int]:
        columns = [at for at in self._free() if not self._is_blank(at) and fits(at)]
        self.roles |= dict.fromkeys(columns, role)
        return columns

    def _is_blank(self, at: int) -> bool:
        return not distinct(self.sample[at][:8]) and not distinct(self.sample[at], 30)

    def _is_numeric(self, at: int) -> bool:
        column = self.sample[at]
        if not is_text(column):
            return any(
                test(column.type)
                for test in (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_null)
            )
        cells = distinct(column[:8]) or distinct(column, 30)
        return 2 * sum(map(is_number, cells)) >= len(cells)

    def _chosen(self, name: str) -> int:
        for spelled in (str.strip, plain):
            if len(fitting := [at for at, cell in enumerate(self.header) if spelled(cell) == spelled(name)]) == 1:
                return fitting[0]
        raise AuditError(
            f"--column {name!r} is not exactly one of its columns: {_listed(list(filter(None, self.header)))}."
        )

    def _holds_units(self, at: int) -> bool:
        if self._is_numeric(at):
            return False
        return bool(word(self.header[at], "unit")) or all(
            unit_in(cell) and len(cell) < 4 for cell in distinct(self.sample[at], 9)
        )

    def _holds_channels(self, at: int) -> bool:
        if word(self.header[at], "channel") and not unit_in(self.header[at]):
            return not self._is_numeric(at) or all(map(names_channel, distinct(self.sample[at], 9)))
        return (
            not self._is_numeric(at)
            and id_rank(self.header[at]) is None
            and all(map(names_channel, distinct(self.sample[at], 9)))
        )

    def _home_column(self, timing: Timing, is_day_row: bool) -> int | None:
        free = [at for at in self._free() if not self._is_blank(at)]
        # In a wide table, `Meter 7` heads readings and not ids.
        named = [
            at
            for at in free
            if id_rank(self.header[at]) is not None and not re.search(r"\d|\b[A-Z]$", self.header[at].replace("_", " "))
        ]
        named = [
            at
            for at in named
            if not self._is_numeric(at)
            or not any(re.search(r"[.,]\d*[1-9]", cell) for cell in distinct(self.sample[at], 9))
        ]
        stamps_repeat = len(timing.start) == 1 and len(self.sample[timing.start[0]].unique()) < 0.6 * len(
            self.sample[0]
        )
        if not stamps_repeat:  # an `id` that differs in every row only numbers the rows
            named = [
                at
                for at in named
                if plain(self.header[at]) != "id" or not 2 < len(self.sample[at].unique()) == len(self.sample[at])
            ]
        if not any(self.header) and len(free) > 1:
            named = free[:1]
        elif not named and (stamps_repeat or is_day_row) and not self.channel:
            unknown = [
                at
                for at in free
                if not is_known(self.header[at]) and not word(self.header[at], "other", "time", "statistic")
            ]
            named = [
                at
                for at in unknown
                if stamps_repeat and (not self._is_numeric(at) or (at < timing.start[0] and self.header[at]))
            ][:1]
        home = min(named, key=lambda at: (id_rank(self.header[at]) or 0, not word(self.header[at], "id")), default=None)
        self.roles |= dict.fromkeys(named, "ignored") | ({} if home is None else {home: "household"})
        return home

    def _candidates(self, timing: Timing) -> list[int]:
        """The columns that may hold readings."""
        columns = []
        for at in self._free():
            header = self.header[at]
            if (
                at in timing.kinds
                or not self._is_numeric(at)
                or (not header and (any(self.header) or self._is_blank(at)))
            ):
                continue
            if reason := not_electricity(header):
                self.passed_over.add(reason)
            elif (
                not word(header, "other")
                and not re.search("[$€£%°]", header)
                and plain(header) not in ("index", "no", "nr", "row")
            ):
                columns.append(at)
        if not columns and self.passed_over:
            raise NoReadings(
                f"It has no readings of active electricity, only {' and '.join(sorted(self.passed_over))}."
            )
        if not self._free():
            raise NoReadings("It has no readings, only stamps.")
        if not columns:
            raise AuditError(
                f"No column holds readings. Name it with --column: {_listed(list(filter(None, self.header)))}."
            )
        return columns

    def _streams(self, columns: list[int]) -> list[Stream]:
        parts = {
            at: _home_in(self.header[at])
            for at in columns
            if not word(self.header[at], "statistic") or unit_in(self.header[at])
        }
        homes = {at: part for at, part in parts.items() if part[0]}
        others = [
            at for at, (name, words) in parts.items() if not name and not word(words, "total") and is_known(words)
        ]
        many = len({name for name, _ in homes.values()})
        if (
            self.home is None
            and (many > 1 and not any(meaning_of(self.header[at]).direction == "net" for at in others))
            and (many > 2 * len(others))
        ):
            return self._wide(homes | {at: (self.header[at], "") for at in others if word(self.header[at], "tariff")})
        measured = [at for at in columns if is_known(self.header[at]) and not word(self.header[at], "circuit")]
        return self._channels(measured or columns)

    def _wide(self, homes: dict[int, tuple[str, str]]) -> list[Stream]:
        groups = defaultdict(list)
        for at, (_, words) in homes.items():
            groups[plain(words) and words.strip(), unit_in(words)].append(at)
        if any(unit for _, unit in groups) and self.unit is None:  # then a column without a unit is something else
            groups = {
                key: columns
                for key, columns in groups.items()
                if key[1] or len(columns) > 1 or re.search(r"\d", self.header[columns[0]])
            }
        units = {unit for _, unit in groups} - {None}
        shared = units.pop() if len(units) == 1 else None
        return [
            Stream(columns, words, unit or shared, [homes[at][0] for at in columns])
            for (words, unit), columns in groups.items()
        ]

    def _channels(self, columns: list[int]) -> list[Stream]:
        """Columns of one home. Those that overlap are ranked later, by their meaning; here only equals are a problem."""
        streams = [
            Stream([at], self.header[at], unit_in(self.header[at]) or obis_unit(self.header[at])) for at in columns
        ]
        if any(word(stream.words, "import") for stream in streams):
            streams = [
                replace(each, words=f"export {each.words}") if word(each.words, "either_way") else each
                for each in streams
            ]
        substitutes = [stream for stream in streams if word(stream.words, "substitute") and len(streams) > 1]
        rivals = defaultdict(list)
        for stream in streams:
            if stream not in substitutes:
                rivals[meaning_of(stream.words), stream.unit in ("kW", "W")].append(stream)
        streams = [self._best(group) for group in rivals.values()]
        units = [stream.unit for stream in streams if stream.unit]
        if units:  # beside columns that have a unit, one without it must at least say what it is
            streams = [
                replace(each, unit=each.unit or units[0]) for each in streams if each.unit or names_channel(each.words)
            ]
        points = [METERING_POINT.findall(stream.words)[:1] if self.home is None else [] for stream in streams]
        streams = [
            replace(each, homes=point, words=_home_in(each.words)[1]) if point else each
            for each, point in zip(streams, points, strict=True)
        ]
        return streams + [replace(streams[0], columns=each.columns, revision=-1) for each in substitutes]

    def _best(self, rivals: list[Stream]) -> Stream:
        for is_better in (
            lambda stream: not self._is_blank(stream.columns[0]),
            lambda stream: stream.unit,
            lambda stream: not word(stream.words, "reading"),
            lambda stream: not word(stream.words, "statistic") or word(stream.words, "mean"),
        ):
            rivals = list(filter(is_better, rivals)) or rivals
        if len(rivals) > 1 and not self._is_blank(rivals[0].columns[0]):
            raise AuditError(
                f"Several columns could be the readings. Choose with --column: {_listed([each.words for each in rivals])}."
            )
        return rivals[0]
