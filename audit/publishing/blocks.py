"""Making a real release block by block, here or on a cluster."""

import logging
from collections.abc import Generator
from dataclasses import replace
from functools import partial

import numpy as np

from audit.contracts import Defense, NoiseSource
from audit.data.readings import Fleet, Ids, Ints, Readings, Subset, homes_per_block, numbered
from audit.data.seeds import secure_generator
from audit.publishing.exact_noise import ExactNoise
from audit.publishing.ledger import NO_GROUP
from audit.releases.blocks import Block, plan_blocks
from audit.runtime.cluster import map_on_cluster
from audit.runtime.progress import bars
from audit.runtime.threads import map_in_threads

EXACT_BLOCK_CELLS = 200_000  # a few seconds of exact noise, so that the time left shows and Ctrl-C is heard
MAX_SENT_BLOCKS = 4  # the largest group that travels to a worker, in ordinary blocks

log = logging.getLogger("audit")


def released_blocks(
    defense: Defense, fleet: Fleet, row_of_home: Ints, names: Ids, sums: bool, scheduler: str | None
) -> Generator[Readings, None, None]:
    """The release in blocks, in the order of its rows and under their names."""
    exact = defense.guarantee(fleet) is not None
    order = row_of_home.argsort(kind="stable")[(row_of_home == NO_GROUP).sum() :]
    homes, size = Subset(fleet, order), homes_per_block(fleet)
    if exact:
        homes_per_row = len(order) // len(names)
        size = min(size, max(1, EXACT_BLOCK_CELLS * homes_per_row // (fleet.days * fleet.slots)))
    plan = plan_blocks(homes, row_of_home[order] if sums else None, size)
    if scheduler and max(len(block.rows) for block in plan) > MAX_SENT_BLOCKS * homes_per_block(fleet):
        log.info("The groups are too large to send to workers, so they are summed here.")
        scheduler = None
    work = (_packed(block, homes) if scheduler else (block, homes) for block in plan)
    done = 0
    with bars() as bar:
        progress = bar("Protecting")
        spread = partial(map_on_cluster, scheduler) if scheduler else map_in_threads
        for release in spread(partial(_release, defense, exact), work):
            yield replace(release, ids=names[done : done + len(release)])
            done += len(release)
            progress(done / len(names))


def _packed(block: Block, fleet: Fleet) -> tuple[Block, Fleet]:
    """A block with its own readings and without ids, for a worker that cannot see the files."""
    homes = len(block.rows)
    return Block(np.arange(homes), block.groups), replace(fleet.take(block.rows), ids=numbered(homes))


def _release(defense: Defense, exact: bool, work: tuple[Block, Fleet]) -> Readings:
    block, fleet = work
    return block.released(fleet, defense, ExactNoise() if exact else NoiseSource(secure_generator()))
