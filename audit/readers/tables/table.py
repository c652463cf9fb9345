"""From the rows under one header to records."""

from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any

import numpy as np
import pyarrow as pa

from audit.errors import AuditError
from audit.readers.cells import Memo, Numbers, distinct, filled_down, is_number
from audit.readers.clocks import Clock, zone_named
from audit.readers.grids import Batch, Grid
from audit.readers.records import KWH_PER_UNIT, POWER_UNITS, Channel, Records, Store
from audit.readers.refusals import Unclear
from audit.readers.stamps import NONE
from audit.readers.tables.columns import columns_of, listed, positions
from audit.readers.tables.layout import Layout
from audit.readers.tables.rows import LEFT_OUT, RowChannels, RowFlags
from audit.readers.tables.sections import Section
from audit.readers.tables.streams import Stream
from audit.readers.tables.timing import Times, Timing
from audit.readers.tables.wall_clock import WallClock, on_the_clock
from audit.readers.vocabulary import DIRECTION_CONCEPTS, Meaning, meaning_of, not_electricity, obis_unit, unit_in, word

_IDLE_SHARE = 0.25  # energy fed in rests at least this share of the time, for lack of sun


def _rests(values: np.ndarray) -> bool:
    known = values[~np.isnan(values)]
    return bool(np.count_nonzero((known[1:] == 0) | (np.diff(known) == 0)) >= _IDLE_SHARE * (len(known) - 1))


