"""Playing the batches of a grid, here or on a cluster."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from functools import partial

from audit.errors import AuditError
from audit.harness.cells import Cell, Progress
from audit.harness.planning import batches, game
from audit.harness.resume import Parts
from audit.options import RunOptions
from audit.runtime.cluster import connected, submitter
from audit.scoring.rows import Row
from audit.scoring.verdicts import leak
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
        if len(cells) == 1 and _out_of_memory(error):
            raise AuditError(
                f"Memory ran out in {cells[0].attack.name}. Audit fewer homes than {len(study.plain.rows):,} with "
                "--households, or fewer days with --from and --to."
            ) from None
        if len(cells) == 1:
            log.warning("%s failed on %s: %r", cells[0].attack.spec, cells[0].defense.spec, error)
            return cells[0].failed(error)
    # Outside the handler, whose traceback would hold on to the memory that may have run out.
    return [row for cell in cells for row in play_batch(study, options, [cell], progress)]


def _out_of_memory(error: BaseException) -> bool:
    """PyTorch raises a plain RuntimeError on the CPU."""
    from_torch = isinstance(error, RuntimeError) and re.search("can't allocate memory|out of memory", str(error))
    return isinstance(error, MemoryError) or bool(from_torch)


class Grid:
    """The planned cells, played as their rows are asked for. Each batch is saved as it ends, and played once."""

    def __init__(
        self, study: Study, options: RunOptions, cells: Sequence[Cell], bar: Callable[[str], Progress]
    ) -> None:
        self.study, self.options, self.cells, self.bar = study, options, cells, bar
        self.batches, self.parts = batches(study, options, cells), Parts(study, options)
        self.done = {number: rows for number, batch in enumerate(self.batches) if (rows := self.parts.load(batch))}
        self.leaking: set[str] = set()
        if self.done:
            log.info("%d of %d parts were finished by an earlier run.", len(self.done), len(self.batches))
        self.progress = bar(f"Audit, {len(self.batches)} parts")

    def play_on_cluster(self) -> None:
        """Hands the workers every batch that they can play, whatever its defense."""
        waiting = {number: batch for number, batch in enumerate(self.batches) if number not in self.done}
        remote = {number: batch for number, batch in waiting.items() if not _needs_the_files(self.study, batch)}
        for number, rows in _on_cluster(self.study, self.options, remote):
            self._finish(number, rows)

    def rows(self, spec: str, secret: str | None) -> list[Row]:
        """Of one defense and one secret. On a GPU their batches hold others too, whose rows are kept."""
        rows = []
        for number, batch in enumerate(self.batches):
            if any((cell.defense.spec, cell.secret) == (spec, secret) for cell in batch):
                if number not in self.done:
                    progress = self.bar(f"{batch[0].attack.name} against {batch[0].defense.name}")
                    self._finish(number, play_batch(self.study, self.options, batch, progress))
                    progress(1)
                rows += [row for row in self.done[number] if (row["defense"], row["secret"]) == (spec, secret)]
        return rows

    def _finish(self, number: int, rows: list[Row]) -> None:
        self.parts.save(self.batches[number], rows)
        self.done[number] = rows
        for cell in self.batches[number] if self.options.repeats == 1 else ():
            self._announce(cell, rows)
        self.progress(len(self.done) / len(self.batches))

    def _announce(self, cell: Cell, rows: Sequence[Row]) -> None:
        """A defense's first leak settles its verdict, so it is told as soon as it is found."""
        spec = cell.defense.spec
        for row in rows if spec not in {cell.control, *self.leaking} else ():
            if row["defense"] == spec and not row.get("price") and (reason := leak(row, self.options.limits)):
                self.leaking.add(spec)
                log.info("%s leaks to %s: %s.", cell.defense.label, row["attack"].partition(":")[0], reason)
                return


def _needs_the_files(study: Study, cells: Batch) -> bool:
    """Sums draw on real homes beyond the sample, which only this machine can read."""
    homes = len(study.plain.fleet.ids)
    if study.truth_kind == "simulated" or homes == len(study.plain.rows):
        return False
    return any(cell.broken or cell.defense.kind == "sums" for cell in cells)


def _on_cluster(study: Study, options: RunOptions, batches: Mapping[int, Batch]) -> Iterator[tuple[int, list[Row]]]:
    assert options.scheduler
    settings = copy(options).set_params(
        data=(), labels=None, runs=None, attacks=(), defenses=(), release=None, key=None, holdout=None
    )
    with connected(options.scheduler) as client:
        from distributed import as_completed

        submit = submitter(client, partial(play_batch, study.portable(), settings))
        numbers = {submit(cells): number for number, cells in batches.items()}
        for future in as_completed(numbers, loop=client.loop):
            yield numbers[future], future.result()
