"""From the series of some homes to their net energy on one grid."""

import numpy as np

from audit.readers.assembly.overlaps import Series
from audit.readers.assembly.quality import Tally
from audit.readers.assembly.series import Clash, SeriesReader
from audit.readers.records import Records


def net_kwh(series: Series, homes: int, interval: int, reader: SeriesReader, tally: Tally) -> np.ndarray:
    """Home × slot. Where a home's import is missing so is its net, whatever was fed in."""
    cells = homes * reader.axis.span // interval
    grids: dict[bool, np.ndarray] = {}
    gaps = []
    for meaning, records in series:
        records = _spread(records, interval)
        if meaning.direction == "gap":
            gaps.append(records.minutes // interval)
            continue
        is_export = meaning.direction in ("export", "generation")
        values = np.abs(records.values) if is_export else records.values
        tally.add_energy(values, is_export)
        grid = _summed(records._replace(values=values), cells, interval, reader.drops_conflicts).reshape(homes, -1)
        known = grids.get(is_export)
        grids[is_export] = grid if known is None else np.where(np.isnan(known), grid, known + np.nan_to_num(grid))
    drawn = grids.get(False)
    if drawn is None:
        drawn = np.full((homes, cells // homes), np.nan, np.float32)
    for slots in gaps:
        drawn.put(slots, np.nan)
    tally.add_imports(drawn)
    if True not in grids:
        return drawn
    return np.where(np.isnan(drawn).all(1, keepdims=True), 0 - grids[True], drawn - np.nan_to_num(grids[True]))


def _spread(records: Records, interval: int) -> Records:
    """Readings that do not fit into one slot, cut into equal parts that do."""
    lengths = np.gcd(records.lengths, interval)
    if np.all(lengths == records.lengths):
        return records
    parts = np.broadcast_to(records.lengths // lengths, len(records.values))
    rows = np.repeat(np.arange(len(parts)), parts)
    cut = records._replace(values=records.values / parts, lengths=lengths).where(rows)
    return cut._replace(minutes=cut.minutes + cut.lengths * (np.arange(len(rows)) - (parts.cumsum() - parts)[rows]))


def _summed(records: Records, cells: int, interval: int, drops_conflicts: bool) -> np.ndarray:
    """Finer readings are summed, and a slot that lacks a part is missing."""
    slots = (records.minutes // interval).astype(np.intp)
    if np.min(records.lengths) == interval and (slots[1:] > slots[:-1]).all():
        grid = np.full(cells, np.nan, np.float32)
        grid[slots] = records.values
        return grid
    covered = np.bincount(slots, np.broadcast_to(records.lengths, len(slots)), cells)
    if covered.max() > interval and not drops_conflicts:
        raise Clash(int(covered.argmax()) * interval, "of different lengths that overlap")
    return np.where(covered == interval, np.bincount(slots, records.values, cells), np.nan).astype(np.float32)