class Table:
    """Understands its columns from the first batch, then reads each batch into the store."""

    def __init__(
        self, section: Section, first: Batch, grid: Grid, store: Store, date_order: Callable[["Table"], str]
    ) -> None:
        self.header, self.preamble, self.store, self.format = section.header, section.preamble, store, grid.format
        self.date_order = cache(partial(date_order, self))
        columns = columns_of(self.header, first)
        self.timing = Timing(columns, store.options, self.date_order)
        self.layout = Layout(columns, self.timing, store.options)
        store.passed_over |= self.layout.passed_over
        store.counts["unknown_columns"] = max(store.counts["unknown_columns"], len(self.layout.unknown))
        self.numbers, self.flags = Numbers(grid.delimiter), RowFlags(self.layout, self.timing)
        self.channels = {at: RowChannels(self.layout, at) for at in map(self.layout.unit_column, self.layout.streams)}
        self.home_numbers, self.last_home = Memo(lambda cell: store.home(cell) if cell else -1, np.int32), -1
        self.wall_clock: WallClock | None = None
        self.at_end = False
        self.meanings: dict[Stream, set[str]] = defaultdict(set)

    def read(self, batch: Batch) -> None:
        if not self.layout.is_stated:
            self._check_width(batch)
        with ThreadPoolExecutor(1) as pool:  # stamps take as long as all other columns together
            coming = pool.submit(self.timing, batch)
            homes, matrices = self._homes(batch), [self._values(batch, stream) for stream in self.layout.streams]
            times = coming.result()
        if self.store.public_interval:
            times = self._unshared(times)
        is_stamped = times.minutes > NONE // 2
        self.store.counts["skipped_rows"] += len(is_stamped) - int(np.count_nonzero(is_stamped))
        clock = self._clock(times, is_stamped)
        is_void, revisions = self.flags(batch)
        minutes = times.minutes if times.offsets is None else times.minutes - times.offsets
        rows = Records(homes, minutes, np.nan, times.lengths, revisions, times.seconds)
        labelled = {at: list(channels(batch, homes, is_stamped)) for at, channels in self.channels.items()}
        for stream, values in zip(self.layout.streams, matrices, strict=True):
            if is_void is not None:  # `N` may also be a plain no, so only a placeholder is dropped
                values = np.where(is_void & (values <= 0), np.nan, values)
            for label, own in labelled[self.layout.unit_column(stream)]:
                self._add(stream, label, clock, rows.where(own), values[:, own])

    def finish(self) -> dict[str, Any]:
        """Returns the role of each column, and what else was decided."""
        if self.wall_clock:
            self.wall_clock.finish()
        roles = self.layout.roles | dict.fromkeys(self.timing.start if self.at_end else (), "end")
        for stream in self.layout.streams:
            roles |= dict.fromkeys(stream.columns, "; ".join(sorted(self.meanings[stream])) or "ignored")
        shown = [(cell, roles.get(at, "ignored")) for at, cell in enumerate(self.header) if cell or at in roles]
        notes = [f"dates are {self.date_order()}"] if self.date_order.cache_info().currsize else []
        notes += ["decimal comma"] * (self.numbers.mark == ",")
        columns = [{"header": header, "role": role} for header, role in shown]
        channels = sorted(set().union(*self.meanings.values()))
        return {"format": self.format, "columns": columns, "channels": channels, "notes": notes}

    def _unshared(self, times: Times) -> Times:
        """Under a guarantee, one home's stamp may not move the clock of the others."""
        if times.has_2400 and not (self.store.options.stamps or self.timing.at_end):
            raise Unclear("Under a guarantee, state which end of its interval a stamp marks.", stamps="end")
        is_zoned = self.store.zone or times.zone
        return times._replace(has_2400=False, offsets=times.offsets if is_zoned else None)

    def _check_width(self, batch: Batch) -> None:
        """A number beyond the header is most likely half of one with a decimal comma."""
        last = max([at for at, cell in enumerate(self.header) if cell] or [len(self.header) - 1])
        beyond = (column for at, column in enumerate(batch) if at > last and at not in self.layout.roles)
        if any(is_number(cell) for column in beyond for cell in distinct(column, 100)):
            raise AuditError("Some rows have more numbers than headers. Is the separator also the decimal mark?")

    def _homes(self, batch: Batch) -> Any:
        if self.layout.home is None:
            return -1
        homes = self.home_numbers(batch[self.layout.home])
        homes = filled_down(homes, homes < 0, self.last_home)
        if homes[0] < 0:
            raise AuditError(
                f"Its first row names no home in column {listed([self.layout.columns[self.layout.home]])}."
            )
        self.last_home = homes[-1]
        return homes

    def _values(self, batch: Batch, stream: Stream) -> np.ndarray:
        """Column × row."""
        columns = [batch[at] for at in stream.columns]
        whole_is_usual = (stream.unit or self.store.options.unit) in ("Wh", "W")
        if len({column.type for column in columns}) > 1:
            return np.array([self.numbers(column, whole_is_usual) for column in columns])
        joined = pa.concat_arrays(columns) if len(columns) > 1 else columns[0]
        return self.numbers(joined, whole_is_usual).reshape(len(columns), -1)

    def _clock(self, times: Times, is_stamped: np.ndarray) -> Clock:
        clock = self.store.clock(self.header, times.offsets is None)
        clock.at_end |= self.layout.streams[0].starts is None and (self.timing.at_end or times.has_2400)
        clock.has_ends, self.at_end = bool(self.timing.end), clock.at_end
        if times.offsets is not None and is_stamped.any():
            clock.saw_offsets(times.offsets[is_stamped])
            clock.zone = clock.zone or (zone_named(times.zone) if times.zone else None)
        elif self.store.zone and not self.wall_clock and times.offsets is None:
            is_newest_first = self.timing.has_time and np.sign(np.diff(times.minutes[:100_000])).sum() < 0
            self.wall_clock = WallClock(self.store, self.store.zone, is_newest_first)
        return clock

    def _unit(self, stream: Stream, label: str) -> str:
        written, hint, titled = unit_in(label) or stream.unit, self.store.options.unit, self.preamble.title_unit
        if hint and (self.layout.is_stated or hint == titled):
            return hint
        if written and hint and written != hint:
            raise AuditError(
                f"It gives its readings in {written}, but --unit says {hint}. To insist, add --import-column."
            )
        if written and titled and written != titled and not hint:
            raise Unclear(f"A sheet's title gives the unit {titled}, but its header {written}.", unit=titled)
        if unit := written or hint or self.preamble.unit or titled or obis_unit(label):
            return unit
        raise Unclear("Nothing says whether its readings are in kWh, Wh, kW or W.", unit="kWh")

    def _meaning(self, stream: Stream, label: str, values: np.ndarray) -> Meaning:
        """A row's own words say the direction before its header does, and that before the preamble."""
        texts = [label, stream.words, self.preamble.channel]
        deciding = next((text for text in texts if word(text, *DIRECTION_CONCEPTS) or obis_unit(text)), "")
        meaning = meaning_of(" ".join(texts if deciding == texts[2] else texts[:2]))
        direction = self.store.options.direction or meaning_of(deciding).direction
        if direction == "either":
            key = self.header, label, stream.words
            direction = self.store.directions.get(key) or self._settled_direction(stream, values)
            self.store.directions[key] = direction
        if deciding == label and direction in ("export", "generation") and not self.store.options.direction:
            self._check_label(values)
        if direction in ("import", "net"):
            self.store.likely_direction = ""
        elif self.store.likely_direction is None:
            self.store.likely_direction = "export" if _rests(values) else "import"
        return meaning._replace(direction=direction)

    def _check_label(self, values: np.ndarray) -> None:
        """`Solar` may be the name of a home's tariff, and not the direction of its rows."""
        if self.layout.is_within_days and not self.layout.has_import_rows and not _rests(values):
            raise Unclear("Some rows are marked like energy fed in, but they flow day and night.", direction="import")

    def _settled_direction(self, stream: Stream, values: np.ndarray) -> str:
        """Words such as `received` depend on who is speaking. What never rests is not fed in."""
        others = [meaning_of(each.words).direction for each in self.layout.streams if each is not stream]
        if self.store.public_interval or not self.layout.is_within_days or _rests(values):
            return "export"  # it is refused later if nothing is drawn
        if self.layout.has_import_rows:
            return "export"
        if "import" not in others:
            return "import"
        columns = [self.layout.columns[at] for at in stream.columns[:1]]
        problem = f"Column {listed(columns)} may be drawn or fed in. Give --import-column and --export-column."
        raise Unclear(problem, import_column=positions(columns))

    def _add(self, stream: Stream, label: str, clock: Clock, rows: Records, values: np.ndarray) -> None:
        if not values.size or LEFT_OUT in label:
            return
        if reason := not_electricity(label) or not_electricity(stream.words) or not_electricity(self.preamble.channel):
            self.store.passed_over.add(reason)
            return
        meaning, unit = self._meaning(stream, label, values), self._unit(stream, label)
        self.meanings[stream].add(f"{meaning} in {unit}" + ", a home each" * (len(stream.homes) > 1))
        if KWH_PER_UNIT[unit] != 1:
            values = values.astype(np.float64) * KWH_PER_UNIT[unit]
        channel, records = Channel(meaning, clock, unit in POWER_UNITS), self._spread(stream, rows, values)
        if not (stream.is_counted or self.timing.slot_minutes):
            (self.wall_clock or self.store).add(channel, records)
        elif self.wall_clock:
            self.wall_clock.add_counted(channel, records)
        else:
            self.store.add(channel, on_the_clock(records, self.store))

    def _spread(self, stream: Stream, rows: Records, values: np.ndarray) -> Records:
        """A record for each cell of the stream's columns."""
        width, height = values.shape
        rows = rows._replace(revisions=rows.revisions + stream.revision)
        if self.layout.home is None and not stream.homes:
            rows = rows._replace(homes=self.store.home(self.preamble.home))
        if stream.starts is not None:
            cells = rows.where(np.repeat(np.arange(height), width))
            minutes = cells.minutes + np.tile(stream.starts, height)
            return cells._replace(minutes=minutes, values=values.T.ravel(), lengths=stream.length)
        if stream.homes:
            homes = np.repeat(np.array([self.store.home(name) for name in stream.homes], np.int32), height)
            rows = rows.where(np.tile(np.arange(height), width))._replace(homes=homes)
        return rows._replace(values=values.ravel())
