"""Finds the headers in a grid, and parts the rows of readings from preambles, totals and other notes."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from audit.errors import AuditError
from audit.readers.cells import Memo, as_mask, is_number
from audit.readers.grids import Batch, Grid, text_rows, widened
from audit.readers.refusals import NoReadings
from audit.readers.stamps import shape
from audit.readers.tables.slots import DAY_CODE
from audit.readers.vocabulary import METERING_POINT, id_rank, unit_in, word

MAX_PREAMBLE_ROWS = 300
Row = list[str]
_BEGINS_LIKE_STAMP = r'^[\s"=]*\d+([-./:,T]|"?\s*$)'


class Preamble(NamedTuple):
    """All that is taken from the rows above a header, which may also hold a name and an address."""

    home: str = ""
    unit: str | None = None
    channel: str = ""

    def updated(self, rows: Sequence[Row]) -> "Preamble":
        rows = [cells for row in rows if (cells := [cell for cell in row if cell])]
        pairs = [row if len(row) > 1 else [part.strip() for part in row[0].split(":", 1)] for row in rows]
        pairs = [pair for pair in pairs if len(pair) > 1]
        homes = {found for row in rows for found in METERING_POINT.findall(" ".join(row))} or {
            value for key, value, *_ in pairs if id_rank(key) in (0, 1, 2) and re.fullmatch(r"\S*\d\S*", value)
        }
        # A lone W may be part of an address.
        units = {unit_in(value) for key, value, *_ in pairs if word(key, "unit")} - {None}
        units = units or {unit_in(cell) for row in rows for cell in row} & {"kWh", "Wh", "MWh"}
        channel = " ".join(value for key, value, *_ in pairs if word(key, "preamble_channel"))
        return Preamble(
            homes.pop() if len(homes) == 1 else self.home,
            units.pop() if len(units) == 1 else self.unit,
            channel or self.channel,
        )


class Section(NamedTuple):
    header: tuple[str, ...]
    preamble: Preamble


class _Found(NamedTuple):
    header: Row
    header_row: int
    first_row: int
    stamp_column: int


def _find_header(rows: Sequence[Row]) -> _Found | None:
    """The first row above a run of dates. Failing that, the first above a single one."""
    filled = [at for at, row in enumerate(rows) if any(row)]
    if found := _day_codes(rows, filled[:6]):
        return found
    short = None
    for place, at in enumerate(filled):
        above, below = filled[max(0, place - 3) : place], [rows[each] for each in filled[place + 1 : place + 3]]
        for column, cell in enumerate(rows[at]):
            if "date" not in shape(cell):
                continue
            is_run = len(below) == 2 and all(any(map(shape, row[column : column + 2])) for row in below)
            found = _header_above(rows, above, at, column, is_run)
            if found and is_run:
                return found
            short = short or found
    return short


def _day_codes(rows: Sequence[Row], first: Sequence[int]) -> _Found | None:
    """The Irish trial's files have an id, a code and a value, and mostly no header."""
    coded = [at for at in first if sum(map(bool, rows[at])) == 3 and DAY_CODE.fullmatch(rows[at][1])]
    if len(coded) < 2 or coded not in (first, first[1:]):
        return None
    return _Found([""] * 3 if coded == first else rows[first[0]], first[0], coded[0], 1)


def _header_above(rows: Sequence[Row], above: Sequence[int], at: int, column: int, is_run: bool) -> _Found | None:
    row = rows[at]
    times = [each for each, cell in enumerate(row[: column + 4]) if shape(cell) == "time"]
    key = times[0] if times and times[0] - column in (-1, 1) else column
    merged: list[int] = []
    for each in reversed(above):  # a row of units may stand between the header and the readings
        if "date" in shape(rows[each][column]):
            break
        merged.insert(0, each)
        if word(rows[each][column], "time"):
            if sum(map(bool, rows[each])) == 1 and each - 1 in above:  # as pandas writes the name of an index
                merged.insert(0, each - 1)
            header = [" ".join(filter(None, cells)) for cells in zip(*(rows[one] for one in merged), strict=True)]
            return _Found(header, merged[0], at, key)
        if any(map(is_number, rows[each])):
            break
    if not is_run or not any(is_number(cell) and each != column for each, cell in enumerate(row)):
        return None
    if is_number(row[column]):  # a count of seconds or days needs a header to say so
        return None
    if not above or sum(map(bool, rows[above[-1]])) < 2:
        return _Found([""] * len(row), at, at, key)
    return None if shape(rows[above[-1]][column]) else _Found(rows[above[-1]], above[-1], at, key)


