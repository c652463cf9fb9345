"""From the store to a fleet, block by block."""

import shutil
import tempfile
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from audit.data.readings import MINUTES_PER_DAY, Ints
from audit.data.spill import MEMORY_BYTES, SpillBuffer, Spilled, SpilledFleet
from audit.errors import AuditError
from audit.readers.assembly import shape
from audit.readers.assembly.netting import net_kwh
from audit.readers.assembly.overlaps import Series, without_overlaps
from audit.readers.assembly.quality import Tally
from audit.readers.assembly.series import MONTHLY, Axis, Clash, SeriesReader
from audit.readers.clocks import zone_changing_at
from audit.readers.records import EARLIEST_DAY, Channel, Records, Store
from audit.readers.refusals import Unclear, private
from audit.readers.stamps import spell_day, spell_minute
from audit.runtime.threads import map_in_threads

MAX_CELLS_PER_READING = 1000
MAX_SPAN_YEARS = 30
SPARE_DAYS = 2  # at both ends of the axis, for zones, end stamps and rounding
Found = list[tuple[Channel, Records]]


class _Pass(NamedTuple):
    """The fleet as it comes out at one interval."""

    blocks: list[np.ndarray | Spilled]
    places: Ints  # each home's block and its row there, or -1
    interval: int
    tally: Tally


