"""Reading meter files, labels and runs.

sources ─► documents ─┬► grids ─► tables ─┬► records ─► assembly ─► a fleet
                      └► formats ─────────┘
"""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from audit.data.readings import MINUTES_PER_DAY, Fleet, Readings, load
from audit.data.spill import size_bytes
from audit.errors import AuditError
from audit.hints import FileOptions
from audit.readers.inspection import inspect
from audit.readers.notes import summary
from audit.readers.refusals import showing_private
from audit.readers.sources import Reading, read_sources
from audit.readers.truth.labels import Labels
from audit.readers.truth.runs import read_runs
from audit.signatures import takes

__all__ = ["Labels", "inspect", "open_fleet", "open_public_fleet", "read", "read_runs"]
IN_MEMORY_BYTES = 256 << 20
log = logging.getLogger(__name__)


def open_fleet(
    sources: Sequence[Any], options: FileOptions, *, keeps_strays: bool = False
) -> tuple[Fleet, dict[str, Any]]:
    """The homes in these files between --from and --to, sorted by id, and counts that describe their quality.

    Days that only a few homes have at the ends of the period are left out, unless `keeps_strays`.
    """
    fleet, found = _open(sources, options, keeps_strays=keeps_strays)
    return fleet, found.tally.quality(fleet)


def open_public_fleet(sources: Sequence[Any], options: FileOptions, interval_minutes: int) -> Fleet:
    """Every home that these files name, sorted by id, over exactly --from to --to and at exactly this interval.

    This is for releases under a guarantee. The shape follows from public facts alone, and each home's row from its own
    readings alone: what is absent or contradictory is a gap. The files' layout, such as which column is which, counts
    as public.
    """
    if not (options.from_date and options.to_date):
        raise AuditError("A release under a guarantee needs --from and --to.")
    if interval_minutes < 1 or MINUTES_PER_DAY % interval_minutes:
        raise AuditError(f"--interval-minutes must divide a day, which {interval_minutes} does not.")
    return _open(sources, options, public_interval=interval_minutes)[0]


def _open(sources: Sequence[Any], options: FileOptions, **rules: Any) -> tuple[Fleet, Reading]:
    with showing_private(False):
        found = read_sources(sources, options, **rules)
    fleet = found.fleet
    pa.default_memory_pool().release_unused()  # or Arrow keeps what it parsed with for the rest of the run
    log.info("%s", summary(fleet, found.files, found.tally.counts["files"]))
    for note in found.notes:
        log.warning("%s", note)
    return fleet.take(np.arange(len(fleet.ids))) if size_bytes(fleet) <= IN_MEMORY_BYTES else fleet, found


@takes(FileOptions)
def read(*sources: Any, **hints: Any) -> Readings:
    """Files, folders or DataFrames as one array."""
    fleet = open_fleet(sources, FileOptions(**hints))[0]
    if not isinstance(fleet, Readings):
        import psutil

        if (needed := size_bytes(fleet)) > psutil.virtual_memory().available:
            raise AuditError(
                f"The readings take {needed / 1e9:.1f} GB, more memory than is free. Read fewer days or homes."
            )
    return load(fleet)
