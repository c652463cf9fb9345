"""Reads whatever the user names, each part by its format, into one fleet."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from audit.data.readings import MINUTES_PER_DAY, Readings, blocks
from audit.errors import AuditError
from audit.hints import FileOptions
from audit.readers.assembly import assemble, assemble_public
from audit.readers.documents import Document, documents_at
from audit.readers.eiep import eiep_grid, is_eiep
from audit.readers.green_button import is_xml, read_green_button
from audit.readers.grids import Grid, csv_grid, frame_grid, sheet_grids
from audit.readers.nem12 import is_nem12, read_nem12
from audit.readers.quality import Tally
from audit.readers.records import Channel, Records, Store
from audit.readers.refusals import NoReadings, TrialOver, Unclear, naming
from audit.readers.spill import SpilledFleet
from audit.readers.stamps import minutes_of
from audit.readers.tables import TableReader
from audit.readers.tables.preamble import Preamble
from audit.readers.tsf import is_tsf, tsf_grid
from audit.readers.vocabulary import ID_CONCEPTS, METERING_POINT, Meaning, unit_in, word

_TRIAL_RECORDS = 2_000_000
_COUNT_NOTES = {
    "skipped_files": "Files without readings, passed over: {count}.",
    "stray_days": "Stray days outside the period of nearly all homes, left out: {count}. --from and --to keep them.",
    "spread_households": "Homes with coarser readings, spread evenly over slots of {interval} minutes: {count}.",
    "summed_households": "Homes with finer readings, summed to {interval} minutes: {count}. Audit them apart as well.",
    "monthly": "Readings that cover more than a day, left out: {count}.",
    "conflicts": "Readings that contradict another, counted as missing: {count}.",
    "beyond_the_day": "Readings whose slot lies beyond the end of its day, left out: {count}.",
    "unknown_columns": "Columns of numbers that were not understood, left out: {count}. See `audit inspect`.",
    "off_grid": "Stamps moved to the nearest slot: {count}.",
    "empty_households": "Homes without a reading in the period, left out: {count}.",
}


@dataclass(frozen=True)
class Reading:
    """All that came of reading some sources."""

    fleet: SpilledFleet
    tally: Tally
    files: list[dict[str, Any]]  # how each was understood
    notes: list[str]  # what the user should know; they hold no id and no reading
    skipped: list[str]  # which files were passed over, and why

    def summary(self) -> str:
        """How the sources were read, in one line without an id, a header or a reading."""
        fleet, count = self.fleet, self.tally.counts["files"]
        formats = " and ".join(sorted({file["format"] for file in self.files}))
        channels = "; ".join(sorted({channel for file in self.files for channel in file["channels"]}))
        return (
            f"Read {count:,} {'file' if count == 1 else 'files'} ({formats}) as {len(fleet.ids):,} "
            f"{'home' if len(fleet.ids) == 1 else 'homes'}, {fleet.days:,} days from {fleet.first_day} "
            f"at {MINUTES_PER_DAY // fleet.slots} minutes: {channels}."
        )


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def is_frame(source: Any) -> bool:
    return hasattr(source, "iloc")


def _parts(sources: Sequence[Any], options: FileOptions) -> list[Any]:
    """Documents, DataFrames and `Readings`."""
    if odd := [each for each in sources if not (is_path(each) or is_frame(each) or isinstance(each, Readings))]:
        raise AuditError(f"Readings come from a path, a DataFrame or Readings, not from {type(odd[0]).__name__}.")
    paths = list({Path(source).resolve(): Path(source) for source in sources if is_path(source)}.values())
    # A file's name may become a home's id, so names that could collide keep their folders.
    may_collide = len({path.stem for path in paths}) < len(paths) or (len(paths) > 1 and any(map(Path.is_dir, paths)))
    truth = {
        Path(str(getattr(options, key, ""))).resolve()
        for key in ("labels", "runs")
        if is_path(getattr(options, key, None))
    }
    found = [document for path in paths for document in documents_at(path, path if may_collide else None)]
    documents = [each for each in found if each.named or Path(each.name).resolve() not in truth]
    return documents + [source for source in sources if not is_path(source)]


def grids_of(document: Document) -> list[Grid]:
    """The tables in a file, whatever its format."""
    if document.kind == "parquet":
        from audit.readers.parquet import parquet_grid

        return [parquet_grid(document)]
    if document.kind != "text":
        return sheet_grids(document)
    return [(tsf_grid if is_tsf(document.head) else eiep_grid if is_eiep(document.head) else csv_grid)(document)]


def _all_grids(parts: Sequence[Any]) -> Iterator[Grid]:
    for part in parts:
        with suppress(AuditError):  # it is raised again when that part's turn comes
            if not isinstance(part, Readings):
                yield from [frame_grid(part)] if is_frame(part) else grids_of(part)


def read_sources(
    sources: Sequence[Any], options: FileOptions, public_interval: int | None = None, *, keeps_strays: bool = False
) -> Reading:
    """With `public_interval`, in minutes, the fleet's shape is stated and not inferred."""
    parts = _parts(sources, options)
    try:
        return _read(parts, Store(options, is_public=public_interval is not None), public_interval, keeps_strays)
    except Unclear as unclear:
        raise _tried(unclear, parts, options, public_interval) from None


