"""The shared data types: readings of many homes, and the truth about them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from audit.errors import AuditError

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
Bools = NDArray[np.bool_]
Ids = NDArray[np.object_]

MINUTES_PER_DAY = 1440
BLOCK_CELLS = 4_000_000  # readings per block: small enough that temporaries stay cheap


class Fleet(Protocol):
    """Homes on one grid whose readings need not fit in memory. `Readings` is the one that does."""

    @property
    def ids(self) -> Ids: ...
    @property
    def first_day(self) -> date: ...
    @property
    def days(self) -> int: ...
    @property
    def slots(self) -> int: ...
    def take(self, rows: Ints) -> "Readings":
        """The readings of these homes, in this order, as a new array."""


@dataclass(frozen=True, eq=False)
class Readings:
    """Net energy as household × day × slot, float32, NaN where missing, on local standard time."""

    kwh: Floats
    ids: Ids
    first_day: date

    def __post_init__(self) -> None:
        object.__setattr__(self, "kwh", np.asarray(self.kwh, np.float32))
        object.__setattr__(self, "ids", np.asarray(self.ids, object))
        if self.kwh.ndim != 3 or len(self.kwh) != len(self.ids) or MINUTES_PER_DAY % self.kwh.shape[2]:
            raise AuditError("Readings must be household × day × slot, with an id a home and whole minutes a slot.")

    def __len__(self) -> int:
        return len(self.kwh)

    def __repr__(self) -> str:
        return f"Readings({len(self)} homes, {self.days} days from {self.first_day}, {self.interval_minutes} min)"

    @property
    def days(self) -> int:
        return self.kwh.shape[1]

    @property
    def slots(self) -> int:
        return self.kwh.shape[2]

    @property
    def interval_minutes(self) -> int:
        return MINUTES_PER_DAY // self.slots

    @property
    def interval_hours(self) -> float:
        return 24 / self.slots

    def take(self, rows: Ints) -> "Readings":
        return Readings(self.kwh[rows], self.ids[rows], self.first_day)

    def with_kwh(self, kwh: Floats) -> "Readings":
        """The same homes and first day with other values, at any interval."""
        return replace(self, kwh=kwh)

    def between(self, start_day: int, stop_day: int) -> "Readings":
        return Readings(self.kwh[:, start_day:stop_day], self.ids, self.first_day + timedelta(start_day))

    def resampled(self, slots: int) -> "Readings":
        """Sum up to a coarser grid, where a part missing is all missing, or spread evenly over a finer one."""
        if slots == self.slots:
            return self
        fine = int(np.lcm(slots, self.slots))
        spread, summed = fine // self.slots, fine // slots
        kwh = np.repeat(self.kwh / spread, spread, axis=2) if spread > 1 else self.kwh
        if summed > 1:
            kwh = np.einsum("hdsk->hds", kwh.reshape(len(self), self.days, slots, summed))
        return self.with_kwh(kwh)

    def filled_kw(self) -> Floats:
        """Mean power without gaps: a gap under a day repeats the last reading, a longer one is zero."""
        kw = self.kwh.reshape(len(self), self.days * self.slots) / np.float32(self.interval_hours)
        gaps = np.flatnonzero(np.isnan(kw))
        if gaps.size:
            begins = np.flatnonzero((np.diff(gaps, prepend=-2) > 1) | (gaps % kw.shape[1] == 0))
            lengths, first = np.diff(begins, append=gaps.size), gaps[begins]
            short = (lengths < self.slots) & (first % kw.shape[1] > 0)
            kw.put(gaps, np.repeat(np.where(short, kw.take(first - 1), 0), lengths))
        return kw.reshape(self.kwh.shape)


@dataclass(frozen=True, eq=False)
class Subset:
    """Some homes and days of a fleet, read only when taken."""

    fleet: Fleet
    rows: Ints
    start_day: int = 0
    stop_day: int | None = None

    @property
    def ids(self) -> Ids:
        return self.fleet.ids[self.rows]

    @property
    def first_day(self) -> date:
        return self.fleet.first_day + timedelta(self.start_day)

    @property
    def days(self) -> int:
        return len(range(self.fleet.days)[self.start_day : self.stop_day])

    @property
    def slots(self) -> int:
        return self.fleet.slots

    def take(self, rows: Ints) -> Readings:
        if len(rows) > homes_per_block(self.fleet) and self.days < self.fleet.days:  # the other days would be many
            return join(map(self.take, np.array_split(rows, -(-len(rows) // homes_per_block(self.fleet)))), len(rows))
        return self.fleet.take(self.rows[rows]).between(self.start_day, self.start_day + self.days)


class Altered:
    """A fleet whose homes have these `ids`, and pass through `change` as they are taken. It keeps their days."""

    def __init__(self, fleet: Fleet, ids: Ids, change: Callable[[Readings], Readings] = lambda homes: homes) -> None:
        self.fleet, self.ids, self.change = fleet, ids, change
        self.first_day, self.days = fleet.first_day, fleet.days
        self.slots = self.take(np.arange(1)).slots

    def take(self, rows: Ints) -> Readings:
        return self.change(replace(self.fleet.take(rows), ids=self.ids[rows]))


def numbered(count: int, prefix: str = "") -> Ids:
    """Ids that say nothing about a home."""
    width = len(str(count))
    return np.array([f"{prefix}{number:0{width}}" for number in range(1, count + 1)], object)


def places_in(among: Ints, sought: Ints) -> Ints:
    """Where each sought number stands among these, which hold each of them once."""
    order = np.argsort(among)
    return order[np.searchsorted(among, sought, sorter=order)]


def homes_per_block(fleet: Fleet) -> int:
    return max(1, BLOCK_CELLS // (fleet.days * fleet.slots))


def block_rows(fleet: Fleet) -> list[Ints]:
    """The fleet's row numbers, cut into blocks."""
    rows, size = np.arange(len(fleet.ids)), homes_per_block(fleet)
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def blocks(fleet: Fleet) -> Iterator[Readings]:
    return (fleet.take(rows) for rows in block_rows(fleet))


