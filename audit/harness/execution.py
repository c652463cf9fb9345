"""Playing the batches of a grid, here or on a cluster."""

import logging
from collections.abc import Iterator, Sequence
from copy import copy
from functools import partial

from audit.harness.cells import Cell, Progress
from audit.harness.planning import game
from audit.harness.resume import Parts
from audit.options import RunOptions
from audit.runtime.cluster import connected, submitter
from audit.runtime.progress import bars
from audit.scoring.verdicts import Row
from audit.study.study import Study

log = logging.getLogger("audit")
Batch = Sequence[Cell]


def play_batch(study: Study, options: RunOptions, cells: Batch, progress: Progress = lambda _: None) -> list[Row]:
    """A failure costs only its own rows: the cells of a batch that fails are tried again one by one."""
    try:
        if broken := next((cell.broken for cell in cells if cell.broken), None):
            raise broken
        return game(cells[0].game).play(study, options, cells, progress)
    except (Exception, SystemExit) as error:  # a plug-in's exit with status 0 must not pass a gate
        log.debug("The failure in full:", exc_info=True)
        if len(cells) == 1:
            log.warning("%s failed on %s: %r", cells[0].attack.spec, cells[0].defense.spec, error)
            return cells[0].failed(error)
    # Outside the handler, whose traceback would hold on to the memory that may have run out.
    return [row for cell in cells for row in play_batch(study, options, [cell], progress)]


def play_all(study: Study, options: RunOptions, batches: Sequence[Batch], parts: Parts) -> list[Row]:
    """The rows of all batches, in their order. Each is saved as it ends, and none is played twice."""
    done = {number: rows for number, cells in enumerate(batches) if (rows := parts.load(cells))}
    if done:
        log.info("Going on from %d of %d finished parts.", len(done), len(batches))
    waiting = {number: cells for number, cells in enumerate(batches) if number not in done}
    with bars() as bar:
        whole = bar(f"Audit, {len(batches)} parts")

        def here(cells: Batch) -> list[Row]:
            current = bar(f"{cells[0].attack.name} against {cells[0].defense.name}")
            rows = play_batch(study, options, cells, current)
            current(1)
            return rows

        def finish(number: int, rows: list[Row]) -> None:
            parts.save(batches[number], rows)
            done[number] = rows
            whole(len(done) / len(batches))

        if options.scheduler:
            remote = {number: cells for number, cells in waiting.items() if not _needs_the_files(study, cells)}
            for number, rows in _on_cluster(study, options, remote):
                finish(number, rows)
        for number in sorted(waiting.keys() - done.keys()):
            finish(number, here(waiting[number]))
    return [row for number in sorted(done) for row in done[number]]


def _needs_the_files(study: Study, cells: Batch) -> bool:
    """Sums draw on real homes beyond the sample, which only this machine can read."""
    homes = len(study.plain.fleet.ids)
    if study.truth_kind == "simulated" or homes == len(study.plain.rows):
        return False
    return any(cell.broken or cell.defense.groups(homes, study.columns) is not None for cell in cells)


def _on_cluster(study: Study, options: RunOptions, batches: dict[int, Batch]) -> Iterator[tuple[int, list[Row]]]:
    assert options.scheduler
    settings = copy(options).set_params(data=(), labels=None, runs=None, attacks=(), defenses=())
    with connected(options.scheduler) as client:
        from distributed import as_completed

        submit = submitter(client, partial(play_batch, study.portable(), settings))
        numbers = {submit(cells): number for number, cells in batches.items()}
        for future in as_completed(numbers, loop=client.loop):
            yield numbers[future], future.result()