def _tried(unclear: Unclear, parts: list[Any], options: FileOptions, public_interval: int | None) -> AuditError:
    """Tries the hints on the first readings, so that a refusal has all that are needed and none that fail."""
    given = {name: getattr(options, name) for name in FileOptions.params if getattr(options, name) is not None}
    store = Store(FileOptions(**given | unclear.hints), public_interval is not None, _TRIAL_RECORDS)
    try:
        with suppress(TrialOver):
            _read(parts, store, public_interval)
    except AuditError as further:
        if not isinstance(further, Unclear) or not further.adds_to(unclear):
            return AuditError(f"{unclear.args[0]} Even so it could not be read. {further.args[0]}")
        both = Unclear(f"{unclear.args[0]} {further.problem}", **unclear.hints | further.hints)
        return _tried(both, parts, options, public_interval)
    return unclear


def _read(parts: list[Any], store: Store, public_interval: int | None, keeps_strays: bool = False) -> Reading:
    reader, files, skipped = TableReader(store, partial(_all_grids, parts)), [], []
    for number, part in enumerate(parts, 1):
        name = part.name if isinstance(part, Document) else f"{type(part).__name__} {number}"
        try:
            with naming(name):
                files += [{"name": name} | each for each in _read_part(part, f"home-{number}", reader)]
        except NoReadings as error:
            if not isinstance(part, Document) or part.named:
                raise
            skipped.append(error)
    if skipped and not files:
        raise skipped[0]
    store.close()
    with naming(files[0]["name"] if len(parts) == 1 else ""):
        _check_some_drawn(store)
        fleet, tally = assemble_public(store, public_interval) if public_interval else assemble(store, keeps_strays)
    tally.counts.update(files=len(parts) - len(skipped), skipped_files=len(skipped))
    tally.counts.update(store.counts)
    notes = list(_notes(store, tally, MINUTES_PER_DAY // fleet.slots))
    return Reading(fleet, tally, files, notes, [f"Passed over {error}" for error in skipped[:10]])


def _check_some_drawn(store: Store) -> None:
    """A table that comes out as export alone is more likely misread than about roofs."""
    options = store.options
    is_stated = options.direction or options.export_column or options.export_rows
    if store.likely_direction and not is_stated:
        raise Unclear(
            "By its words all of it is fed in, and nothing drawn. Say if it is import or export.",
            direction=store.likely_direction,
        )


def _notes(store: Store, tally: Tally, interval: int) -> Iterator[str]:
    counts, clocks = tally.counts, store.clocks.values()
    for key, note in _COUNT_NOTES.items():
        if counts[key]:
            yield note.format(count=f"{counts[key]:,}", interval=interval)
    if store.passed_over:
        yield f"Readings of {' and '.join(sorted(store.passed_over))} are left out."
    if counts["unnamed_registers"]:
        yield "Some values only rise, so they were read as a register."
    is_settled = store.options.stamps or any(clock.at_end or clock.has_ends for clock in clocks)
    if not is_settled and [minute % MINUTES_PER_DAY for minute in tally.extent] == [interval, 0]:
        yield "The last stamp is midnight and the first is not. If stamps mark ends, give --stamps end."
    if any(clock.offset_minutes == 0 and not clock.zone for clock in clocks):
        yield "The stamps are in UTC. For local time, give --timezone."


def _read_part(part: Any, spare_id: str, reader: TableReader) -> list[dict[str, Any]]:
    if isinstance(part, Readings):
        _store_readings(part, reader.store)
        return [{"format": "Readings", "columns": [], "channels": ["net in kWh"], "notes": []}]
    if is_frame(part):
        return reader.read([(frame_grid(part), Preamble(spare_id))])
    if part.kind == "text":
        if not part.head.strip():
            raise NoReadings("It is empty.")
        for name, fits, read in (("Green Button XML", is_xml, read_green_button), ("NEM12", is_nem12, read_nem12)):
            if fits(part.head):
                return [{"format": name, "columns": [], "channels": read(part, reader.store), "notes": []}]
    # Folders of a data lake part one home's readings by time and channel.
    owners = [value for key, value in part.partitions if not word(key, "time", "attribute", "channel")]
    home = "/".join(owners or ["1"]) if part.partitions else part.home
    return reader.read(_titled(grids_of(part), Preamble(home, partitions=part.partitions)))


def _titled(grids: Sequence[Grid], preamble: Preamble) -> Iterator[tuple[Grid, Preamble]]:
    """A workbook's sheets belong to one home, unless their titles name others."""
    for grid in grids:
        is_home = METERING_POINT.search(grid.title) or (len(grids) > 1 and word(grid.title, *ID_CONCEPTS))
        home = grid.title if is_home else preamble.home
        yield grid, preamble._replace(home=home, channel=grid.title * (len(grids) > 1), title_unit=unit_in(grid.title))


def _store_readings(readings: Readings, store: Store) -> None:
    channel = Channel(Meaning(), store.clock("Readings"), is_per_interval=True)
    minutes = minutes_of(readings.first_day) + readings.interval_minutes * np.arange(readings.days * readings.slots)
    for block in blocks(readings):
        homes = np.array([store.home(str(name)) for name in block.ids], np.int32)
        store.add(
            channel,
            Records(
                homes.repeat(len(minutes)), np.tile(minutes, len(block)), block.kwh.ravel(), block.interval_minutes
            ),
        )