def join(parts: Iterable[Readings], households: int) -> Readings:
    """Blocks that hold this many homes in all, as one array, without keeping them all at once."""
    whole, done = None, 0
    for part in parts:
        if whole is None:
            kwh = np.empty((households, part.days, part.slots), np.float32)
            whole = Readings(kwh, np.empty(households, object), part.first_day)
        whole.kwh[done : done + len(part)], whole.ids[done : done + len(part)] = part.kwh, part.ids
        done += len(part)
    if whole is None or done != households:
        raise AuditError(f"Expected readings of {households} homes, got {done}.")
    return whole


def stacked(parts: Iterable[Readings]) -> Readings:
    """Blocks of any number of rows as one array."""
    held = list(parts)
    return held[0] if len(held) == 1 else join(held, sum(map(len, held)))


def days_read(fleet: Fleet) -> Bools:
    """Home × day: whether it has any reading."""
    return np.concatenate([~np.isnan(block.kwh).all(2) for block in blocks(fleet)])


def load(fleet: Fleet) -> Readings:
    """A whole fleet in memory."""
    return fleet if isinstance(fleet, Readings) else join(blocks(fleet), len(fleet.ids))


@dataclass(frozen=True, eq=False)
class Truth:
    """What is true of each home, for one secret."""

    labels: Floats  # 1 has it, 0 has not, NaN unknown
    runs: Bools | None = None  # household × day × slot, on the original intervals
    runs_known: Bools | None = None  # the homes for which `runs` is the whole truth

    def take(self, rows: Ints) -> "Truth":
        if self.runs is None or self.runs_known is None:
            return Truth(self.labels[rows])
        return Truth(self.labels[rows], self.runs[rows], self.runs_known[rows])

    def has_runs(self) -> Bools:
        """Whether the appliance is known to run at all in each home."""
        return np.zeros(len(self.labels), bool) if self.runs is None else np.asarray(self.runs.any((1, 2)))

    def known(self, question: str) -> Ints:
        """The homes whose answer to `detect` or `locate` is known."""
        if question == "detect":
            return np.flatnonzero(~np.isnan(self.labels))
        return np.flatnonzero(self.runs_known) if self.runs_known is not None else np.empty(0, int)


def run_spans(on: Bools) -> tuple[Ints, Ints, Ints]:
    """Home, first slot and end slot (exclusive) of each run in a household × day × slot mask."""
    edges = np.diff(on.reshape(len(on), on.shape[1] * on.shape[2]), axis=1, prepend=False, append=False)
    homes, slots = np.divmod(np.flatnonzero(edges), edges.shape[1])
    return homes[::2], slots[::2], slots[1::2]
