"""The one pipeline for tables: from the rows under a header to records."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np
import pyarrow as pa

from audit.errors import AuditError
from audit.readers.cells import Memo, Numbers, distinct, is_number
from audit.readers.clocks import second_passes, wall_offsets, zone_named
from audit.readers.grids import Batch, Grid
from audit.readers.layout import Layout, Stream
from audit.readers.records import KWH_PER_UNIT, POWER_UNITS, Channel, Records, Store
from audit.readers.sections import Preamble, Section, sections
from audit.readers.stamps import NONE, date_order, split_range
from audit.readers.timing import Times, Timing, filled_down
from audit.readers.vocabulary import meaning_of, names_channel, not_electricity, obis_unit, spelled_out, unit_in, word


class Table:
    """Reads the batches under one header into the store."""

    def __init__(
        self, section: Section, sample: Batch, grid: Grid, store: Store, settle_order: Callable[[], str]
    ) -> None:
        self.header, self.preamble, self.store = section.header, section.preamble, store
        self.timing = Timing(self.header, sample, store.options, settle_order)
        self.layout = Layout(self.header, sample, self.timing, store.options)
        del self.layout.sample
        store.passed_over |= self.layout.passed_over
        self.numbers = Numbers(grid.delimiter)
        self.home_numbers = Memo(lambda cell: store.home(cell) if cell else -1, np.int32)
        self.last_home = -1
        self.date_order: str | None = None
        self.labels: dict[str, int] = {}
        self.label_numbers = {
            at: Memo(self._label_number, np.int64) for at in (*self.layout.channel, self.layout.unit) if at is not None
        }
        self.flags = Memo(lambda cell: (bool(word(cell, "no_reading")), bool(word(cell, "revised"))), bool)
        self.gas: set[tuple[int, str]] = set()
        self.is_newest_first: bool | None = None
        self.held: dict[Channel, list[Records]] = defaultdict(list)  # stamps in a repeated hour
        self.understood: dict[int, set[str]] = defaultdict(set)

    def understanding(self) -> dict[str, Any]:
        """The role of each column, and what else was decided."""
        roles = {at: role for at, role in self.layout.roles.items() if role != "readings"}
        for number, stream in enumerate(self.layout.streams):
            roles |= dict.fromkeys(stream.columns, "; ".join(sorted(self.understood[number])) or "ignored")
        if any(channel.at_end for channel in [self.store.clock(self.header, aware) for aware in (False, True)]):
            roles |= dict.fromkeys(self.timing.start, "end")
        columns = [
            {"header": cell, "role": roles.get(at, "ignored")}
            for at, cell in enumerate(self.header)
            if cell or at in roles
        ]
        notes = [self.date_order and f"dates are {self.date_order}", self.numbers.mark == "," and "decimal comma"]
        return {"columns": columns, "notes": list(filter(None, notes))}

    def read(self, batch: Batch) -> None:
        batch = self._fitted(batch)
        times = self.timing(batch)
        homes = self._homes(batch)
        if self.is_newest_first is None:
            self.is_newest_first = bool(np.sign(np.diff(times.minutes[:1000])).sum() < 0)
        stamped = times.minutes > NONE // 2
        self.store.counts["skipped_rows"] += len(stamped) - np.count_nonzero(stamped)
        is_void, revisions = self._flags(batch)
        rows = Records(homes, times.minutes, np.arange(len(stamped), dtype=np.int32), times.lengths, revisions)
        groups = list(self._channel_rows(batch, homes, stamped))
        for number, stream in enumerate(self.layout.streams):
            values = self._values(batch, stream)
            if is_void is not None:
                values = np.where(is_void & (values <= 0), np.nan, values)
            for label, chosen in groups:
                self._add(number, label, times, rows.where(chosen), values[:, chosen], chosen)

    def _fitted(self, batch: Batch) -> Batch:
        """As wide as the header. A number beyond it is most likely half of one with a decimal comma."""
        last = max(at for at, cell in enumerate(self.header) if cell or at in self.layout.roles or not any(self.header))
        if any(is_number(cell) for column in batch[last + 1 :] for cell in distinct(column, 100)):
            raise AuditError(
                "Some rows have more numbers than there are headers. Is the separator also the decimal mark?"
            )
        return batch + [pa.nulls(len(batch[0]), pa.string())] * (len(self.header) - len(batch))

    def _homes(self, batch: Batch) -> Any:
        if self.layout.home is None:
            return -1
        homes = self.home_numbers(batch[self.layout.home])
        homes = filled_down(homes, homes < 0, self.last_home)
        if homes[0] < 0:
            raise AuditError(f"Its first row has nothing under {self.header[self.layout.home]!r}.")
        self.last_home = homes[-1]
        return homes

    def _flags(self, batch: Batch) -> tuple[np.ndarray | None, Any]:
        is_void, revisions = None, 0
        if self.layout.quality:
            is_void, is_revised = np.any([self.flags(batch[at]) for at in self.layout.quality], 0).T
            revisions = is_revised.astype(np.int8) if is_revised.any() else 0
        if (at := self.layout.revision) in self.timing.readers:
            revisions = self.timing.readers[at](batch[at]).minutes
        elif at is not None:
            revisions = Memo(lambda cell: int("".join(filter(str.isdecimal, cell))[:18] or 0), np.int64)(batch[at])
        return is_void, revisions

    def _label_number(self, cell: str) -> int:
        words = spelled_out(cell)
        is_telling = names_channel(words) or not_electricity(words) or unit_in(words) or word(words, "other")
        return self.labels.setdefault(words if is_telling else "", len(self.labels))

    def _channel_rows(self, batch: Batch, homes: Any, stamped: np.ndarray) -> Iterator[tuple[str, Any]]:
        """The words of each channel that the rows name, and its rows."""
        if not self.label_numbers:
            yield "", slice(None) if stamped.all() else stamped
            return
        numbers = np.array([memo(batch[at]) for at, memo in self.label_numbers.items()])
        kinds = np.ravel_multi_index(numbers, [len(self.labels)] * len(numbers))
        labels, homes = list(self.labels), np.broadcast_to(homes, len(stamped))
        groups = []
        for row in np.unique(kinds, return_index=True)[1]:
            words = [labels[number] for number in numbers[:, row]]
            groups.append(
                (" ".join(words), " ".join(words[: len(self.layout.channel)]), stamped & (kinds == kinds[row]))
            )
        # Gas is often given twice, and its kWh rows look like electricity.
        for words, channel, rows in groups:
            if word(words, "volume"):
                self.gas |= {(home, channel) for home in np.unique(homes[rows]).tolist()}
        for words, channel, rows in groups:
            gas_homes = [home for home, its in self.gas if its == channel]
            if gas_homes:
                self.store.passed_over.add("gas or water")
                rows = rows & ~np.isin(homes, gas_homes)
            yield words, rows

    def _values(self, batch: Batch, stream: Stream) -> np.ndarray:
        """Column × row."""
        columns = [batch[at] for at in stream.columns]
        whole_is_usual = (stream.unit or self.store.options.unit) in ("Wh", "W")
        if len({column.type for column in columns}) > 1:
            return np.array([self.numbers(column, whole_is_usual) for column in columns])
        joined = pa.concat_arrays(columns) if len(columns) > 1 else columns[0]
        return self.numbers(joined, whole_is_usual).reshape(len(columns), -1)

    def _unit(self, stream: Stream, label: str) -> str:
        hint = self.store.options.unit
        stated = unit_in(label) or stream.unit
        if stated and hint and stated != hint:
            raise AuditError(f"It gives its readings in {stated}, but --unit says {hint}.")
        if unit := stated or hint or self.preamble.unit or obis_unit(label):
            return unit
        raise AuditError("Nothing says whether its readings are energy or power. Give --unit kWh, Wh, kW or W.")

    def _add(self, number: int, label: str, times: Times, rows: Records, values: np.ndarray, chosen: Any) -> None:
        stream = self.layout.streams[number]
        words = f"{label} {stream.words}"
        if not names_channel(words) or not_electricity(self.preamble.channel):
            words += f" {self.preamble.channel}"
        if reason := not_electricity(words) or (word(label, "other") and not unit_in(label) and "costs and the like"):
            self.store.passed_over.add(reason)
            return
        if not values.size:
            return
        unit, meaning = self._unit(stream, label), meaning_of(words)
        self.understood[number].add(f"{meaning} in {unit}" + " of one home" * (len(stream.homes) > 1))
        clock = self.store.clock(self.header, times.offsets is not None)
        clock.at_end |= stream.starts is None and (self.timing.at_end or times.has_2400)
        if times.offsets is not None:
            offsets = times.offsets[chosen]
            if offsets.min() == NONE:
                raise AuditError("Some stamps have an offset from UTC and others have none.")
            clock.saw(int(offsets.min()))
            clock.zone = clock.zone or (zone_named(times.zone) if times.zone else None)
            rows = rows._replace(minutes=rows.minutes - offsets)
        if meaning.register and self.timing.end:  # a counter is read when its interval ends
            rows = rows._replace(minutes=rows.minutes + rows.lengths, lengths=0)
        if KWH_PER_UNIT[unit] != 1:
            values = values.astype(np.float64) * KWH_PER_UNIT[unit]
        channel = Channel(meaning, clock, unit in POWER_UNITS)
        records = self._spread(stream, rows, values)
        if times.offsets is None and self.store.zone:
            records = self._from_wall_clock(channel, records)
        self.store.add(channel, records)

    def _spread(self, stream: Stream, rows: Records, values: np.ndarray) -> Records:
        """A record for each cell of the stream's columns."""
        width, height = values.shape
        rows = rows._replace(revisions=rows.revisions + stream.revision)
        if self.layout.home is None and not stream.homes:
            rows = rows._replace(homes=self.store.home(self.preamble.home))
        if stream.starts is not None:
            cells = rows.where(np.repeat(np.arange(height), width))
            return cells._replace(
                minutes=cells.minutes + np.tile(stream.starts, height), values=values.T.ravel(), lengths=stream.length
            )
        if stream.homes:
            homes = np.repeat(np.array([self.store.home(name) for name in stream.homes], np.int32), height)
            rows = rows.where(np.tile(np.arange(height), width))._replace(homes=homes)
        return rows._replace(values=values.ravel())

    def _from_wall_clock(self, channel: Channel, records: Records) -> Records:
        """To UTC. The stamps of a repeated hour are held back until all of them are known."""
        zone = channel.clock.zone
        assert zone is not None
        channel.clock.saw(0)
        before, after = wall_offsets(records.minutes, zone)
        held = before > after
        if channel.clock.at_end:
            held |= np.greater(*wall_offsets(records.minutes - 1, zone))
        if held.any():
            self.held[channel].append(records.where(held))
        # Tables of fixed width fill the skipped hour with zeros.
        kept = ~held & ((before >= after) | (records.values != 0) | channel.clock.at_end)
        return records._replace(minutes=records.minutes - before).where(kept)

    def finish(self) -> None:
        for channel, parts in self.held.items():
            assert channel.clock.zone is not None
            records = Records.joined(parts).where(slice(None, None, -1 if self.is_newest_first else 1))
            repeated = np.greater(*wall_offsets(records.minutes, channel.clock.zone))
            before, after = wall_offsets(records.minutes - ~repeated, channel.clock.zone)
            homes = np.broadcast_to(records.homes, len(repeated))
            second = second_passes(homes, records.minutes, np.nan_to_num(records.values, nan=np.inf), repeated)
            self.store.add(channel, records._replace(minutes=records.minutes - np.where(second, after, before)))


