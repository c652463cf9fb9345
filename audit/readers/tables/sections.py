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
from audit.readers.cells import Memo, as_mask, is_number, is_text
from audit.readers.grids import Batch, Grid, text_rows, widened
from audit.readers.refusals import NoReadings, UnclearTime
from audit.readers.stamps import shape
from audit.readers.tables.headers import Header, Row, counted_time_place, date_places, find_header
from audit.readers.tables.preamble import Preamble
from audit.readers.vocabulary import unit_in, word

MAX_PREAMBLE_ROWS = 300
_BEGINS_LIKE_STAMP = r'^[\s"=]*\d+([-./:,T]|"?\s*$)'


class Section(NamedTuple):
    header: tuple[str, ...]
    preamble: Preamble


def _note_rows(column: pa.Array) -> np.ndarray:
    """The rows whose cell is no stamp. One that begins like a stamp counts as one, to be refused if it is garbled."""
    if not is_text(column):
        return np.flatnonzero(as_mask(column.is_null())) if column.null_count else np.empty(0, int)
    if not column.null_count:  # most batches are settled by the first character of each cell
        starts = np.frombuffer(column.buffers()[1], np.int32, len(column), 4 * column.offset)
        firsts = np.frombuffer(column.buffers()[2], np.uint8).take(starts, mode="clip")
        if firsts.min() >= ord("0") and firsts.max() <= ord("9") and re.match(_BEGINS_LIKE_STAMP, column[-1].as_py()):
            return np.empty(0, int)
    is_note = ~as_mask(pc.match_substring_regex(column, _BEGINS_LIKE_STAMP))
    if is_note.sum() > column.null_count:
        is_note &= ~Memo(shape, bool)(column)
    return np.flatnonzero(is_note)


def _sides(found: Header) -> list[slice]:
    """Tables that stand side by side repeat their header."""
    stamp = "" if found.key is None else found.cells[found.key]
    starts = [
        at for at, cell in enumerate(found.cells) if cell == stamp != "" and stamp not in found.cells[at - 1 : at]
    ] or [0]
    starts = [at - starts[0] for at in starts]
    return [slice(start, stop) for start, stop in zip(starts, [*starts[1:], None], strict=True)]


def sections(
    grid: Grid, preamble: Preamble, counts: Counter[str], time_column: str | None
) -> Iterator[tuple[Section, Batch]]:
    """Each run of rows of readings, with the header that governs it: the same object until a header comes again."""
    latest = None
    for section, batch in _as_written(grid, preamble, counts, time_column, slice(None)):
        if section is not latest:
            latest, dated = section, date_places(section.header)
            header = section.header
            if dated:
                header = (*header[: dated[0]], "date", f"value {unit_in(header[0]) or ''}".strip())
            partitions = {key: value for key, value in preamble.partitions if key not in header}
            shown = section._replace(header=(*header, *partitions))
        batch = _date_by_date(section.header, dated, batch) if dated else widened(batch, len(header))
        constants = [pa.repeat(value, len(batch[0])) for value in partitions.values()]
        if len(batch[0]):
            yield shown, [*batch[: len(header)], *constants, *batch[len(header) :]]


def _date_by_date(header: Sequence[str], dated: Sequence[int], batch: Batch) -> Batch:
    """A table with a column for each date as a long one, without its blank rows and totals."""
    batch = widened(batch, len(header))
    is_note = Memo(lambda cell: not cell or bool(word(cell, "total")), bool)(batch[0]) & (dated[0] > 0)
    kept = np.flatnonzero(~is_note)
    rows, dates = np.tile(kept, len(dated)), np.repeat(np.arange(len(dated)), len(kept))
    columns = [batch[at].take(kept) for at in dated]
    values = pa.concat_arrays([each.cast(pa.string() if is_text(each) else pa.float64()) for each in columns])
    return [
        *(column.take(rows) for column in batch[: dated[0]]),
        pa.array([header[at] for at in dated]).take(dates),
        values,
    ]


def _as_written(
    grid: Grid, preamble: Preamble, counts: Counter[str], time_column: str | None, side: slice
) -> Iterator[tuple[Section, Batch]]:
    cursor = None if grid.header is None else _Cursor(Section(grid.header, preamble), None, counts)
    for batch in (whole[side] for whole in grid.batches()):
        if not batch or not len(batch[0]):
            continue
        first_row = 0
        if cursor is None:
            found, rows = _first_header(batch, time_column)
            if len(sides := _sides(found)) > 1 and side == slice(None) and not time_column:
                for each in sides:
                    yield from _as_written(grid, preamble, counts, None, each)
                return
            section = Section(tuple(found.cells), preamble.updated(rows[: found.row]))
            cursor, first_row = _Cursor(section, found.key, counts), found.first_row
        yield from cursor.through(batch, first_row)


def _first_header(batch: Batch, time_column: str | None) -> tuple[Header, list[Row]]:
    rows = text_rows(batch, 0, MAX_PREAMBLE_ROWS + 3 if len(batch) < 500 else 20)
    if found := find_header(rows, time_column):
        return found, rows
    if not time_column and (place := counted_time_place(rows)) is not None:
        raise UnclearTime("No header says which column holds the stamps.", time_column=str(place + 1))
    limit = f" in its first {MAX_PREAMBLE_ROWS} rows, the limit for a preamble" * (len(batch[0]) > MAX_PREAMBLE_ROWS)
    raise NoReadings(f"It has no readings: no column of dates was found{limit}. If it has one, give --time-column.")


@dataclass
class _Cursor:
    section: Section
    key: int | None  # the column whose cells tell readings from notes, if there can be notes
    counts: Counter[str]
    notes: list[Row] = field(default_factory=list)  # since the last reading

    def through(self, batch: Batch, at: int) -> Iterator[tuple[Section, Batch]]:
        size, note_rows = len(batch[0]), {}
        while at < size:
            if self.key is None:
                yield self.section, [column[at:] for column in batch]
                return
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
        is_repeated = any(row[0] and row[0] == self.section.header[0] for row in self.notes + fresh)
        found = find_header(self.notes + rows) if has_time_word or is_repeated else None
        if found and any(found.cells) and found.row < earlier + count and found.first_row > earlier:
            preamble = self.section.preamble.updated((self.notes + rows)[: found.row])
            self.section, self.key, self.notes = Section(tuple(found.cells), preamble), found.key, []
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
