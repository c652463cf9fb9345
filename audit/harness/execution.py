"""Playing the batches of a grid."""

import logging
from collections.abc import Sequence

from audit.harness.cells import Cell, Progress
from audit.harness.planning import game
from audit.harness.study import Study
from audit.options import RunOptions
from audit.progress import bars
from audit.scoring.verdicts import Row

log = logging.getLogger("audit")


def play_batch(study: Study, options: RunOptions, cells: Sequence[Cell], progress: Progress) -> list[Row]:
    """A failure costs only its own rows: the cells of a batch that fails are tried again one by one."""
    try:
        return game(cells[0].game).play(study, options, cells, progress)
    except Exception as error:
        if len(cells) > 1:
            return [row for cell in cells for row in play_batch(study, options, [cell], progress)]
        log.warning("%s failed on %s: %r", cells[0].attack.spec, cells[0].defense.spec, error)
        log.debug("The failure in full:", exc_info=True)
        return cells[0].failed(error)


def play_all(study: Study, options: RunOptions, batches: Sequence[Sequence[Cell]]) -> list[Row]:
    rows: list[Row] = []
    with bars() as bar:
        whole = bar("Audit")
        for done, cells in enumerate(batches):
            rows += play_batch(study, options, cells, lambda share: whole((done + share) / len(batches)))  # noqa: B023
    return rows
