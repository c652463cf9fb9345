"""Playing the batches of a grid, here, in worker processes or on a cluster."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from copy import copy
from functools import partial
from importlib import import_module
from threading import Lock

from audit.errors import AuditError
from audit.harness import spare_cores
from audit.harness.cells import Cell, Progress
from audit.harness.planning import batches, game
from audit.harness.resume import Parts
from audit.options import RunOptions
from audit.runtime.cluster import connected, submitter
from audit.runtime.workers import WorkerLost, workers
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
        self.finishing = Lock()
        if self.done:
            log.info("%d of %d parts were finished by an earlier run.", len(self.done), len(self.batches))
        self.progress = bar(f"Audit, {len(self.batches)} parts")

    def play_on_cluster(self) -> None:
        """Hands the workers every batch that they can play, whatever its defense."""
        for number, rows in _on_cluster(self.study, self.options, self._portable()):
            self._finish(number, rows)

    def play_on_all_cores(self) -> None:
        """Workers play the batches that would leave cores idle, while the others are played here."""
        moving = [number for number, batch in self._portable().items() if spare_cores.can_move(batch)]
        count = spare_cores.worker_count(self.study, len(moving))
        staying = [number for number in range(len(self.batches)) if not count or number not in moving]
        with self._in_workers(moving, count) if count else nullcontext():
            for number in sorted(staying, key=self._turn):
                self._play(number)

    def _turn(self, number: int) -> tuple[object, ...]:
        """As on a small machine: what trains nothing goes first, and the batches of one release follow each other."""
        cell, specs = self.batches[number][0], [cell.defense.spec for cell in self.cells]
        place = specs.index(cell.defense.spec)
        return (0, cell.defense.spec == "none", place) if cell.secret is None else (1, place, cell.secret)

    @contextmanager
    def _in_workers(self, numbers: Sequence[int], count: int) -> Iterator[None]:
        """What fails there is left to be played here, where its error can be told."""

        def play_there(number: int) -> None:
            with suppress(WorkerLost):
                rows = play(self.batches[number])
                if not any("error" in row for row in rows):
                    self._finish(number, rows)

        player = _portable_player(self.study, copy(self.options).set_params(device="cpu"))  # the GPU is the networks'
        with ThreadPoolExecutor(count) as pool, workers(player, count) as play:
            played = pool.map(play_there, numbers)
            yield
            list(played)

    def _portable(self) -> dict[int, Batch]:
        """The batches that are still to be played, and need no file of this machine."""
        waiting = {number: batch for number, batch in enumerate(self.batches) if number not in self.done}
        return {number: batch for number, batch in waiting.items() if not _needs_the_files(self.study, batch)}

    def rows(self, spec: str, secret: str | None) -> list[Row]:
        """Of one defense and one secret. On a GPU their batches hold others too, whose rows are kept."""
        rows = []
        for number, batch in enumerate(self.batches):
            if any((cell.defense.spec, cell.secret) == (spec, secret) for cell in batch):
                self._play(number)
                rows += [row for row in self.done[number] if (row["defense"], row["secret"]) == (spec, secret)]
        return rows

    def _play(self, number: int) -> None:
        if number not in self.done:
            batch = self.batches[number]
            progress = self.bar(f"{batch[0].attack.name} against {batch[0].defense.name}")
            self._finish(number, play_batch(self.study, self.options, batch, progress))
            progress(1)

    def _finish(self, number: int, rows: list[Row]) -> None:
        self.parts.save(self.batches[number], rows)
        with self.finishing:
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


def _portable_player(study: Study, options: RunOptions) -> Callable[[Batch], list[Row]]:
    settings = copy(options).set_params(
        data=(), labels=None, runs=None, attacks=(), defenses=(), release=None, key=None, holdout=None
    )
    return partial(play_batch, study.portable(), settings)


def _on_cluster(study: Study, options: RunOptions, batches: Mapping[int, Batch]) -> Iterator[tuple[int, list[Row]]]:
    assert options.scheduler
    import_module("torch")  # the workers take its number of threads from here, and an attack may import it late
    with connected(options.scheduler) as client:
        from distributed import as_completed

        submit = submitter(client, _portable_player(study, options))
        numbers = {submit(cells): number for number, cells in batches.items()}
        for future in as_completed(numbers, loop=client.loop):
            yield numbers[future], future.result()
