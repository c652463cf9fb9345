"""What users are told about how their files were read. It holds no id, header or reading."""

from collections.abc import Iterator, Sequence
from typing import Any

from audit.data.readings import MINUTES_PER_DAY
from audit.data.spill import SpilledFleet
from audit.readers.assembly.quality import Tally
from audit.readers.records import Store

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


def summary(fleet: SpilledFleet, tables: Sequence[dict[str, Any]], files: int) -> str:
    """One line."""
    formats = " and ".join(sorted({table["format"] for table in tables}))
    channels = "; ".join(sorted({channel for table in tables for channel in table["channels"]}))
    homes = f"{len(fleet.ids):,} {'home' if len(fleet.ids) == 1 else 'homes'}"
    period = f"{fleet.days:,} days from {fleet.first_day} at {MINUTES_PER_DAY // fleet.slots} minutes"
    return f"Read {files:,} {'file' if files == 1 else 'files'} ({formats}) as {homes}, {period}: {channels}."


def notes(store: Store, tally: Tally, interval: int) -> Iterator[str]:
    """What was left out, repaired or assumed."""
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