def _note_rows(column: pa.Array) -> np.ndarray:
    """The rows whose cell is no stamp. One that begins like a stamp counts as one, to be refused if it is garbled."""
    if not column.null_count:  # most batches are settled by the first character of each cell
        starts = np.frombuffer(column.buffers()[1], np.int32, len(column), 4 * column.offset)
        firsts = np.frombuffer(column.buffers()[2], np.uint8).take(starts, mode="clip")
        if firsts.min() >= ord("0") and firsts.max() <= ord("9") and re.match(_BEGINS_LIKE_STAMP, column[-1].as_py()):
            return np.empty(0, int)
    is_note = ~as_mask(pc.match_substring_regex(column, _BEGINS_LIKE_STAMP))
    if is_note.sum() > column.null_count:
        is_note &= ~Memo(shape, bool)(column)
    return np.flatnonzero(is_note)


def _sides(found: _Found) -> list[slice]:
    """Tables that stand side by side repeat their header."""
    starts = [at for at, cell in enumerate(found.header) if cell and cell == found.header[found.stamp_column]] or [0]
    starts = [at - starts[0] for at in starts]
    return [slice(start, stop) for start, stop in zip(starts, [*starts[1:], None], strict=True)]


def sections(
    grid: Grid, preamble: Preamble, counts: Counter[str], side: slice = slice(None)
) -> Iterator[tuple[Section, Batch]]:
    """Each run of rows of readings, with the header that governs it."""
    if grid.header is not None:
        yield from ((Section(grid.header, preamble), batch) for batch in grid.batches() if batch and len(batch[0]))
        return
    cursor = None
    for batch in (whole[side] for whole in grid.batches()):
        if not batch or not len(batch[0]):
            continue
        first_row = 0
        if cursor is None:
            rows = text_rows(batch, 0, MAX_PREAMBLE_ROWS if len(batch) < 500 else 20)
            if (found := _find_header(rows)) is None:
                raise NoReadings("It has no readings: no column of dates was found under a header.")
            if len(sides := _sides(found)) > 1 and side == slice(None):
                for each in sides:
                    yield from sections(grid, preamble, counts, each)
                return
            section = Section(tuple(found.header), preamble.updated(rows[: found.header_row]))
            cursor, first_row = _Cursor(section, found.stamp_column, counts), found.first_row
        yield from cursor.through(batch, first_row)


@dataclass
class _Cursor:
    section: Section
    key: int  # the column whose cells tell readings from notes
    counts: Counter[str]
    notes: list[Row] = field(default_factory=list)  # since the last reading

    def through(self, batch: Batch, at: int) -> Iterator[tuple[Section, Batch]]:
        size, note_rows = len(batch[0]), {}
        while at < size:
            if self.key not in note_rows:
                note_rows[self.key] = at + _note_rows(widened(batch, self.key + 1)[self.key][at:])
            coming = note_rows[self.key][note_rows[self.key].searchsorted(at) :][:MAX_PREAMBLE_ROWS]
            if (stop := int(coming[0]) if len(coming) else size) > at:
                _check_notes(self.notes, self.key)
                yield self.section, [column[at:stop] for column in batch]
                at, self.notes = stop, []
            else:
                count = int((coming == at + np.arange(len(coming))).sum())
                at += self._pass_notes(text_rows(batch, at, count + 3), count)

    def _pass_notes(self, rows: list[Row], count: int) -> int:
        """Of these rows the first `count` are notes, and one may be a new header. Returns how many to move on."""
        fresh, earlier = [row for row in rows[:count] if any(row)], len(self.notes)
        has_time_word = any(word(cell, "time") for row in self.notes + fresh for cell in row)
        found = _find_header(self.notes + rows) if has_time_word else None
        if found and any(found.header) and found.header_row < earlier + count and found.first_row > earlier:
            preamble = self.section.preamble.updated((self.notes + rows)[: found.header_row])
            self.section, self.key, self.notes = Section(tuple(found.header), preamble), found.stamp_column, []
            return found.first_row - earlier
        self.counts["skipped_rows"] += len(fresh)
        self.notes = (self.notes + fresh)[-MAX_PREAMBLE_ROWS:]
        return count


def _check_notes(notes: Sequence[Row], key: int) -> None:
    """Between readings, a row of numbers is a total or a header, or else a reading that lost its stamp."""
    for row in notes:
        is_total = word(" ".join(row), "total", "statistic", "time") or any(map(shape, row[:key]))
        if not is_total and any(map(is_number, row)):
            raise AuditError("A row among the readings has a number but no stamp that can be read.")
