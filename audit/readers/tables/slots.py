"""Tables that count the slots of a day: with a column for each, a number beside the date, or one code for both."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from audit.data.readings import MINUTES_PER_DAY
from audit.readers.cells import as_numpy, coded, distinct
from audit.readers.stamps import NONE, split_range
from audit.readers.tables.columns import Column
from audit.readers.vocabulary import id_rank, plain, word

SLOTS_PER_DAY = (24, 48, 96, 144, 288)
DAY_CODE = re.compile(r"\d{3}(0[1-9]|[1-4]\d|50)")  # three digits for the day, two for the half hour
_CODED_DAY_ZERO = 14244  # 2008-12-31 in days since 1970: the Irish CER trial counts from there
SLOT_NUMBER = re.compile(r"(\d{1,3})(?:\.0)? ?[abx*']?", re.IGNORECASE)  # as in 2A and 2B for a repeated hour
_CLOCK_TEXT = re.compile(r"\d\d?:\d\d(?:[\d:\s–-]|to|bis|[ap]m)*|\b\d\d? ?[ap]m\b", re.IGNORECASE)


class Slots(NamedTuple):
    columns: list[Column]
    starts: np.ndarray  # minute of the day, or the slot's number from 0 where `is_counted`
    length: int
    is_counted: bool = False


def _fitting_day(count: int) -> int | None:
    """The slots of a usual day, where this many may be those of a day with an hour more or less."""
    return next((slots for slots in SLOTS_PER_DAY if abs(count - slots) in (0, slots // 24)), None)


def slot_numbers(column: Column) -> range | None:
    """Those of a usual day, if this column counts its slots from 0 or 1. A few rows may lie outside."""
    if len(column.many) < 20 or not all(map(SLOT_NUMBER.fullmatch, column.many)):
        return None
    cells = coded(column.cells)
    numbers = np.array([slot_number(str(cell)) for cell in cells.dictionary.to_pylist()])[as_numpy(cells.indices)]
    counts = np.bincount(numbers[numbers >= 0])
    usual = np.flatnonzero(counts >= counts.max() / 5)
    per_day = _fitting_day(int(usual[-1] - usual[0] + 1))
    return range(usual[0], usual[0] + per_day) if per_day and usual[0] <= 1 else None


def slot_number(cell: str) -> int:
    return int(found[1]) if (found := SLOT_NUMBER.fullmatch(cell.strip())) else NONE


def counted_slots(columns: Sequence[Column]) -> Slots | None:
    """These columns as the slots of a day, one after another, if there are that many."""
    slots = _fitting_day(len(columns))
    if not slots or len(columns) < slots:
        return None
    return Slots(list(columns), np.arange(len(columns)), MINUTES_PER_DAY // slots, is_counted=True)


def slot_columns(columns: Sequence[Column], stamps: str | None) -> Slots | None:
    """The columns of a table whose rows hold a whole day each."""
    return _by_clock(columns, stamps) or _by_number(columns)


def _by_clock(columns: Sequence[Column], stamps: str | None) -> Slots | None:
    texts = {each: found[0] for each in columns if (found := _CLOCK_TEXT.search(each.header))}
    ranges = {each: split_range(text.strip()) for each, text in texts.items() if not each.says("quality")}
    timed = [each for each, parts in ranges.items() if parts[0].minute != NONE]
    if len(timed) < 4:
        return None
    minutes = np.array([ranges[each][0].minute for each in timed])
    if np.median(np.diff(minutes)) < 0:
        timed, minutes = timed[::-1], minutes[::-1]
    length = int(np.median(np.diff(minutes) % MINUTES_PER_DAY))
    if not length or MINUTES_PER_DAY % length:
        return None
    if len(timed) * length == MINUTES_PER_DAY and minutes[0] == length:  # the day's end is often misspelled, as 12 pm
        minutes[-1] = minutes[-2] + length
    # A last 0:00 is 24:00, but a time that came before is the repeated hour.
    is_repeated = np.array([minute > 0 and minute in minutes[:at] for at, minute in enumerate(minutes)])
    minutes += MINUTES_PER_DAY * np.cumsum((np.diff(minutes, prepend=0) < -120) & ~is_repeated) * ~is_repeated
    ends_the_day = minutes.max() in (MINUTES_PER_DAY - 1, MINUTES_PER_DAY)
    at_end = stamps == "end" if stamps else ends_the_day or timed[0].says("end")
    return Slots(timed, minutes - length * (at_end and len(ranges[timed[0]]) == 1), length)


def _by_number(columns: Sequence[Column]) -> Slots | None:
    numbered: dict[str, dict[Column, int]] = defaultdict(dict)
    for column in columns:
        if found := re.fullmatch(r"([a-z ]*?) ?(\d{1,3}) ?[abx]?( k ?wh?| wh?)?", plain(column.header)):
            numbered[found[1]][column] = int(found[2])
    for prefix, own in numbered.items():
        numbers = np.array(list(own.values()))
        is_slot = word(prefix, "slot", "measure", "import", "export", "generation", "kWh") or prefix in ("", "v")
        if is_slot and numbers[0] <= 1 and set(np.diff(numbers)) <= {0, 1} and (slots := counted_slots(list(own))):
            return slots._replace(starts=numbers - numbers[0])
    return None


def day_code_column(columns: Sequence[Column]) -> Column | None:
    """A spreadsheet's count of days has five digits too, but it stands under `date`."""
    has_header = any(column.header for column in columns)
    for column in columns[:3] if has_header else columns[1:2]:
        is_named = column.says("time", "code") and plain(column.header) not in ("date", "datum", "day")
        if (not has_header or (is_named and id_rank(column.header) is None)) and not pa.types.is_temporal(
            column.cells.type
        ):
            cells = distinct(column.cells, 200)
            is_varied = len(cells) >= min(20, len(column.cells) / 10)  # as ids of five digits are not
            if is_varied and sum(bool(DAY_CODE.fullmatch(cell)) for cell in cells) > 0.9 * len(cells):
                return column
    return None


def day_code_slots(codes: np.ndarray) -> np.ndarray:
    """The minute at which each code's day begins, plus the number of its slot from 0."""
    days, slots = np.divmod(codes, 100)
    return np.where(slots < 1, NONE, (_CODED_DAY_ZERO + days) * MINUTES_PER_DAY + slots - 1)
