"""Reading meter files, labels and runs.

sources ─► documents ─┬► grids ─► tables ───┬► records ─► series ─► overlaps ─► assembly ─► a fleet
                      └► nem12, green_button ┘
"""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from audit.data.readings import Fleet, Readings, load
from audit.errors import AuditError
from audit.hints import FileOptions
from audit.readers.inspection import inspect
from audit.readers.sources import read_sources
from audit.readers.truth import Labels, read_runs
from audit.signatures import takes

__all__ = ["Labels", "inspect", "open_fleet", "read", "read_runs"]
IN_MEMORY_BYTES = 256 << 20


def _bytes(fleet: Fleet) -> int:
    return 4 * len(fleet.ids) * fleet.days * fleet.slots


def open_fleet(sources: Sequence[Any], options: FileOptions) -> tuple[Fleet, dict[str, Any]]:
    """The homes in these files between --from and --to, sorted by id, and counts that describe their quality."""
    found = read_sources(sources, options)
    for note in found.notes:
        logging.getLogger(__name__).warning("%s", note)
    return found.fleet.take(np.arange(len(found.fleet.ids))) if _bytes(
        found.fleet
    ) <= IN_MEMORY_BYTES else found.fleet, found.tally.quality(found.fleet)


@takes(FileOptions)
def read(*sources: Any, **hints: Any) -> Readings:
    """Files, folders or DataFrames as one array."""
    fleet = open_fleet(sources, FileOptions(**hints))[0]
    if not isinstance(fleet, Readings):
        import psutil

        if _bytes(fleet) > psutil.virtual_memory().available:
            raise AuditError(
                f"The readings take {_bytes(fleet) / 1e9:.1f} GB, more memory than is free. Read fewer days or homes."
            )
    return load(fleet)
