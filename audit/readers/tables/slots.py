"""Tables that count the slots of a day: with a column for each, or in the Irish CER trial's five-digit codes."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from audit.data.readings import MINUTES_PER_DAY
from audit.readers.cells import distinct
from audit.readers.stamps import NONE, split_range
from audit.readers.tables.columns import Column
from audit.readers.vocabulary import id_rank, plain, word

SLOTS_PER_DAY = (24, 48, 96, 144, 288)
DAY_CODE = re.compile(r"\d{3}(0[1-9]|[1-4]\d|50)")  # three digits for the day, two for the half hour
_DAY_ZERO = np.datetime64("2008-12-31")
_CLOCK_TEXT = re.compile(r"\d\d?:\d\d(?:[\d:\s–-]|to|bis|[ap]m)*", re.IGNORECASE)


class Slots(NamedTuple):
    columns: list[Column]
    starts: np.ndarray  # minute of the day
    length: int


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
    minutes += MINUTES_PER_DAY * np.cumsum(np.diff(minutes, prepend=0) < -120)  # a last 0:00 is 24:00
    ends_the_day = minutes[-1] == MINUTES_PER_DAY or minutes[-1] == MINUTES_PER_DAY - 1
    at_end = stamps == "end" if stamps else ends_the_day or timed[0].says("end")
    return Slots(timed, minutes - length * (at_end and len(ranges[timed[0]]) == 1), length)


def _by_number(columns: Sequence[Column]) -> Slots | None:
    numbered = {
        each: found for each in columns if (found := re.fullmatch(r"([a-z ]*?) ?(\d{1,3})", plain(each.header)))
    }
    numbers = [int(found[2]) for found in numbered.values()]
    if len(numbers) not in SLOTS_PER_DAY or numbers[0] > 1 or set(np.diff(numbers)) != {1}:
        return None
    prefix, length = next(iter(numbered.values()))[1], MINUTES_PER_DAY // len(numbers)
    if word(prefix, "slot", "measure", "kWh") or prefix in ("", "v"):
        return Slots(list(numbered), length * np.arange(len(numbers)), length)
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
            if sum(bool(DAY_CODE.fullmatch(cell)) for cell in cells) > 0.9 * len(cells):
                return column
    return None


def day_code_minutes(codes: np.ndarray) -> np.ndarray:
    """Wall-clock minutes. On the days when Irish clocks change, 46 or 50 half hours are counted straight through."""
    days, slots = np.divmod(codes, 100)
    dates = _DAY_ZERO + days
    minutes = dates.astype(np.int64) * MINUTES_PER_DAY + 30 * (slots - 1)
    for day in np.unique(dates[slots >= 46]).tolist():
        if day.weekday() == 6 and day.day > 24:
            on_day = dates == np.datetime64(day)
            first_moved, shift = {(3, 46): (3, 60), (10, 50): (5, -60)}.get((day.month, slots[on_day].max()), (0, 0))
            minutes[on_day & (slots >= first_moved)] += shift
    return np.where((slots < 1) | (slots > 50), NONE, minutes)
