"""What a machine with many cores does side by side, and in how many worker processes."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from audit.contracts.component import Component
from audit.data.spill import size_bytes
from audit.harness.cells import Cell
from audit.plugins.registry import is_built_in
from audit.study.study import Study

THREADS = 2  # of a worker; these attacks gain little from more
MIN_CORES, MAX_WORKERS = 6, 8
MIN_WORK_BYTES = 80 << 20  # of readings, over all batches: some seconds, which repays starting the workers
MAX_STUDY_BYTES = 512 << 20  # each worker holds a copy, so larger studies go one batch at a time
WORKER_BYTES, WORKER_COPIES = 1 << 30, 4  # what one needs: its libraries, and copies of the study's readings
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def can_share(study: Study) -> bool:
    return _study_bytes(study) <= MAX_STUDY_BYTES and _cores() >= MIN_CORES


def is_ours(component: Component) -> bool:
    """A plug-in stays in the main thread, since it may lean on anything there."""
    return all(map(is_built_in, component.links))


def can_move(cells: Sequence[Cell]) -> bool:
    return all(
        is_ours(cell.attack) and is_ours(cell.defense) and cell.attack.runs_in_worker and not cell.broken
        for cell in cells
    )


def worker_count(study: Study, batches: int) -> int:
    """For so many batches that can move. The workers take at most half of the free memory."""
    if batches * size_bytes(study.plain.readings) < MIN_WORK_BYTES:
        return 0
    fitting = _free_bytes() // 2 // (WORKER_BYTES + WORKER_COPIES * _study_bytes(study))
    return min(_cores() // THREADS, MAX_WORKERS, batches, fitting)


def _study_bytes(study: Study) -> int:
    return sum(map(size_bytes, {case.readings for case in (study.plain, *study.cases.values())}))


def _cores() -> int:
    if (os.cpu_count() or 1) < MIN_CORES:
        return 1
    import joblib  # it knows of a container's share, but takes a moment to import

    return int(joblib.cpu_count())


def _free_bytes() -> int:
    import psutil

    free = int(psutil.virtual_memory().available)
    with suppress(OSError, ValueError):  # no limit
        return min(free, int(CONTAINER_LIMIT.read_text()))
    return free