def assemble(store: Store) -> tuple[SpilledFleet, Tally]:
    """The homes that have readings, over the period and at the interval of most of them."""
    per_day = store.readings_per_day
    if not per_day.any():
        raise AuditError(_why_nothing(store))
    filled, connected = np.flatnonzero(per_day), shape.connected_days(per_day)
    keeps_start, keeps_end = store.keeps_strays or store.options.from_date, store.keeps_strays or store.options.to_date
    start, stop = filled[0] if keeps_start else connected.start, filled[-1] + 1 if keeps_end else connected.stop
    assembly = _Assembly(store, range(EARLIEST_DAY + start, EARLIEST_DAY + stop))
    done = assembly.at(None)

    homes_per_day, interval = done.tally.homes_per_day, shape.fleet_interval(done.tally.homes_by_interval)
    early = 0 if keeps_start else shape.stray_days_before(homes_per_day)
    late = 0 if keeps_end else shape.stray_days_before(homes_per_day[::-1])
    if early or late or interval != done.interval:
        assembly.narrow(early, late)
        del done
        done = assembly.at(interval)
    stray_days = len(filled) - np.count_nonzero(per_day[start:stop])
    stray_days += np.count_nonzero(homes_per_day) - np.count_nonzero(homes_per_day[early : len(homes_per_day) - late])
    has_readings = np.flatnonzero(done.places[:, 0] >= 0)
    done.tally.counts.update(stray_days=int(stray_days), empty_households=len(store.homes) - len(has_readings))
    for own, homes in done.tally.homes_by_interval.items():
        if own != interval:
            done.tally.counts["summed_households" if own < interval else "spread_households"] += homes
    first, last = (minute // MINUTES_PER_DAY for minute in done.tally.extent)
    return assembly.fleet(done, has_readings, range(first, last + 1)), done.tally


def assemble_public(store: Store, interval: int) -> tuple[SpilledFleet, Tally]:
    """Every home, over the stated period and at the stated interval.

    Each home is worked out alone, by a reader that has seen no other, so its row depends on no other home's readings.
    """
    if not store.homes:
        raise AuditError(_why_nothing(store))
    days = range(*(minute // MINUTES_PER_DAY for minute in store.period))
    assembly = _Assembly(store, range(days.start - SPARE_DAYS, days.stop + SPARE_DAYS))
    done = assembly.home_by_home(interval)
    return assembly.fleet(done, np.arange(len(store.homes)), days), done.tally


class _Assembly:
    """Places the records whose stamps, as the store keeps them, fall on these days since 1970."""

    def __init__(self, store: Store, days: range) -> None:
        if len(days) > MAX_SPAN_YEARS * 366:
            raise Unclear(
                f"The stamps span {spell_day(days[0])} to {spell_day(days[-1])}, past the limit of {MAX_SPAN_YEARS} "
                "years. Choose a period with --from and --to.",
                from_date=spell_day(days[0]),
                to_date=spell_day(days[0] + 365),
            )
        self.store, self.days, self.names = store, days, np.array(list(store.homes), object)
        self.axis = Axis((days.start - SPARE_DAYS) * MINUTES_PER_DAY, (len(days) + 2 * SPARE_DAYS) * MINUTES_PER_DAY)
        self.period = [int(np.clip(minute - self.axis.origin, 0, self.axis.span)) for minute in store.period]
        self.homes_per_block = store.homes_per_block(48 * self.axis.days)

    def narrow(self, early_days: int, late_days: int) -> None:
        """Leave out this many days at the start of the axis, and at its end."""
        start, stop = self.period
        self.period = [
            max(start, early_days * MINUTES_PER_DAY),
            min(stop, self.axis.span - late_days * MINUTES_PER_DAY),
        ]

    def at(self, interval: int | None) -> _Pass:
        """Without an interval, that of the first homes is taken."""
        reader, buffer = SeriesReader(self.axis, bool(self.store.options.conflicts)), SpillBuffer()
        blocks, places = list[np.ndarray | Spilled](), np.full((len(self.names), 2), -1)
        tally = Tally(self.axis, reader.counts)
        for start, found in self._blocks():
            names = self.names[start : start + self.homes_per_block]
            try:
                if not (series := self._series(found, reader)):
                    continue
                tally.homes_by_interval += shape.home_intervals(series, len(names), self.axis)
                interval = interval or shape.fleet_interval(tally.homes_by_interval)
                if not blocks:
                    self._check_size(interval, self.store.counts["records"])
                kwh = net_kwh(series, len(names), interval, reader, tally)
            except Clash as clash:
                raise self._conflict(clash, names) from None
            rows = np.flatnonzero(tally.add_homes(kwh, names))
            places[start + rows] = np.column_stack([np.full(len(rows), len(blocks)), rows])
            blocks.append(buffer.put(kwh.reshape(len(names), self.axis.days, -1)))
        if not interval or not tally.extent:
            raise AuditError(MONTHLY if reader.counts["monthly"] else _why_nothing(self.store))
        return _Pass(blocks, places, interval, tally)

    def home_by_home(self, interval: int) -> _Pass:
        self._check_size(interval, np.inf)
        buffer, blocks, tally = SpillBuffer(), list[np.ndarray | Spilled](), Tally(self.axis)
        for start, found in self._blocks():
            grids = []
            for row in range(min(self.homes_per_block, len(self.names) - start)):
                reader = SeriesReader(self.axis, drops_conflicts=True, stated_interval=interval, counts=tally.counts)
                grids.append(net_kwh(self._series(self._of_home(found, row), reader), 1, interval, reader, tally))
            blocks.append(buffer.put(np.concatenate(grids).reshape(len(grids), self.axis.days, -1)))
        places = np.column_stack(np.divmod(np.arange(len(self.names)), self.homes_per_block))
        return _Pass(blocks, places, interval, tally)

    def fleet(self, done: _Pass, homes: Ints, days: range) -> SpilledFleet:
        """These homes, sorted by id, over these days since 1970."""
        order = np.array(sorted(homes.tolist(), key=self.names.__getitem__), int)
        first_day, slots = np.datetime64(days.start, "D").item(), MINUTES_PER_DAY // done.interval
        start_day = days.start - self.axis.origin // MINUTES_PER_DAY
        return SpilledFleet(self.names[order], first_day, len(days), slots, done.blocks, done.places[order], start_day)

    def _blocks(self) -> Iterator[tuple[int, Found]]:
        starts = range(0, len(self.names), self.homes_per_block)
        return zip(starts, map_in_threads(self._on_axis, starts), strict=True)

    def _on_axis(self, start: int) -> Found:
        """The records of the block that begins with this home."""
        found, first, stop = [], self.days.start * MINUTES_PER_DAY, self.days.stop * MINUTES_PER_DAY
        for channel, records in self.store.of_homes(start, start + self.homes_per_block):
            if records.minutes.min() < first or records.minutes.max() >= stop:
                records = records.where((records.minutes >= first) & (records.minutes < stop))
            positions = records.homes
            positions *= self.axis.span  # in place, since fresh memory costs more than the arithmetic
            positions += records.minutes
            positions += channel.clock.shift_minutes(stop - 1) - self.axis.origin
            found += [(channel, records._replace(homes=0, minutes=positions).in_order())] if len(positions) else []
        return found

    def _of_home(self, found: Found, row: int) -> Found:
        own, bounds = [], np.array([row, row + 1], np.int32) * self.axis.span
        for channel, records in found:
            part = records.where(slice(*records.minutes.searchsorted(bounds)))
            if len(part.values):
                own.append((channel, part._replace(minutes=part.minutes - bounds[0], values=part.values.astype(float))))
        return own

    def _series(self, found: Found, reader: SeriesReader) -> Series:
        energies = ((channel, self._in_period(records)) for channel, records in reader.energies(found))
        return without_overlaps((each for each in energies if len(each[1].values)), reader)

    def _in_period(self, records: Records) -> Records:
        if self.period == [0, self.axis.span]:
            return records
        minutes = records.minutes % self.axis.span
        return records.where((minutes >= self.period[0]) & (minutes < self.period[1]))

    def _check_size(self, interval: int, records: float) -> None:
        cells = len(self.names) * self.axis.span // interval
        if 4 * cells <= MEMORY_BYTES:
            return
        period = f"{len(self.days)} days from {spell_day(self.days[0])}"
        size = f"{len(self.names)} homes over {period} make an array of {4 * cells / 1e9:.1f} GB"
        if cells > MAX_CELLS_PER_READING * records:
            raise AuditError(f"{size} that is nearly empty, past the limit. Narrow it with --from and --to.")
        if 4 * cells > shutil.disk_usage(tempfile.gettempdir()).free:
            raise AuditError(
                f"{size}, more than {tempfile.gettempdir()} has room for. Set TMPDIR, or use --from and --to."
            )

    def _conflict(self, clash: Clash, names: np.ndarray) -> Unclear:
        row, minute = divmod(clash.position, self.axis.span)
        minute += self.axis.origin
        problem = f"A home{private(names[row])} has duplicate readings {clash.kind} at {spell_minute(minute)}."
        zone = zone_changing_at(minute, within_minutes=60)
        if zone and not self.store.zone:
            return Unclear(f"{problem} If the clocks changed then, give your zone.", timezone=zone)
        if self.store.counts["later_sections"] and not self.store.options.section:
            return Unclear(f"{problem} Several sections of a file may cover that time. Choose among them.", section="1")
        advice = (
            "Check --timezone" if zone else "If they are other homes or channels, give --id-column or --import-rows"
        )
        return Unclear(f"{problem} {advice}. Otherwise they can count as missing.", conflicts="missing")


def _why_nothing(store: Store) -> str:
    if store.options.from_date or store.options.to_date:
        return "There are no readings between --from and --to."
    if store.passed_over:
        return f"There are no readings of active electricity, only {' and '.join(sorted(store.passed_over))}."
    return "There are no readings: the input is empty, or every value in it is missing."
