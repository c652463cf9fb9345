"""Making a real release block by block, here or on a cluster."""

import logging
from collections.abc import Generator, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from audit.contracts import Defense, NoiseSource
from audit.data.readings import Fleet, Ints, Readings, Subset, blocks, homes_per_block, numbered, stacked
from audit.data.seeds import secure_generator
from audit.errors import AuditError
from audit.plugins.registry import is_built_in
from audit.publishing.exact_noise import ExactNoise
from audit.publishing.randomness import pseudonyms, random_order
from audit.publishing.rows import Rows
from audit.releases.blocks import Block, fleet_blocks, plan_blocks
from audit.runtime.cluster import map_on_cluster
from audit.runtime.progress import bars
from audit.runtime.threads import map_in_threads

EXACT_BLOCK_CELLS = 200_000  # a few seconds of exact noise, so that the time left shows and Ctrl-C is heard
MAX_SENT_BLOCKS = 4  # the largest group that travels to a worker, in ordinary blocks

log = logging.getLogger("audit")


def released_blocks(
    defense: Defense, fleet: Fleet, rows: Rows, scheduler: str | None
) -> Generator[Readings, None, None]:
    """The release in blocks, in the order of its rows and under their names."""
    exact, order = bool(defense.guarantee(fleet)), rows.order
    if defense.sees_fleet:  # within a sum too, the order of the ids must not reach it
        order = order[np.lexsort((random_order(len(order)), rows.row_of_home[order]))]
    homes, groups = Subset(fleet, order), rows.row_of_home[order] if defense.kind == "sums" else None
    if defense.sees_fleet:
        if scheduler:
            log.info("%s looks at all homes together, so it runs here.", defense.label)
        released = fleet_blocks(defense, _Nameless(homes), groups, _noise(exact))
    else:
        released = _block_by_block(defense, homes, groups, exact, scheduler)
    done = 0
    with bars() as bar:
        progress = bar("Protecting")
        for block in _detached(defense, released) if defense.kind == "detached" else _named(released, rows):
            yield block
            done += len(block)
            progress(done / len(rows.names))


def _named(released: Iterator[Readings], rows: Rows) -> Iterator[Readings]:
    done = 0
    for block in released:
        own = slice(done, done + len(block))
        if rows.withheld is not None and rows.withheld[own].any():
            block = block.with_kwh(np.where(rows.withheld[own, :, None], np.nan, block.kwh))
        yield replace(block, ids=rows.names[own])
        done += len(block)


def _detached(defense: Defense, released: Iterator[Readings]) -> Iterator[Readings]:
    if not all(map(is_built_in, defense.links)):  # a plug-in's order may tell which rows belong together
        held = [block for block in released if len(block)]
        if not held:
            raise AuditError(f"{defense.label} gave no rows.")
        whole = stacked(held)
        released = blocks(Subset(whole, random_order(len(whole))))
    return (replace(block, ids=pseudonyms(len(block))) for block in released)


def _block_by_block(
    defense: Defense, homes: Fleet, groups: Ints | None, exact: bool, scheduler: str | None
) -> Iterator[Readings]:
    size = homes_per_block(homes)
    if exact:
        homes_per_row = 1 if groups is None else len(groups) // (groups.max() + 1)
        size = min(size, max(1, EXACT_BLOCK_CELLS * homes_per_row // (homes.days * homes.slots)))
    plan = plan_blocks(homes, groups, size)
    if scheduler and max(len(block.rows) for block in plan) > MAX_SENT_BLOCKS * homes_per_block(homes):
        log.info("The groups are too large to send to workers, so they are summed here.")
        scheduler = None
    work = (_packed(block, homes) if scheduler else (block, homes) for block in plan)
    spread = partial(map_on_cluster, scheduler) if scheduler else map_in_threads
    return spread(partial(_release, defense, exact), work)


def _packed(block: Block, fleet: Fleet) -> tuple[Block, Fleet]:
    """A block with its own readings and without ids, for a worker that cannot see the files."""
    homes = len(block.rows)
    return Block(np.arange(homes), block.groups), replace(fleet.take(block.rows), ids=numbered(homes))


def _release(defense: Defense, exact: bool, work: tuple[Block, Fleet]) -> Readings:
    block, fleet = work
    return block.released(fleet, defense, _noise(exact))


def _noise(exact: bool) -> NoiseSource:
    return ExactNoise() if exact else NoiseSource(secure_generator())


class _Nameless:
    """A fleet without its ids."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet, self.ids = fleet, numbered(len(fleet.ids))
        self.first_day, self.days, self.slots = fleet.first_day, fleet.days, fleet.slots

    def take(self, rows: Ints) -> Readings:
        return replace(self._fleet.take(rows), ids=self.ids[rows])
