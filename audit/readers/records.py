"""Every format comes down to records: a home, a stamp and a value on some channel. The store sorts them by home."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from audit.data.readings import MINUTES_PER_DAY
from audit.data.spill import SpillBuffer
from audit.errors import AuditError
from audit.hints import FileOptions
from audit.readers.clocks import Clock, zone_named
from audit.readers.refusals import TrialOver
from audit.readers.stamps import minutes_of
from audit.readers.vocabulary import Meaning

BLOCK_RECORDS = 1_000_000
PIECE_RECORDS = 3_000_000
KWH_PER_UNIT = {"MWh": 1000.0, "kWh": 1.0, "Wh": 0.001, "kW": 1.0, "W": 0.001}
POWER_UNITS = ("kW", "W")
EARLIEST_DAY = -100_000  # since 1970. Stamps further off, either way, are kept as this far, so minutes fit 32 bits
_FAR_MINUTES = -EARLIEST_DAY * MINUTES_PER_DAY
_MAX_KWH = 1e15


class Channel(NamedTuple):
    meaning: Meaning
    clock: Clock
    is_power: bool = False
    is_per_interval: bool = False  # for certain, so never taken for a register
    is_required: bool = False  # a blank makes the home's slot missing, whatever its other channels hold


class Records(NamedTuple):
    """Any field but `values` may be one number for all."""

    homes: Any
    minutes: Any
    values: Any  # kWh or kW; NaN is missing
    lengths: Any = 0  # in minutes; 0 is unknown
    revisions: Any = 0  # the highest holds
    seconds: Any = 0  # of a stamp from its nearest minute

    def where(self, rows: Any) -> "Records":
        return Records(*(each[rows] if np.ndim(each) else each for each in self))

    def in_order(self) -> "Records":
        is_sorted = (self.minutes[1:] >= self.minutes[:-1]).all()
        return self if is_sorted else self.where(np.argsort(self.minutes, kind="stable"))

    @classmethod
    def joined(cls, parts: Sequence["Records"]) -> "Records":
        if len(parts) == 1:
            return parts[0]
        sizes = [len(part.values) for part in parts]
        return cls(*(_joined(fields, sizes) for fields in zip(*parts, strict=True)))


def _joined(fields: Sequence[Any], sizes: Sequence[int]) -> Any:
    if all(np.ndim(each) == 0 and each == fields[0] for each in fields):
        return fields[0]
    return np.concatenate(
        [each if np.ndim(each) else np.full(size, each) for each, size in zip(fields, sizes, strict=True)]
    )


class _Piece(NamedTuple):
    homes: np.ndarray  # each once, rising
    bounds: np.ndarray  # where each home's records begin, and the last one's end
    reach: range
    fields: list[Any]  # of `Records`, from `minutes` on


@dataclass
class Store:
    """The records of all sources."""

    options: FileOptions
    public_interval: int | None = None  # in minutes, under a guarantee: then no home's rows may touch another's
    keeps_strays: bool = False
    most_records: float = np.inf  # where hints are only tried
    homes: dict[str, int] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    passed_over: set[str] = field(default_factory=set)  # kinds of numbers that are not readings
    directions: dict[object, str] = field(default_factory=dict)  # of words that go either way, settled once a layout
    likely_direction: str | None = None  # by their values, for as long as all tables seem to be export

    def __post_init__(self) -> None:
        first, last = self.options.from_date, self.options.to_date
        if first and last and first > last:
            raise AuditError(f"--from {first} lies after --to {last}.")
        self.zone = zone_named(self.options.timezone) if self.options.timezone else None
        self.period = (minutes_of(first) if first else -(2**50), minutes_of(last) + MINUTES_PER_DAY if last else 2**50)
        self.readings_per_day = np.zeros(1 - 2 * EARLIEST_DAY, np.int64)
        self.clocks: dict[object, Clock] = {}
        self._buffer, self._worker = SpillBuffer(), ThreadPoolExecutor(1)
        self._writing = self._worker.submit(self._write, {})
        self._waiting: dict[Channel, list[Records]] = defaultdict(list)
        self._waiting_records = 0
        self._pieces: dict[Channel, list[_Piece]] = defaultdict(list)

    def home(self, name: str) -> int:
        return self.homes.setdefault(name, len(self.homes))

    def clock(self, *layout: object) -> Clock:
        """One clock for all files of this layout, so that a summer month is shifted like the winter before it."""
        return self.clocks.setdefault(layout, Clock(zone=self.zone))

    def add(self, channel: Channel, records: Records) -> None:
        if not len(records.values):
            return None
        self.counts["records"] += len(records.values)
        if self.counts["records"] > self.most_records:
            raise TrialOver
        first, last = int(records.minutes.min()), int(records.minutes.max())
        start, stop = self.period[0] - 2 * MINUTES_PER_DAY, self.period[1] + 2 * MINUTES_PER_DAY  # zones and ends shift
        if first < start or last > stop:
            return self.add(channel, records.where((records.minutes >= start) & (records.minutes <= stop)))
        if max(last, -first) > _FAR_MINUTES:
            records = records._replace(minutes=records.minutes.clip(-_FAR_MINUTES, _FAR_MINUTES))
        values = records.values
        largest = max(np.fmax.reduce(values), -np.fmin.reduce(values))
        if self.public_interval:
            values = np.where(np.abs(values) > _MAX_KWH, np.nan, values)
        elif largest > _MAX_KWH:
            raise AuditError("A reading is infinite or past 10^15 kWh.")
        elif largest < 100:  # larger numbers may be registers, whose small rises need every digit
            values = values.astype(np.float32, copy=False)
        self._waiting[channel].append(records._replace(minutes=records.minutes.astype(np.int32), values=values))
        self._waiting_records += len(values)
        # Rows that are sorted by time are gathered first, so that a home ends up in few pieces.
        is_few_homes = len(values) > 30_000 + 1000 * int(np.ptp(records.homes))
        if is_few_homes or self._waiting_records >= PIECE_RECORDS:
            self._flush()
        return None

    def _flush(self) -> None:
        """Sorts and writes what is waiting, while reading goes on."""
        self._writing.result()
        self._writing = self._worker.submit(self._write, self._waiting)
        self._waiting, self._waiting_records = defaultdict(list), 0

    def close(self) -> None:
        self._writing.result()
        self._worker.shutdown()
        self._write(self._waiting)

    def _write(self, waiting: dict[Channel, list[Records]]) -> None:
        for channel in list(waiting):
            records = Records.joined(waiting.pop(channel))
            homes = np.broadcast_to(records.homes, len(records.values))
            if (homes[1:] < homes[:-1]).any():
                narrow = homes.astype(np.min_scalar_type(homes.max()))  # up to 16 bits sort by radix
                order, counts = np.argsort(narrow, kind="stable"), np.bincount(homes)
                records = records._replace(homes=0).where(order)
                own, bounds = np.flatnonzero(counts), np.append(0, counts[counts > 0].cumsum())
            else:
                bounds = np.concatenate([[0], np.flatnonzero(homes[1:] != homes[:-1]) + 1, [len(homes)]])
                own = homes[bounds[:-1]]
            self._count_days(records)
            fields = [self._buffer.put(each) if np.ndim(each) else each for each in records[1:]]
            self._pieces[channel].append(
                _Piece(own.astype(np.int32), bounds.astype(np.int32), range(own[0], own[-1] + 1), fields)
            )

    def _count_days(self, records: Records) -> None:
        is_blank = np.isnan(records.values)
        days = (records.minutes[~is_blank] if is_blank.any() else records.minutes) // MINUTES_PER_DAY
        if len(days):
            firsts = np.append(0, np.flatnonzero(days[1:] != days[:-1]) + 1)
            np.add.at(self.readings_per_day, days[firsts] - EARLIEST_DAY, np.diff(firsts, append=len(days)))

    def homes_per_block(self, least_per_home: int) -> int:
        """Small blocks stay in the cache, but each has to visit every piece that its homes are in."""
        records, pieces = np.zeros((2, len(self.homes)), np.int64)
        for piece in chain.from_iterable(self._pieces.values()):
            records[piece.homes] += np.diff(piece.bounds)
            pieces[piece.homes] += 1
        size = BLOCK_RECORDS * np.clip(pieces.max() / 64, 1, 4)
        return max(1, int(size // max(int(records.max()), least_per_home)))

    def of_homes(self, start: int, stop: int) -> Iterator[tuple[Channel, Records]]:
        """The records of these homes, which are numbered from `start`."""
        for channel, pieces in self._pieces.items():
            parts = []
            for homes, bounds, reach, fields in pieces:
                if reach.stop <= start or reach.start >= stop:
                    continue
                first, last = homes.searchsorted(np.array([start, stop], np.int32))
                if first < last:
                    rows = slice(bounds[first], bounds[last])
                    numbers = np.repeat(homes[first:last] - start, bounds[first + 1 : last + 1] - bounds[first:last])
                    parts.append(Records(numbers, *(each if np.isscalar(each) else each[rows] for each in fields)))
            if parts:
                yield channel, Records.joined(parts)
