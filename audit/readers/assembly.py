"""From the store to a fleet, block by block: channels become net energy on one grid."""

import math
import shutil
import tempfile

import numpy as np

from audit.data.readings import MINUTES_PER_DAY
from audit.errors import AuditError
from audit.readers.overlaps import Series, without_overlaps
from audit.readers.quality import Tally
from audit.readers.records import Channel, Records, Store
from audit.readers.series import MONTHLY, Axis, Clash, SeriesReader
from audit.readers.spill import MEMORY_BYTES, Shelf, ShelvedFleet, Spilled
from audit.readers.stamps import spell_minute
from audit.runtime.threads import map_in_threads

MAX_CELLS_PER_READING = 1000
Found = list[tuple[Channel, Records]]


class HomeError(AuditError):
    """A fault in one home. Only `inspect` says which, since nothing that `run` prints may hold an id."""

    def __init__(self, fault: str, home: str = "") -> None:
        super().__init__(f"A home {fault} `audit inspect` names the home.")
        self.naming_the_home = f"The home {home!r} {fault}"


class _Coarser(Exception):
    """A later block has longer intervals than the blocks that are done."""


class Assembly:
    def __init__(self, store: Store) -> None:
        store.close()
        if not store.spans:
            raise AuditError(_why_nothing(store))
        self.store, self.names = store, np.array(list(store.homes), object)
        self.shifts = {clock: clock.shift_minutes(last) for clock, (_, last) in store.spans.items()}
        days = [
            (minute + self.shifts[clock]) // MINUTES_PER_DAY for clock, span in store.spans.items() for minute in span
        ]
        self.days = max(days) - min(days) + 3  # a spare day at both ends, for end stamps and rounding
        self.axis = Axis((min(days) - 1) * MINUTES_PER_DAY, self.days * MINUTES_PER_DAY)
        self.homes_per_block = store.homes_per_block(48 * self.days)
        self.interval = 1

    def fleet(self) -> tuple[ShelvedFleet, Tally]:
        while True:
            try:
                return self._fleet()
            except _Coarser:
                continue

    def _fleet(self) -> tuple[ShelvedFleet, Tally]:
        reader, shelf, blocks = SeriesReader(self.axis), Shelf(), list[np.ndarray | Spilled]()
        tally = Tally(self.axis, reader.counts)
        places = np.full((len(self.names), 2), -1)
        starts = range(0, len(self.names), self.homes_per_block)
        for start, found in zip(starts, map_in_threads(self._on_axis, starts), strict=True):
            names = self.names[start : start + self.homes_per_block]
            try:
                energies = ((channel, self._in_period(records)) for channel, records in reader.energies(found))
                series = without_overlaps((each for each in energies if len(each[1].values)), self.axis, reader.counts)
                if not series:
                    continue
                self._widen_interval(series, is_first=not blocks)
                kwh = self._net(series, names, tally)
            except Clash as clash:
                fault = clash.explained(self.axis, self.store.zone is not None)
                raise HomeError(fault, names[clash.position // self.axis.span]) from None
            rows = np.flatnonzero(tally.add_homes(kwh, names))
            places[start + rows] = np.column_stack([np.full(len(rows), len(blocks)), rows])
            blocks.append(shelf.put(kwh.reshape(len(names), self.days, -1)))
        order = np.array(sorted(np.flatnonzero(places[:, 0] >= 0).tolist(), key=self.names.__getitem__), int)
        if not len(order):
            raise AuditError(MONTHLY if reader.counts["monthly"] else _why_nothing(self.store))
        first, last = (minute // MINUTES_PER_DAY for minute in tally.extent)
        first_day = np.datetime64(first, "D").item()
        start_day, slots = first - self.axis.origin // MINUTES_PER_DAY, MINUTES_PER_DAY // self.interval
        tally.counts["empty_households"] = len(self.names) - len(order)
        tally.has_unnamed_register = any(not channel.meaning.register for channel in reader.registers)
        return ShelvedFleet(
            self.names[order], first_day, last - first + 1, slots, blocks, places[order], start_day
        ), tally

    def _on_axis(self, start: int) -> Found:
        """The records of the block that begins with this home."""
        found = []
        for channel, records in self.store.of_homes(start, start + self.homes_per_block):
            if channel.clock not in self.shifts:  # only blanks
                continue
            minutes = records.minutes + np.int32(self.shifts[channel.clock] - self.axis.origin)
            positions = records.homes
            positions *= self.axis.span  # in place, since fresh memory costs more than the arithmetic
            positions += minutes
            records = records._replace(homes=0, minutes=positions)
            if minutes.min() < 0 or minutes.max() >= self.axis.span:  # blanks again
                records = records.where((minutes >= 0) & (minutes < self.axis.span))
            found += [(channel, records.in_order())] if len(records.values) else []
        return found

    def _in_period(self, records: Records) -> Records:
        start, stop = (int(np.clip(minute - self.axis.origin, 0, self.axis.span)) for minute in self.store.period)
        if (start, stop) == (0, self.axis.span):
            return records
        minutes = records.minutes % self.axis.span
        return records.where((minutes >= start) & (minutes < stop))

    def _widen_interval(self, series: Series, is_first: bool) -> None:
        lengths = {int(length) for _, records in series for length in np.unique(records.lengths)}
        before, self.interval = self.interval, math.lcm(self.interval, *lengths)
        if is_first:
            self._check_size()
        elif self.interval != before:
            raise _Coarser

    def _check_size(self) -> None:
        cells = len(self.names) * self.axis.span // self.interval
        if 4 * cells <= MEMORY_BYTES:
            return
        period = f"{spell_minute(self.axis.origin + MINUTES_PER_DAY)[:10]} and {self.days - 2} days on"
        size = f"{len(self.names)} homes over {period} make an array of {4 * cells / 1e9:.1f} GB"
        if cells > MAX_CELLS_PER_READING * self.store.counts["records"]:
            raise AuditError(f"{size} that is nearly empty, past the limit. Narrow it with --from and --to.")
        if 4 * cells > shutil.disk_usage(tempfile.gettempdir()).free:
            raise AuditError(
                f"{size}, more than {tempfile.gettempdir()} has room for. Set TMPDIR, or use --from and --to."
            )

    def _net(self, series: Series, names: np.ndarray, tally: Tally) -> np.ndarray:
        """Home × slot. Where a home's import is missing so is its net, whatever was fed in."""
        grids: dict[bool, np.ndarray] = {}
        for meaning, records in series:
            is_export = meaning.direction in ("export", "generation")
            values = np.abs(records.values) if is_export else records.values
            tally.add_energy(values, is_export)
            tally.counts["summed_readings"] += int(np.mean(records.lengths < self.interval) * len(values) + 0.5)
            grid = self._placed(records._replace(values=values), len(names))
            known = grids.get(is_export)
            grids[is_export] = grid if known is None else np.where(np.isnan(known), grid, known + np.nan_to_num(grid))
        if False not in grids:
            return 0 - grids[True]
        drawn = grids[False]
        tally.add_imports(drawn)
        if True not in grids:
            return drawn
        return np.where(np.isnan(drawn).all(1, keepdims=True), 0 - grids[True], drawn - np.nan_to_num(grids[True]))

    def _placed(self, records: Records, homes: int) -> np.ndarray:
        """Finer readings are summed, and a slot that lacks a part is missing."""
        cells, slots = homes * self.axis.span // self.interval, (records.minutes // self.interval).astype(np.intp)
        if np.min(records.lengths) == self.interval:
            grid = np.full(cells, np.nan, np.float32)
            grid[slots] = records.values
        else:
            covered = np.bincount(slots, np.broadcast_to(records.lengths, len(slots)), cells)
            if covered.max() > self.interval:
                raise Clash(int(covered.argmax()) * self.interval, is_overlap=True)
            grid = np.where(covered == self.interval, np.bincount(slots, records.values, cells), np.nan).astype(
                np.float32
            )
        return grid.reshape(homes, -1)


def _why_nothing(store: Store) -> str:
    if store.options.from_date or store.options.to_date:
        return "There are no readings between --from and --to."
    if store.passed_over:
        return f"There are no readings of active electricity, only {' and '.join(sorted(store.passed_over))}."
    return "There are no readings: the input is empty, or every value in it is missing."
