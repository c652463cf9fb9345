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
from audit.data.spill import SpilledFleet
from audit.errors import AuditError
from audit.hints import FileOptions
from audit.readers.assembly.blocks import assemble, assemble_public
from audit.readers.assembly.quality import Tally
from audit.readers.documents import Document, documents_at
from audit.readers.formats.eiep import eiep_grid, is_eiep
from audit.readers.formats.green_button import is_xml, read_green_button
from audit.readers.formats.nem12 import is_nem12, read_nem12
from audit.readers.formats.tsf import is_tsf, tsf_grid
from audit.readers.grids import Grid, csv_grid, frame_grid, sheet_grids
from audit.readers.notes import notes
from audit.readers.records import Channel, Records, Store
from audit.readers.refusals import NoReadings, TrialOver, Unclear, naming
from audit.readers.stamps import minutes_of
from audit.readers.tables import TableReader
from audit.readers.tables.preamble import Preamble
from audit.readers.vocabulary import ID_CONCEPTS, METERING_POINT, Meaning, unit_in, word

_TRIAL_RECORDS = 2_000_000


@dataclass(frozen=True)
class Reading:
    """All that came of reading some sources."""

    fleet: SpilledFleet
    tally: Tally
    files: list[dict[str, Any]]  # how each was understood
    notes: list[str]  # what the user should know; they hold no id and no reading
    skipped: list[str]  # which files were passed over, and why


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
        from audit.readers.formats.parquet import parquet_grid

        return [parquet_grid(document)]
    if document.kind != "text":
        return sheet_grids(document)
    return [(tsf_grid if is_tsf(document.head) else eiep_grid if is_eiep(document.head) else csv_grid)(document)]


def _all_grids(parts: Sequence[Any]) -> Iterator[Grid]:
    for part in parts:
        with suppress(AuditError):  # it is raised again when that part's turn comes
            if not isinstance(part, Readings):
                yield from [frame_grid(part)] if is_frame(part) else grids_of(part)


def read_sources(sources: Sequence[Any], options: FileOptions, **rules: Any) -> Reading:
    """`rules` are those that a `Store` takes."""
    parts = _parts(sources, options)
    try:
        return _read(parts, Store(options, **rules))
    except Unclear as unclear:
        raise _tried(unclear, parts, options, rules) from None


def _tried(unclear: Unclear, parts: list[Any], options: FileOptions, rules: dict[str, Any]) -> AuditError:
    """Tries the hints on the first readings, so that a refusal has all that are needed and none that fail."""
    given = {name: getattr(options, name) for name in FileOptions.params if getattr(options, name) is not None}
    store = Store(FileOptions(**given | unclear.hints), most_records=_TRIAL_RECORDS, **rules)
    try:
        with suppress(TrialOver):
            _read(parts, store)
    except AuditError as further:
        if not isinstance(further, Unclear) or not further.adds_to(unclear):
            return AuditError(f"{unclear.args[0]} Even so it could not be read. {further.args[0]}")
        both = Unclear(f"{unclear.args[0]} {further.problem}", **unclear.hints | further.hints)
        return _tried(both, parts, options, rules)
    return unclear


def _read(parts: list[Any], store: Store) -> Reading:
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
        fleet, tally = assemble_public(store, store.public_interval) if store.public_interval else assemble(store)
    tally.counts.update(files=len(parts) - len(skipped), skipped_files=len(skipped))
    tally.counts.update(store.counts)
    said = list(notes(store, tally, MINUTES_PER_DAY // fleet.slots))
    return Reading(fleet, tally, files, said, [f"Passed over {error}" for error in skipped[:10]])


def _check_some_drawn(store: Store) -> None:
    """A table that comes out as export alone is more likely misread than about roofs."""
    options = store.options
    is_stated = options.direction or options.export_column or options.export_rows
    if store.likely_direction and not is_stated:
        raise Unclear(
            "By its words all of it is fed in, and nothing drawn. Say if it is import or export.",
            direction=store.likely_direction,
        )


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
