"""What a machine with many cores does side by side, and in how many worker processes."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from audit.contracts.component import Component
from audit.data.spill import size_bytes
from audit.harness.cells import Cell
from audit.plugins.registry import is_built_in
from audit.runtime import workers
from audit.study.study import Study

MIN_WORK_BYTES = 80 << 20  # of readings, over all batches: some seconds, which repays starting the workers
MAX_STUDY_BYTES = 512 << 20  # each worker holds a copy, so larger studies go one batch at a time
WORKER_BYTES, WORKER_COPIES = 1 << 30, 4  # what one needs: its libraries, and copies of the study's readings
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def can_share(study: Study) -> bool:
    return _study_bytes(study) <= MAX_STUDY_BYTES and workers.spare_workers() > 0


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
    return min(workers.spare_workers(), batches, fitting)


def _study_bytes(study: Study) -> int:
    return sum(map(size_bytes, {case.readings for case in (study.plain, *study.cases.values())}))


def _free_bytes() -> int:
    import psutil

    free = int(psutil.virtual_memory().available)
    with suppress(OSError, ValueError):  # no limit
        return min(free, int(CONTAINER_LIMIT.read_text()))
    return free
