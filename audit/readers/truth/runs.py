"""When an appliance ran in each home."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from audit.data.readings import MINUTES_PER_DAY, Bools, Fleet, Ints
from audit.errors import AuditError
from audit.hints import FileOptions
from audit.readers.cells import distinct
from audit.readers.clocks import Clock, wall_offsets, zone_named
from audit.readers.refusals import NoReadings, naming
from audit.readers.stamps import NONE, date_order, minutes_of, split_range, unclear_dates
from audit.readers.tables.columns import columns_of
from audit.readers.tables.timing import Timing
from audit.readers.truth.rows import count_unmatched, matched, name_of, read_rows

_RUNS_COLUMNS = "It needs the columns household_id, start and end, the last two with dates and times."


def read_runs(
    source: Any, fleet: Fleet, rows: Ints, options: FileOptions, quality: dict[str, Any] | None = None
) -> tuple[Bools, Bools]:
    """For these homes of the fleet: the slots that runs cover half of or more, and whether the file names the home.

    The rows that match no home are counted in `quality`.
    """
    with naming(name_of(source, "--runs")):
        header, cells, at = read_rows(source, "--runs")
        places = matched(cells[:, at].tolist(), fleet.ids)
        unmatched = count_unmatched(places, "--runs", header[at])
        if quality is not None:
            quality["unmatched_runs"] = unmatched
        cells, places = cells[places >= 0], places[places >= 0]
        starts, ends = (minutes - minutes_of(fleet.first_day) for minutes in _run_minutes(header, cells, options))
        span = fleet.days * MINUTES_PER_DAY
        if not ((starts < span) & (ends > 0)).any():
            raise AuditError("No run lies within the period of the readings.")
    order = np.argsort(places, kind="stable")
    bounds = np.searchsorted(places[order], [rows, rows + 1]).T
    on = np.zeros((len(rows), fleet.days * fleet.slots), bool)
    edges = np.arange(0, span + 1, MINUTES_PER_DAY // fleet.slots)
    for home, (first, last) in zip(on, bounds, strict=True):
        if first < last:
            home[:] = 2 * np.diff(_minutes_on(starts[order[first:last]], ends[order[first:last]], edges)) >= edges[1]
    return on.reshape(len(rows), fleet.days, fleet.slots), bounds[:, 0] < bounds[:, 1]


def _minutes_on(starts: np.ndarray, ends: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """How long the appliance has run by each edge. Runs that overlap count once."""
    order = np.argsort(starts)
    ends = np.maximum.accumulate(ends[order])
    starts = np.maximum(starts[order], np.append(NONE, ends[:-1]))
    total = np.cumsum(ends - starts)
    corners, totals = np.column_stack([starts, ends]), np.column_stack([total - (ends - starts), total])
    return np.rint(np.interp(edges, corners.ravel(), totals.ravel()))


def _run_minutes(header: Sequence[str], cells: np.ndarray, options: FileOptions) -> list[np.ndarray]:
    """Starts and ends in local standard time. A row with neither says that its home has no runs."""
    batch = [pa.array([cell or None for cell in column], pa.string()) for column in cells.T]

    @cache
    def settle_order() -> str:
        dates = [split_range(cell)[0].date for at in timing.start + timing.end for cell in distinct(batch[at])]
        if order := options.date_order or date_order(dates, within_days=False):
            return order
        raise unclear_dates(dates)

    try:
        timing = Timing(columns_of(header, batch), FileOptions(), settle_order)
    except NoReadings:
        raise AuditError(_RUNS_COLUMNS) from None
    if not timing.end:
        raise AuditError(_RUNS_COLUMNS)
    stamps = [timing.stamps(batch, columns) for columns in (timing.start, timing.end)]
    start_blank, end_blank = (each.minutes < NONE // 2 for each in stamps)
    if (start_blank != end_blank).any():
        raise AuditError("A run lacks its start or its end.")
    clock, edges = Clock(zone=zone_named(options.timezone) if options.timezone else None), []
    for minutes, offsets, *_ in stamps:
        if offsets is None and clock.zone:
            offsets = wall_offsets(minutes, clock.zone)[0]
        if offsets is not None:
            clock.saw_offsets(offsets[~start_blank])
        edges.append(minutes if offsets is None else minutes - offsets)
    starts, ends = (np.where(start_blank, NONE, each + clock.shift_minutes(int(each.max()))) for each in edges)
    if timing.end[0] == timing.start[0]:  # one date for both, so an earlier end is past midnight
        ends = np.where(ends < starts, ends + MINUTES_PER_DAY, ends)
    if (ends < starts).any():
        raise AuditError("A run ends before it starts.")
    return [starts, ends]