@dataclass
class TableReader:
    """Reads grids, and looks ahead in them where the order of day and month is open."""

    store: Store
    all_grids: Callable[[], Iterator[Grid]]
    shared_orders: dict[tuple[str, ...], str | None] = field(default_factory=dict)

    def read(self, grid: Grid, preamble: Preamble) -> list[Table]:
        tables: dict[Section, Table] = {}
        for section, batch in sections(grid, preamble, self.store.counts):
            if section not in tables:
                settle = cache(partial(self._date_order, grid, section, tables))
                tables[section] = Table(section, batch, grid, self.store, settle)
            tables[section].read(batch)
        for table in tables.values():
            table.finish()
        return list(tables.values())

    def _date_order(self, grid: Grid, section: Section, tables: dict[Section, Table]) -> str:
        table = tables[section]
        within_days = table.timing.has_time or table.layout.streams[0].starts is not None
        columns = [*table.timing.start[:1], *table.timing.end[:1]]
        order = self.store.options.date_order or date_order(_dates([grid], section, columns), within_days)
        if order is None and section.header not in self.shared_orders:  # other files of this layout may show it
            self.shared_orders[section.header] = date_order(_dates(self.all_grids(), section, columns), within_days)
        if order := order or self.shared_orders[section.header]:
            table.date_order = order
            return order
        raise AuditError("Its dates could be day first or month first. Give --date-order dmy or mdy.")


def _dates(grids: Iterator[Grid] | Sequence[Grid], like: Section, columns: Sequence[int]) -> Iterator[str]:
    for grid in grids:
        with suppress(AuditError):  # it is raised again when that grid's turn comes
            for section, batch in sections(grid, Preamble(), Counter()):
                if section.header == like.header:
                    cells = (cell for at in columns for cell in distinct(batch[at]))
                    yield from (stamp.date for cell in cells for stamp in split_range(cell))
