"""The role of each column that does not tell the time: the home, the channel, the unit, and the readings."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from audit.errors import AuditError
from audit.hints import Hints
from audit.readers.cells import as_numpy, coded, distinct
from audit.readers.refusals import NoReadings
from audit.readers.tables.columns import Column, listed
from audit.readers.tables.slots import slot_columns
from audit.readers.tables.streams import Stream, streams_of
from audit.readers.tables.timing import Timing
from audit.readers.vocabulary import (
    id_rank,
    is_bare_id,
    is_known,
    names_channel,
    not_electricity,
    plain,
    unit_in,
    word,
)


class Layout:
    def __init__(self, columns: Sequence[Column], timing: Timing, hints: Hints) -> None:
        self.roles, self.passed_over = dict(timing.roles), set[str]()
        slots = None if timing.has_time else slot_columns(columns, hints.stamps)
        readings = slots.columns if slots else [_chosen(columns, hints.column)] if hints.column else []
        self.roles |= {column.at: "readings" for column in readings}

        self.unit = self._claim(columns, "unit", _holds_units)[:1]
        self.revision = self._claim(
            columns, "revision", lambda each: each.says("revision") and not unit_in(each.header)
        )[:1]
        self.quality = self._claim(columns, "quality", lambda each: each.says("quality") and not unit_in(each.header))
        self.channel = self._claim(columns, "channel", _holds_channels)
        self.home = self._home_column(columns, timing)
        if slots:
            places = [column.at for column in readings]
            self.streams = [Stream(places, "", unit_in(readings[0].header), starts=slots.starts, length=slots.length)]
        else:
            self.streams = streams_of(readings or self._candidates(columns, timing), has_ids=self.home is not None)
        if timing.is_day_code:
            self.streams = [replace(stream, unit=stream.unit or hints.unit or "kWh") for stream in self.streams]

    def _claim(self, columns: Sequence[Column], role: str, fits: Callable[[Column], bool]) -> list[int]:
        places = [column.at for column in columns if column.at not in self.roles and column.some and fits(column)]
        self.roles |= dict.fromkeys(places, role)
        return places

    def _home_column(self, columns: Sequence[Column], timing: Timing) -> int | None:
        free = [column for column in columns if column.at not in self.roles and column.some]
        stamps = [columns[at] for at in timing.start + ([timing.slot[0]] if timing.slot else [])]
        stamps_repeat = _repeat(stamps)
        if not any(column.header for column in columns):
            named = free[:1] if len(free) > 1 else []
        else:
            named = [column for column in free if _holds_ids(column, stamps_repeat)]
        if not named and stamps_repeat and not self.channel:  # something must tell them apart
            unknown = [
                each for each in free if not is_known(each.header) and not each.says("quantity", "attribute", "time")
            ]
            named = [each for each in unknown if not each.is_numeric or (each.header and each.at < stamps[0].at)][:1]
        named.sort(
            key=lambda column: (not is_bare_id(column.header), id_rank(column.header) or 0, not column.says("id"))
        )
        self.roles |= {column.at: "ignored" if place else "household" for place, column in enumerate(named)}
        return named[0].at if named else None

    def _candidates(self, columns: Sequence[Column], timing: Timing) -> list[Column]:
        """The columns that may hold readings."""
        free = [column for column in columns if column.at not in self.roles and column.at not in timing.readers]
        has_header = any(column.header for column in columns)
        numeric = [each for each in free if each.is_numeric and (each.header if has_header else each.some)]
        self.passed_over = set(filter(None, (not_electricity(column.header) for column in numeric)))
        if candidates := list(filter(_may_hold_readings, numeric)):
            return candidates
        if self.passed_over:
            raise NoReadings(
                f"It has no readings of active electricity, only {' and '.join(sorted(self.passed_over))}."
            )
        if not free:
            raise NoReadings("It has no readings, only stamps.")
        raise AuditError(f"No column holds numbers that could be readings. Name it with --column: {listed(free)}.")


def _repeat(stamps: Sequence[Column]) -> bool:
    """Whether many rows share their time with another."""
    times = np.zeros(len(stamps[0].cells), np.int64)
    for column in stamps:
        times = times * len(times) + as_numpy(coded(column.cells).indices)
    return 1 + int(np.count_nonzero(np.diff(np.sort(times)))) < 0.6 * len(times)


def _chosen(columns: Sequence[Column], name: str) -> Column:
    for spelled in (str.strip, plain):
        if len(fitting := [column for column in columns if spelled(column.header) == spelled(name)]) == 1:
            return fitting[0]
    raise AuditError(f"--column {name!r} is not exactly one of its columns: {listed(columns)}.")


def _holds_units(column: Column) -> bool:
    return not column.is_numeric and (
        column.says("unit") or all(unit_in(cell) and len(cell) < 4 for cell in column.some)
    )


def _holds_channels(column: Column) -> bool:
    if column.is_numeric:
        return column.says("channel") and all(map(names_channel, column.some))
    # `Read type` names a channel. `Heating type` describes the home, and its `gas` must not discard the readings.
    words = plain(column.header).split()
    if column.says("channel") and all(
        word(each, "channel", "id_filler", "id", "label") or is_known(each) for each in words
    ):
        return True
    cells = distinct(column.cells, 12)
    return id_rank(column.header) is None and all(map(names_channel, cells)) and bool(word(" ".join(cells), "import"))


def _holds_ids(column: Column, stamps_repeat: bool) -> bool:
    """In a wide table `Meter 7` and `house_a` head readings, and an `id` may only number the rows."""
    if id_rank(column.header) is None or re.search(r"\d", column.header):
        return False
    if column.is_numeric and any(re.search(r"[.,]\d*[1-9]", cell) for cell in column.some):
        return False
    if is_bare_id(column.header) and plain(column.header) != "id":
        return True
    if column.says("id"):
        return stamps_repeat or not 2 < len(column.cells.unique()) == len(column.cells)
    return stamps_repeat or not column.is_numeric


def _may_hold_readings(column: Column) -> bool:
    is_other = column.says("quantity", "attribute") or re.search("[$€£%°]", column.header)
    return not is_other and not not_electricity(column.header)
