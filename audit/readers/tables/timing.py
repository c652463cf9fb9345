"""Which columns of a table say when a reading was taken, and what they say."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from audit.data.readings import MINUTES_PER_DAY
from audit.errors import AuditError
from audit.hints import Hints
from audit.readers.cells import Memo, distinct, filled_down
from audit.readers.grids import Batch
from audit.readers.refusals import NoReadings, UnclearTime
from audit.readers.stamps import NONE, StampReader, Stamps, interval_lengths, shape, split_range, typed_stamps
from audit.readers.tables.columns import Column, chosen, listed, positions
from audit.readers.tables.slots import day_code_column, day_code_slots, slot_number, slot_numbers
from audit.readers.vocabulary import date_part_places, names_channel, plain, unit_in, word

_BARE_TIME = re.compile(r"\d{1,4}|0[.,]\d+|[01]\.0")
_DURATIONS = {
    **{str(minutes): minutes for minutes in (5, 10, 15, 30, 60, 1440)},
    **{str(60 * minutes): minutes for minutes in (5, 10, 15, 30, 60, 1440)},
    **{"qh": 15, "hh": 30, "h": 60, "d": 1440, "p1d": 1440, "0.25": 15, "0.5": 30},
}


class Times(NamedTuple):
    minutes: np.ndarray  # as written; NONE where a row has no stamp
    offsets: np.ndarray | None
    lengths: Any
    has_2400: bool = False
    zone: str | None = None
    seconds: Any = 0


def _names_readings(column: Column) -> bool:
    """As `day usage` does, and `usage date` does not."""
    last_word = plain(column.header).rpartition(" ")[2]
    return bool(unit_in(column.header)) or (names_channel(column.header) and not word(last_word, "time"))


def _stamp_kind(column: Column, is_stated: bool) -> str:
    """'stamp', 'date' where every time is midnight, 'time' for times of day, or ''."""
    if pa.types.is_timestamp(column.cells.type):
        return "stamp" if (typed_stamps(column.cells.drop_null()).minutes % MINUTES_PER_DAY).any() else "date"
    if column.is_numeric and not is_stated and (not column.says("time") or _names_readings(column)):
        return ""
    if 2 * sum(bool(shape(cell)) for cell in column.some) <= len(column.some):
        return ""
    stamps = [split_range(cell)[0] for cell in distinct(column.cells, 50)]
    if not any(stamp.date for stamp in stamps):
        return "time"
    return "stamp" if any(stamp.minute > 0 for stamp in stamps) else "date"


def _duration_minutes(cell: str) -> int:
    """0 where it is not plain, since the stamps can tell."""
    minutes = _DURATIONS.get(cell.lower(), 0)
    if found := re.fullmatch(r"(?:pt)?(\d{1,4}) ?(m|h)[a-z]*", cell.lower()):
        minutes = int(found[1]) * (60 if found[2] == "h" else 1)
    elif found := re.fullmatch(r"(\d\d?):(\d\d)(:00)?", cell):
        minutes = 60 * int(found[1]) + int(found[2])
    return minutes if minutes and MINUTES_PER_DAY % minutes == 0 else 0


def _whole(cell: str) -> int:
    if not cell.isdecimal() or len(cell) > 6:
        raise AuditError("A stamp is not a whole number like the others.")
    return int(cell)


def _bare_minute(is_share: bool, cell: str) -> int:
    if not _BARE_TIME.fullmatch(cell):
        raise AuditError("A time is not a number like the others.")
    return (
        round(float(cell.replace(",", ".")) * MINUTES_PER_DAY)
        if is_share
        else _whole(cell) // 100 * 60 + int(cell) % 100
    )


def _start_and_end(kinds: dict[Column, str]) -> tuple[list[Column], list[Column]]:
    def first(kind: str, *sides: str) -> list[Column]:
        side = {each: "start" if each.says("start") else "end" if each.says("end") else "" for each in kinds}
        return [each for wanted in sides for each in kinds if (kinds[each], side[each]) == (kind, wanted)][:1]

    def timed(side: str) -> list[Column]:
        day, time = first("date", side, "", "start") or first("stamp", "", "start"), first("time", side)
        return first("stamp", side) or (day + time if day and time else [])

    start, end = timed("start") or timed(""), timed("end")
    if len(start + end) == 1 and (start + end)[0].says("start", "end"):  # the other side may be all midnights
        return start or first("date", "start"), end or first("date", "end")
    return (start, end) if start or end else (first("date", "start", ""), first("date", "end"))


def _own_stamps(kinds: dict[Column, str], hints: Hints) -> list[Column]:
    """Those that time the readings. Where a file has both clocks, UTC is the safer one only if the zone is known."""
    own = [column for column in kinds if not column.says("revision", "bookkeeping")] or list(kinds)
    return sorted(own, key=lambda column: column.says("utc") == (hints.timezone is None))


def _date_parts(columns: Sequence[Column], stated: Sequence[Column]) -> list[int]:
    """The columns of year, month and day, if there are such."""
    return (
        [column.at for column in stated[:3]]
        if len(stated) >= 3
        else date_part_places([each.header for each in columns])
    )


def _no_dates(columns: Sequence[Column], stated: Sequence[Column]) -> AuditError:
    if stated:
        return AuditError(f"--time-column names no column of dates: {listed(stated)}.")
    if counted := [column for column in columns if _stamp_kind(column, is_stated=True) in ("stamp", "date")]:
        return UnclearTime("No header says which column holds the stamps.", time_column=positions(counted[:1]))
    return NoReadings("It has no readings: no column holds dates.")


def _joined_parts(parts: Sequence[pa.Array]) -> pa.Array:
    """Year, month and day as one text. A year of two digits is of this century."""
    year, month, day = (pc.utf8_trim_whitespace(part.cast(pa.string())) for part in parts)
    return pc.binary_join_element_wise(pc.utf8_lpad(pc.utf8_lpad(year, 3, "0"), 4, "2"), month, day, "-")


class Timing:
    """The time columns of one table. `start` and `end` each list a stamp column, or a date and a time column."""

    def __init__(self, columns: Sequence[Column], hints: Hints, settle_order: Callable[[], str]) -> None:
        stated = chosen(columns, hints.time_column, "--time-column")
        kinds = {column: kind for column in columns if (kind := _stamp_kind(column, column in stated))}
        self.readers = {column.at: StampReader(settle_order) for column in kinds}
        own = [column for column in stated if column in kinds] if stated else _own_stamps(kinds, hints)
        self.parts = [] if any(kinds[column] != "time" for column in own) else _date_parts(columns, stated)
        if self.parts:
            joined = Column(-1, "date", _joined_parts([columns[at].cells for at in self.parts]))
            kinds[joined], self.readers[-1] = "date", StampReader(settle_order)
            own.insert(0, joined)
        code = None if any(not column.is_numeric for column in own) else day_code_column(columns)
        code = code if code in (stated or columns) else None
        start, end = ([code], []) if code else _start_and_end({column: kinds[column] for column in own})
        if len(start + end) == 1 and stated and [kinds[column] for column in own] == ["stamp", "stamp"]:
            start, end = own[:1], own[1:]
        self.at_end = hints.stamps == "end" and not end
        if not start:
            start, end, self.at_end = end, [], hints.stamps != "start"
        if not start:
            raise _no_dates(columns, stated)
        self.start, self.end = [column.at for column in start], [column.at for column in end]
        self.roles = dict.fromkeys(self.end, "end")
        self.roles |= dict.fromkeys(self.start + self.parts, "end" if self.at_end else "start")
        self.keys = list(start)  # the columns that tell times apart
        self.is_day_code = code is not None
        self.slot_minutes = 30 if code else 0  # where slots are counted, a stamp is its day's start plus their number
        self.has_time = self.is_day_code or any(kinds[column] != "date" for column in start)
        self.is_utc = any(column.says("utc") and not re.search(r"[+-] ?\d", column.header) for column in start)
        self.numbered: dict[int, Memo] = {}  # columns of numbers that add to the date
        if not self.has_time:
            self._find_numbered([each for each in stated or columns if self._is_free(each)], bool(stated))
        self.has_time |= bool(self.numbered)
        durations = [
            each for each in columns if self._is_free(each, "duration") and all(map(_duration_minutes, each.many))
        ]
        self.roles |= {column.at: "duration" for column in durations}
        self.duration = durations[0] if len(durations) == 1 else None
        self._durations = Memo(_duration_minutes, np.int32)
        self._last_day, self._day_ends_at_0000 = NONE, False

    def _is_free(self, column: Column, *concepts: str) -> bool:
        is_named = not concepts or (column.says(*concepts) and not _names_readings(column))
        return is_named and column.at not in self.roles and bool(column.some)

    def _find_numbered(self, free: Sequence[Column], is_stated: bool) -> None:
        """Beside a date, a number may count the periods of the day from 0 or 1, or be a time such as 1830 or 0.25."""
        for column in (each for each in free if is_stated or self._is_free(each, "slot", "time")):
            cells = column.many
            is_share = not all(map(str.isdecimal, cells))
            if numbers := slot_numbers(column):
                finer = [each for each in free if each != column and (is_stated or each.says("part_of_hour"))]
                return self._count_slots(column, numbers, finer[0] if finer and len(numbers) == 24 else None)
            if len(cells) > 20 and all(map(_BARE_TIME.fullmatch, cells)) and (is_share or max(map(int, cells)) >= 2000):
                self.at_end |= ("1" if is_share else "2400") in cells
                return self._add_numbered(column, partial(_bare_minute, is_share))
            if is_stated or (len(cells) > 20 and column.says("slot") and not is_share):
                raise AuditError(f"Column {listed([column])} does not count the periods of a whole day.")
        return None

    def _count_slots(self, column: Column, numbers: range, within_hour: Column | None) -> None:
        lowest = numbers.start
        if within_hour is None:
            self.at_end, self.slot_minutes = False, MINUTES_PER_DAY // len(numbers)
            return self._add_numbered(column, lambda cell: slot_number(cell) - lowest)
        is_quarter = set(within_hour.many) == {"1", "2", "3", "4"}
        self._add_numbered(column, lambda cell: 60 * (slot_number(cell) - lowest))
        return self._add_numbered(within_hour, lambda cell: 15 * (_whole(cell) - 1) if is_quarter else _whole(cell))

    def _add_numbered(self, column: Column, amount: Callable[[str], int]) -> None:
        self.roles[column.at], self.numbered[column.at] = "time of day", Memo(amount, np.int64)
        self.keys.append(column)

    def __call__(self, batch: Batch) -> Times:
        if self.is_day_code:
            return Times(day_code_slots(Memo(_whole, np.int64)(batch[self.start[0]])), None, self.slot_minutes)
        if self.parts:
            batch = [*batch, _joined_parts([batch[at] for at in self.parts])]
        start = self.stamps(batch, self.start)
        minutes, spans = start.minutes, start.ends
        for at, amounts in self.numbered.items():
            minutes = minutes + amounts(batch[at])
        if self.slot_minutes:
            return Times(minutes, None, self.slot_minutes)
        if self.end:
            end = self.stamps(batch, self.end)
            spans = end.minutes - minutes
            if start.offsets is not None and end.offsets is not None:
                spans += start.offsets - end.offsets
            spans[end.minutes < NONE // 2] = NONE
        offsets = np.zeros(len(minutes), int) if self.is_utc and start.offsets is None else start.offsets
        if spans is not None:
            return Times(minutes, offsets, interval_lengths(spans), False, start.zone, start.seconds)
        lengths = self._durations(batch[self.duration.at]) if self.duration else 0
        return Times(minutes, offsets, lengths, start.has_2400, start.zone, start.seconds)

    def stamps(self, batch: Batch, columns: Sequence[int]) -> Stamps:
        first = self.readers[columns[0]](batch[columns[0]])
        if len(columns) == 1:
            return first
        time = self.readers[columns[1]](batch[columns[1]])
        is_dated = (time.minutes < 0) & (time.minutes != NONE)  # spreadsheets put a bare time in 1899
        time = time._replace(minutes=np.where(is_dated, time.minutes % MINUTES_PER_DAY, time.minutes))
        days = filled_down(first.minutes, first.minutes == NONE, self._last_day)
        self._last_day = days[-1]
        days = days - days % MINUTES_PER_DAY
        if not self.end and time.ends is None and self._is_ended_by_0000(days, time.minutes):
            time = time._replace(minutes=np.where(time.minutes == 0, MINUTES_PER_DAY, time.minutes), has_2400=True)
        return time._replace(minutes=days + time.minutes)

    def _is_ended_by_0000(self, days: np.ndarray, times: np.ndarray) -> bool:
        """Whether 00:00 stands last under each date, and so means 24:00."""
        late_then_zero = (times[:-2] >= MINUTES_PER_DAY - 60) & (times[1:-1] == 0) & (days[:-2] == days[1:-1])
        then_next_day = (days[2:] - days[:-2] == MINUTES_PER_DAY) & (times[2:] > 0)
        self._day_ends_at_0000 |= bool((late_then_zero & then_next_day).any())
        return self._day_ends_at_0000
