"""AEMO NEM12: a 200 record names a channel, each 300 record below it is a day, and 400 records flag its parts."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from audit.data.readings import MINUTES_PER_DAY
from audit.errors import AuditError
from audit.readers.cells import parse_number
from audit.readers.documents import Document
from audit.readers.grids import csv_rows, delimiter_of
from audit.readers.records import KWH_PER_UNIT, Channel, Records, Store
from audit.readers.refusals import NoReadings
from audit.readers.stamps import minutes_of
from audit.readers.vocabulary import Meaning, Rank, clean, unit_in

_BATCH_DAYS = 5000
_MARKET_OFFSET_MINUTES = 600  # all year, in every state but Western Australia, which writes its own time
_DIRECTIONS = {"E": "import", "B": "export"}  # the market's own words are the reverse, as seen from the grid
_RECORD_TYPES = ("100", "200", "250", "300", "400", "500", "550", "900")
_QUALITY = re.compile(r"[AEFNSV]\d{0,2}", re.IGNORECASE)
_SIGNATURE = re.compile(
    rb'^\s*"?100"?\s*[,;\t]\s*"?NEM1[23]|^"?200"?[,;\t].*[\r\n]+"?300"?[,;\t]\s*"?\d{8}\b', re.IGNORECASE | re.MULTILINE
)


def is_nem12(head: bytes) -> bool:
    return _SIGNATURE.search(head[:4000]) is not None


class _Stream(NamedTuple):
    suffix: str
    kwh_per_unit: float
    length: int
    is_required: bool  # other channels run beside it, so none of them stands in where it is null


@dataclass
class _Day:
    home: int
    minute: int
    values: np.ndarray
    updated: float


def _has_quality(record: list[str]) -> bool:
    return any(_QUALITY.fullmatch(cell.strip()) for cell in record[-6:])


def _records(document: Document) -> Iterator[list[str]]:
    delimiter, record = None, list[str]()
    for chunk in document.lines():
        delimiter = delimiter or delimiter_of(chunk)
        for row in csv_rows(chunk, delimiter):
            while row and not row[-1].strip():  # spreadsheets pad every line
                row.pop()
            if not row:
                continue
            row[0] = row[0].strip()
            is_open = record[:1] == ["300"] and not _has_quality(record)
            if is_open and row[0] not in _RECORD_TYPES:  # a day that was broken over several lines
                record += row
                continue
            if record:
                yield record
            record = row
    if record:
        yield record


@lru_cache(20_000)
def _day_minute(text: str) -> int:
    try:
        return minutes_of(datetime.strptime(text.strip()[:8] if len(text.strip()) >= 8 else "", "%Y%m%d").date())
    except ValueError:
        raise AuditError(f"A 300 record has {text[:12]!r} where its date belongs.") from None


def _stream(record: list[str], store: Store) -> _Stream | None:
    """None for channels that are not the active energy of the main meter."""
    if len(record) < 9 or not record[8].strip().isdecimal() or MINUTES_PER_DAY % (int(record[8]) or 7):
        raise AuditError("A 200 record has no valid interval length.")
    suffix, unit = record[4].strip().upper(), unit_in(record[7].lower())
    if suffix[:1] not in _DIRECTIONS:
        store.passed_over.add("reactive energy or other quantities")
        return None
    if unit not in ("Wh", "kWh", "MWh"):
        raise AuditError(f"The channel {suffix[:4]} is in {record[7][:8]!r}, not in Wh, kWh or MWh.")
    return _Stream(suffix, KWH_PER_UNIT[unit], int(record[8]), sum(map(record[2].upper().count, _DIRECTIONS)) > 1)


def _day(record: list[str], home: int, length: int) -> _Day:
    count = MINUTES_PER_DAY // length
    quality, _, _, updated, *_ = [*map(str.strip, record[2 + count :]), "", "", "", ""]
    if not _QUALITY.fullmatch(quality) and (quality or len(record) < 2 + count or _has_quality(record)):
        raise AuditError(
            f"A 300 record does not have the {count} values that an interval length of {length} minutes needs."
        )
    cells = record[2 : 2 + count]
    try:
        values = np.array(cells, np.float64)
    except ValueError:
        values = np.array([parse_number(cell.strip(), "," if "," in cell else ".") for cell in cells])
    if quality.upper().startswith("N"):
        values[:] = np.nan
    # Spreadsheets write the time of the update as 2.02408E+13.
    time = (
        parse_number(updated.replace(",", "."), ".")
        if "E+" in updated
        else float(re.sub(r"\D", "", updated).ljust(14, "0"))
    )
    return _Day(home, _day_minute(record[1]), values, time)


def _flag_part(record: list[str], day: _Day) -> None:
    first, last, quality = [*map(str.strip, record[1:4]), "", "", ""][:3]
    if not (first.isdecimal() and last.isdecimal() and 1 <= int(first) <= int(last) <= len(day.values) and quality):
        raise AuditError("A 400 record does not name intervals of its day and their quality.")
    if quality.upper().startswith("N"):
        day.values[int(first) - 1 : int(last)] = np.nan


def read_nem12(document: Document, store: Store) -> list[str]:
    """Returns how each channel was understood."""
    waiting: dict[_Stream, list[_Day]] = defaultdict(list)
    home, stream, day, understood = None, None, None, set()
    for record in _records(document):
        kind = record[0]
        if kind == "250" or (kind == "100" and "NEM13" in map(str.upper, record)):
            raise NoReadings("It is NEM13, which holds accumulated totals and no intervals.")
        if kind == "200":
            stream, day = _stream(record, store), None
            home = store.home(clean(record[1])) if stream else -1
        elif kind == "300" and stream and home is not None:
            if len(waiting[stream]) >= _BATCH_DAYS:
                _store_days(stream, waiting.pop(stream), store)
            waiting[stream].append(day := _day(record, home, stream.length))
            understood.add(stream.suffix)
        elif kind == "400" and day:
            _flag_part(record, day)
        elif kind == "300" and home is None:
            raise AuditError("A 300 record has no 200 record above it.")
        elif kind not in _RECORD_TYPES and home is not None and (kind[:1].isdecimal() or len(record) > 8):
            raise AuditError("A line among its records is not a NEM12 record.")
    for each, days in waiting.items():
        _store_days(each, days, store)
    return [f"{suffix} is {_DIRECTIONS[suffix[0]]}" for suffix in sorted(understood)]


def _store_days(stream: _Stream, days: list[_Day], store: Store) -> None:
    count, clock = MINUTES_PER_DAY // stream.length, store.clock("NEM12")
    offset = _MARKET_OFFSET_MINUTES if store.zone and store.zone.key != "Australia/Perth" else 0
    if offset:
        clock.saw(offset)
    records = Records(
        np.repeat([day.home for day in days], count),
        np.add.outer([day.minute - offset for day in days], stream.length * np.arange(count)).ravel(),
        np.concatenate([day.values for day in days]) * stream.kwh_per_unit,
        stream.length,
        np.repeat([day.updated for day in days], count),
    )
    meaning = Meaning(_DIRECTIONS[stream.suffix[0]], stream.suffix, Rank.TARIFF)
    store.add(Channel(meaning, clock, is_per_interval=True, is_required=stream.is_required), records)
