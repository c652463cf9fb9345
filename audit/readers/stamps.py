"""Dates and times as people write them, as minutes since 1970."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from audit.data.readings import MINUTES_PER_DAY
from audit.errors import AuditError
from audit.readers.cells import Memo, as_mask, is_text
from audit.readers.refusals import Unclear
from audit.readers.vocabulary import VOCABULARY, plain

EPOCH = datetime(1970, 1, 1)
NONE = -(2**40)  # stands for a part that a stamp does not have
_ORDERS = {"dmy": "%d %m %Y", "mdy": "%m %d %Y", "ymd": "%Y %m %d"}
_TIME = re.compile(
    r"(?:T|(?<![\d+]))(?P<hour>\d\d?)[ab]?"
    r"(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?|(?= ?[ap]m\b))(?![\d:])"
    r"\s*(?P<half>[ap](?=\.?m\b))?(?:\.?m\b\.?|uhr|h\b)?"
    rf"\s*(?:(?:utc|gmt)?(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?$|(?P<zone>{'|'.join(VOCABULARY['zones'])})$)?",
    re.IGNORECASE,
)
_RANGE = re.compile(r"\s+(?:-|to|bis)\s+|\s*[–—]\s*|(?<=^\d\d:\d\d)-|(?<=^\d:\d\d)-|(?<=[./]\d{4} \d\d:\d\d)-(?=\d\d:)")
_COMPACT = re.compile(r"((?:19|20)\d{6})[T ]?(\d\d)(\d\d)?(\d\d)?(Z?)")
_DOTTED_TIME = re.compile(r"(?<=[\d.][ T])(\d\d?)[.h](\d\d)(?:\.(\d\d))?$")  # after a date: 18.30 or 18h30
_SERIAL_DAY_OF_1970 = 25569
_UNITS_PER_MINUTE = {"s": 60, "ms": 60 * 10**3, "us": 60 * 10**6, "ns": 60 * 10**9}


class Written(NamedTuple):
    """A stamp in its parts. The date stays text until the order of day and month is known."""

    date: str
    minute: int = NONE  # of the day
    offset: int = NONE
    second: int = 0  # from that minute, which is the nearest


def minutes_of(day: date) -> int:
    return (day - EPOCH.date()).days * MINUTES_PER_DAY


def spell_minute(minute: int) -> str:
    return str(np.datetime64(int(minute), "m"))


def spell_day(day: int) -> str:
    return str(np.datetime64(int(day), "D"))


def split_stamp(text: str) -> Written:
    text = re.sub(r"^1899-12-3[01][ T]|\[[\w/]+\]$", "", text)  # a spreadsheet's date for a bare time; a zone's name
    if (found := _COMPACT.fullmatch(text)) and dates_in(found[1]):
        text = "{} {}:{}:{}{}".format(*found.groups("00"))
    elif re.fullmatch(r"\d{9,10}([.,]\d+)?|\d{12,13}|\d{16}|\d{19}", text):  # seconds since 1970, or finer
        return _counted(int(text[:-3] if len(text) == 12 and text.isdigit() else re.split("[.,]", text)[0][:10]), 0)
    elif re.fullmatch(r"[2-6]\d{4}([.,]\d+)?", text):  # a spreadsheet's count of days
        return _counted(round((float(text.replace(",", ".")) - _SERIAL_DAY_OF_1970) * 60 * MINUTES_PER_DAY), NONE)
    elif (found := _DOTTED_TIME.search(text)) and dates_in(text[: found.start() - 1]):
        text = text[: found.start()] + ":".join(found.groups("00"))
    if not (found := _TIME.search(text)):
        return Written(text)
    second = _second_of_day(*found.group("hour", "minute", "second", "half"))
    if second is None:
        return Written(text)
    offset = VOCABULARY["zones"][found["zone"].lower()] if found["zone"] else NONE
    if found["sign"]:
        offset = int(found["sign"] + "1") * (60 * int(found["hours"]) + int(found["minutes"] or 0))
    minute, second = divmod(second + 30, 60)
    return Written((text[: found.start()] + text[found.end() :]).strip(" ,"), minute, offset, second - 30)


def _counted(seconds: int, offset: int) -> Written:
    minutes, second = divmod(seconds + 30, 60)
    days, minute = divmod(minutes, MINUTES_PER_DAY)
    return Written((EPOCH + timedelta(days)).date().isoformat(), minute, offset, second - 30)


@lru_cache(4096)
def _second_of_day(hour: str, minute: str | None, second: str | None, half: str | None) -> int | None:
    if (hour, minute) == ("24", "00"):
        return 60 * MINUTES_PER_DAY
    with suppress(ValueError):
        text = f"{hour} {minute or 0} {second or 0}"
        time = datetime.strptime(f"{text} {half}m", "%I %M %S %p") if half else datetime.strptime(text, "%H %M %S")
        return 3600 * time.hour + 60 * time.minute + time.second
    return None


def split_range(text: str) -> list[Written]:
    """One stamp, or the two of `from - to`."""
    parts = [split_stamp(part) for part in _RANGE.split(text, 1)]
    if len(parts) == 2 and parts[0].minute == NONE and not parts[1].date:  # the dash stood between date and time
        return [parts[1]._replace(date=parts[0].date)]
    return parts


@lru_cache(100_000)
def dates_in(text: str) -> dict[str, int]:
    """The minute at which this date begins, under each order that it fits."""
    words = re.findall(r"\d+|[a-z]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", plain(text)))
    words = [word for word in words if word[:3] not in VOCABULARY["cells"]["weekdays"]]
    numbers = [str(VOCABULARY["months"].get(word[:3], word)) for word in words]
    if len(words) == 1 and len(words[0]) == 8:
        numbers = words = [words[0][:4], words[0][4:6], words[0][6:]]
    if len(words) != 3:
        return {}
    short_year = all(len(number) <= 2 for number in numbers)
    if len(words[0]) == 4 or numbers != words:  # the year comes first or the month has a name: one order only
        order = "ymd" if len(words[0]) == 4 else "mdy" if words[0].isalpha() else "dmy"
        formats = dict.fromkeys(_ORDERS, _ORDERS[order])
    else:
        formats = {order: form for order, form in _ORDERS.items() if order != "ymd" or "-" in text}
    found = {}
    for order, form in formats.items():
        with suppress(ValueError):
            found[order] = minutes_of(
                datetime.strptime(" ".join(numbers), form.replace("Y", "y") if short_year else form).date()
            )
    return found


def _needs_order(text: str) -> bool:
    days = list(dates_in(text).values())
    return bool(days) and days != days[:1] * len(_ORDERS)


def shape(text: str) -> str:
    """What a cell holds: 'date', 'time', 'date time', or ''."""
    if len(text) > 80:
        return ""
    first = split_range(text)[0]
    if first.date and not dates_in(first.date):
        return ""
    return " ".join(filter(None, (first.date and "date", "time" * (first.minute != NONE))))


def date_order(dates: Iterable[str], within_days: bool) -> str | None:
    """The one order that fits all these dates, looking no further than need be.

    Where several fit, dotted dates are day first. Readings within days then settle it if one order alone makes
    most days follow each other; daily readings cannot, since they may be monthly ones.
    """
    orders, seen = set(_ORDERS), set()
    for text in filter(_needs_order, dates):
        seen.add(text)
        orders = orders & set(dates_in(text)) or orders
        if len(orders) == 1:
            return orders.pop()
    days = {order: sorted({dates_in(text).get(order, 0) for text in seen}) for order in sorted(orders)}
    if all("." in text for text in seen) or len(set(map(tuple, days.values()))) == 1:
        return "dmy"
    following = [order for order, each in days.items() if (np.diff(each) == MINUTES_PER_DAY).sum() >= len(each) / 2]
    return following[0] if within_days and len(following) == 1 else None


def unclear_dates(dates: Iterable[str]) -> Unclear:
    """Its example is the order that puts the dates closer together."""
    days = [dates_in(text) for text in set(dates)]
    closer = min(("dmy", "mdy"), key=lambda order: np.ptp([each[order] for each in days if order in each] or [0]))
    return Unclear(
        "Its dates could be day first or month first, so it needs --date-order dmy or mdy.", date_order=closer
    )


def interval_lengths(minutes: np.ndarray) -> Any:
    """Lengths from `to - from`, which midnight, inclusive ends and clock changes all distort. 0 is unknown."""
    lengths = minutes + (minutes % 5 == 4)
    lengths = np.where(lengths < 0, lengths % MINUTES_PER_DAY, lengths)
    lengths = np.where((lengths < MINUTES_PER_DAY) & (lengths % 60 > 0), lengths % 60, lengths)
    lengths[np.abs(lengths - MINUTES_PER_DAY) <= 60] = MINUTES_PER_DAY
    lengths[lengths == 120] = 0  # it may be the hour in which clocks go forward
    lengths[(minutes == NONE) | ((lengths < MINUTES_PER_DAY) & (MINUTES_PER_DAY % np.maximum(lengths, 1) > 0))] = 0
    lengths = np.minimum(lengths, 2 * MINUTES_PER_DAY).astype(np.int32)
    return int(lengths[0]) if (lengths == lengths[0]).all() else lengths


class Stamps(NamedTuple):
    """A column of stamps. A part that none of them has is None."""

    minutes: np.ndarray  # as written; of the day, where there is no date
    offsets: np.ndarray | None = None
    ends: np.ndarray | None = None  # of ranges, in minutes from the start
    has_2400: bool = False
    zone: str | None = None  # the name that a typed column carries
    seconds: Any = 0


class StampReader:
    """Reads one column of stamps. `settle_order` is asked only when a date needs it."""

    def __init__(self, settle_order: Callable[[], str]) -> None:
        self.settle_order = settle_order
        self.parse = Memo(self._parts, np.int64)
        self.is_iso = True

    def __call__(self, column: pa.Array) -> Stamps:
        if self.is_iso and is_text(column) and not column.null_count:
            try:
                column = column.cast(pa.timestamp("s"))
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
                self.is_iso = False
        if pa.types.is_timestamp(column.type):
            return typed_stamps(column)
        minutes, offsets, ends, midnight, seconds = self.parse(column).T
        return Stamps(minutes, _if_any(offsets), _if_any(ends), bool(midnight.any()), seconds=_if_not_whole(seconds))

    def _parts(self, text: str) -> tuple[int, int, int, bool, int]:
        if not text:
            return NONE, NONE, NONE, False, 0
        first, *others = split_range(text)
        start = self._minutes(first, text)
        end = self._minutes(others[0]._replace(date=others[0].date or first.date), text) - start if others else NONE
        if others and NONE not in (first.offset, others[0].offset):
            end += first.offset - others[0].offset
        return start, first.offset, end, (first.minute, first.second) == (MINUTES_PER_DAY, 0), first.second

    def _minutes(self, stamp: Written, text: str) -> int:
        days = dates_in(stamp.date) if stamp.date else dict.fromkeys(_ORDERS, 0)
        if not days:
            raise AuditError(
                f"The stamp {text[:40]!r} is not a date and time."
                if text[0].isdigit()
                else "A stamp is not a date and time."
            )
        order = self.settle_order() if _needs_order(stamp.date) else "dmy"
        if order not in days:
            raise AuditError(f"The date {stamp.date!r} does not fit the order {order} of the others. See --date-order.")
        return days[order] + max(stamp.minute, 0)


def _if_any(parts: np.ndarray) -> np.ndarray | None:
    return None if (parts == NONE).all() else parts


def _if_not_whole(seconds: np.ndarray) -> Any:
    return seconds.astype(np.int8) if seconds.any() else 0


def typed_stamps(column: pa.Array) -> Stamps:
    per_minute, zone = _UNITS_PER_MINUTE[column.type.unit], column.type.tz
    ticks = np.frombuffer(column.buffers()[1], np.int64, len(column), 8 * column.offset)
    minutes, seconds = ticks // per_minute, 0
    if (minutes * per_minute != ticks).any():
        minutes, rest = np.divmod(ticks + per_minute // 2, per_minute)
        seconds = _if_not_whole(rest * 60 // per_minute - 30)
    if column.null_count:
        minutes[as_mask(column.is_null())] = NONE
    if zone is None:
        return Stamps(minutes, seconds=seconds)
    fixed = split_stamp(f"00:00{zone}").offset
    offset = 0 if fixed == NONE else fixed
    return Stamps(
        minutes + offset, np.full(len(minutes), offset), zone=zone if fixed == NONE else None, seconds=seconds
    )
