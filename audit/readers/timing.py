"""Which columns of a table say when a reading was taken, and what they say."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from audit.errors import AuditError
from audit.options import Hints
from audit.readers.cells import Memo, distinct
from audit.readers.documents import NoReadings
from audit.readers.grids import Batch
from audit.readers.sections import is_bare_number
from audit.readers.stamps import NONE, StampReader, Stamps, shape, split_range
from audit.readers.vocabulary import id_rank, names_channel, plain, unit_in, word
from audit.readings import MINUTES_PER_DAY

_SLOTS_PER_DAY = (24, 48, 96, 144, 288)
_DAY_CODE_EPOCH = np.datetime64("2008-12-31")  # the Irish CER trial counts days from here
_DURATIONS = {"qh": 15, "hh": 30, "h": 60, "d": 1440, "p1d": 1440, "0.25": 15, "0.5": 30}


class Times(NamedTuple):
    minutes: np.ndarray  # as written; NONE where a row has no stamp
    offsets: np.ndarray | None
    lengths: Any
    has_2400: bool
    zone: str | None


def _stamp_kind(header: str, column: pa.Array) -> str:
    """'stamp', 'date' where every time is midnight, 'time' for times of day, or ''."""
    if pa.types.is_timestamp(column.type):
        return "stamp" if (StampReader(str)(column.drop_null()).minutes % MINUTES_PER_DAY).any() else "date"
    first = distinct(column[:20]) or distinct(column, 20)
    if not first or sum(map(bool, map(shape, first))) <= len(first) / 2:
        return ""
    if all(map(is_bare_number, first)) and (not word(header, "time") or unit_in(header) or names_channel(header)):
        return ""
    stamps = [split_range(cell)[0] for cell in distinct(column, 50)]
    if not any(stamp.date for stamp in stamps):
        return "time"
    return "stamp" if any(stamp.minute > 0 for stamp in stamps) else "date"


def slot_columns(header: Sequence[str], stamps: str | None) -> tuple[list[int], np.ndarray, int] | None:
    """Where a row holds a whole day: its columns, the minute at which each starts, and their length."""
    texts = {
        at: found[0] for at, cell in enumerate(header) if (found := re.search(r"\d\d?:\d\d[\d:\s–apmAPMto-]*", cell))
    }
    ranges = {at: split_range(text.strip()) for at, text in texts.items() if not word(header[at], "quality")}
    ranges = {at: parts for at, parts in ranges.items() if parts[0].minute != NONE}
    if len(ranges) >= 4:
        minutes = np.array([parts[0].minute for parts in ranges.values()])
        length = int(np.median(np.diff(minutes) % MINUTES_PER_DAY))
        minutes += MINUTES_PER_DAY * np.cumsum(np.diff(minutes, prepend=0) < -120)
        at_end = (
            stamps == "end"
            if stamps
            else minutes[-1] == MINUTES_PER_DAY or any(word(header[at], "end") for at in ranges)
        )
        return list(ranges), minutes - length * (at_end and len(next(iter(ranges.values()))) == 1), length
    numbered = {
        at: found for at, cell in enumerate(header) if (found := re.fullmatch(r"([a-z ]*?) ?(\d{1,3})", plain(cell)))
    }
    numbers = [int(found[2]) for found in numbered.values()]
    if len(numbers) in _SLOTS_PER_DAY and numbers[0] in (0, 1) and set(np.diff(numbers)) == {1}:
        prefix = next(iter(numbered.values()))[1]
        if word(prefix, "slot", "measure", "kWh") or prefix in ("", "v"):
            length = MINUTES_PER_DAY // len(numbers)
            return list(numbered), length * np.arange(len(numbers)), length
    return None


def _duration_minutes(cell: str) -> int:
    """0 where it is not plain, since the stamps can tell."""
    text = cell.lower()
    if found := re.fullmatch(r"(?:pt)?(\d+) ?(m|h)[a-z]*", text):
        return int(found[1]) * (60 if found[2] == "h" else 1)
    if found := re.fullmatch(r"(\d\d?):(\d\d)(:00)?", text):
        return 60 * int(found[1]) + int(found[2])
    if text in ("5", "10", "15", "30", "60", "1440", "300", "600", "900", "1800", "3600", "86400"):
        return int(text) if int(text) <= 60 or text == "1440" else int(text) // 60
    return _DURATIONS.get(text, 0)


def interval_lengths(minutes: np.ndarray) -> Any:
    """Lengths from `to - from`, which midnight, inclusive ends and clock changes all distort. 0 is unknown."""
    lengths = minutes + (minutes % 5 == 4)
    lengths = np.where(lengths < 0, lengths % MINUTES_PER_DAY, lengths)
    lengths = np.where((lengths < MINUTES_PER_DAY) & (lengths % 60 > 0), lengths % 60, lengths)
    lengths[np.abs(lengths - MINUTES_PER_DAY) <= 60] = MINUTES_PER_DAY
    if 2 * (lengths == 60).sum() > len(lengths):
        lengths[lengths == 120] = 60
    lengths[(minutes == NONE) | ((lengths < MINUTES_PER_DAY) & (MINUTES_PER_DAY % np.maximum(lengths, 1) > 0))] = 0
    lengths = np.minimum(lengths, 2 * MINUTES_PER_DAY).astype(np.int32)
    return int(lengths[0]) if (lengths == lengths[0]).all() else lengths


def filled_down(values: np.ndarray, blank: np.ndarray, before: int) -> np.ndarray:
    """A blank cell repeats the one above it."""
    if not blank.any():
        return values
    return np.append(before, values)[np.maximum.accumulate(np.where(blank, 0, np.arange(1, len(values) + 1)))]


class Timing:
    """The time columns of one table. `start` and `end` each list a stamp column, or a date and a time column."""

    def __init__(self, header: Sequence[str], sample: Batch, hints: Hints, settle_order: Callable[[], str]) -> None:
        self.header, self.roles = header, dict[int, str]()
        self.kinds = {
            at: kind for at, pair in enumerate(zip(header, sample, strict=False)) if (kind := _stamp_kind(*pair))
        }
        self.day_code = self._day_code(sample)
        own = [at for at in self.kinds if not word(header[at], "revision", "bookkeeping")] or list(self.kinds)
        # Where a file has both clocks, UTC is the safer one only if the zone is known.
        own.sort(key=lambda at: bool(word(header[at], "utc")) == (hints.timezone is None))
        self.start, self.end = self._start_and_end(own) if self.day_code is None else ([self.day_code], [])
        self.at_end = not self.start or (hints.stamps == "end" and not self.end)
        if not self.start:
            self.start, self.end, self.at_end = self.end, [], hints.stamps != "start"
        if not self.start:
            raise NoReadings("It has no readings: no column holds dates.")
        self.has_time = self.day_code is not None or any(self.kinds[at] != "date" for at in self.start)
        self.is_utc = any(word(header[at], "utc") for at in self.start) and not re.search(
            r"[+-] ?\d", header[self.start[-1]]
        )
        self.readers = {at: StampReader(settle_order) for at in self.kinds}
        self.roles = dict.fromkeys(self.end, "end") | dict.fromkeys(self.start, "end" if self.at_end else "start")
        self.slot = None if self.has_time else self._slot_number(sample)
        self.duration = self._first(
            sample, "duration", lambda cells: len(cells) < 4 and all(map(_duration_minutes, cells))
        )
        self._durations = Memo(_duration_minutes, np.int32)
        self._last_day, self._day_ends_at_0000 = NONE, False

    def _day_code(self, sample: Batch) -> int | None:
        """The column of five digits, three for the day and two for the half hour."""
        for at, column in enumerate(sample[: min(len(self.header), 3)]):
            named = word(self.header[at], "time") or "code" in plain(self.header[at]).split()
            if (at == 1 and not any(self.header)) or (named and id_rank(self.header[at]) is None):
                cells = [] if pa.types.is_temporal(column.type) else distinct(column, 200)
                fitting = sum(bool(re.fullmatch(r"\d{3}(0[1-9]|[1-4]\d|50)", cell)) for cell in cells)
                if fitting > 0.9 * len(cells) and plain(self.header[at]) not in ("date", "datum", "day"):
                    return at
        return None

    def _start_and_end(self, own: Sequence[int]) -> tuple[list[int], list[int]]:
        def side(at: int) -> str:
            start, end = word(self.header[at], "start"), word(self.header[at], "end")
            return "start" if start else "end" if end else ""

        def first(kind: str, *sides: str) -> list[int]:
            return [at for each in sides for at in own if self.kinds[at] == kind and side(at) == each][:1]

        def timed(wanted: str) -> list[int]:
            time, day = first("time", wanted), first("date", wanted, "", "start") or first("stamp", "", "start")
            return first("stamp", wanted) or (day + time if day and time else [])

        start, end = timed("start") or timed(""), timed("end")
        return (start, end) if start or end else (first("date", "start", ""), first("date", "end"))

    def _first(self, sample: Batch, concept: str, fits: Callable[[list[str]], bool]) -> int | None:
        for at, (header, column) in enumerate(zip(self.header, sample, strict=False)):
            is_free = (
                at not in self.roles and word(header, concept) and not unit_in(header) and not names_channel(header)
            )
            if is_free and (cells := distinct(column, 400)) and fits(cells):
                self.roles[at] = concept
                return at
        return None

    def _slot_number(self, sample: Batch) -> tuple[int, Memo] | None:
        """A column that counts the hours or periods of the day, from 0 or from 1."""
        at = self._first(sample, "slot", lambda cells: len(cells) > 20 and all(map(str.isdigit, cells)))
        if at is None:
            return None
        numbers = list(map(int, distinct(sample[at], 400)))
        lowest, count = min(numbers), max(numbers) - min(numbers) + 1
        if count not in _SLOTS_PER_DAY or lowest > 1:
            raise AuditError(f"The column {self.header[at]!r} counts {count} periods a day, which fit no interval.")
        self.has_time = True
        return at, Memo(lambda cell: (_whole(cell) - lowest) * (MINUTES_PER_DAY // count), np.int64)

    def __call__(self, batch: Batch) -> Times:
        if self.day_code is not None:
            return Times(_day_code_minutes(Memo(_whole, np.int64)(batch[self.day_code])), None, 30, False, None)
        start = self.stamps(batch, self.start)
        minutes, spans = start.minutes, start.ends
        if self.slot:
            minutes = minutes + self.slot[1](batch[self.slot[0]])
        if self.end:
            end = self.stamps(batch, self.end)
            spans = end.minutes - minutes
            if start.offsets is not None and end.offsets is not None:
                spans += start.offsets - end.offsets
            spans[end.minutes < NONE // 2] = NONE
        lengths = 0 if spans is None else interval_lengths(spans)
        if self.duration is not None and spans is None:
            lengths = self._durations(batch[self.duration])
        offsets = np.zeros(len(minutes), int) if self.is_utc and start.offsets is None else start.offsets
        return Times(minutes, offsets, lengths, start.has_2400 and spans is None, start.zone)

    def stamps(self, batch: Batch, columns: Sequence[int]) -> Stamps:
        first = self.readers[columns[0]](batch[columns[0]])
        if len(columns) == 1:
            return first
        time = self.readers[columns[1]](batch[columns[1]])
        days = filled_down(first.minutes, first.minutes == NONE, self._last_day)
        self._last_day = days[-1]
        days = days - days % MINUTES_PER_DAY
        if not self.end and time.ends is None and self._is_ended_by_0000(days, time.minutes):
            return time._replace(
                minutes=days + np.where(time.minutes == 0, MINUTES_PER_DAY, time.minutes), has_2400=True
            )
        return time._replace(minutes=days + time.minutes)

    def _is_ended_by_0000(self, days: np.ndarray, times: np.ndarray) -> bool:
        """Whether 00:00 stands last under each date, and so means 24:00."""
        late_then_zero = (times[:-2] >= MINUTES_PER_DAY - 60) & (times[1:-1] == 0) & (days[:-2] == days[1:-1])
        self._day_ends_at_0000 |= bool((late_then_zero & (days[2:] - days[:-2] == MINUTES_PER_DAY)).any())
        return self._day_ends_at_0000


def _whole(cell: str) -> int:
    if not cell.isdecimal() or len(cell) > 9:
        raise AuditError("A stamp is not a whole number like the others.")
    return int(cell)


def _day_code_minutes(codes: np.ndarray) -> np.ndarray:
    """Wall-clock minutes. On the days when Irish clocks change, 46 or 50 half hours are counted straight through."""
    days, slots = np.divmod(codes, 100)
    dates = _DAY_CODE_EPOCH + days
    minutes = dates.astype(np.int64) * MINUTES_PER_DAY + 30 * (slots - 1)
    for day in np.unique(dates[slots >= 46]).tolist():
        if day.weekday() == 6 and day.day > 24 and day.month in (3, 10):
            on_day = dates == np.datetime64(day)
            first_moved, shift = {(3, 46): (3, 60), (10, 50): (5, -60)}.get((day.month, slots[on_day].max()), (0, 0))
            minutes[on_day & (slots >= first_moved)] += shift
    return np.where((slots < 1) | (slots > 50), NONE, minutes)
