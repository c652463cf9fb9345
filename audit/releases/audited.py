"""A defense's release of the homes under audit, with the map back to homes that attackers never see."""

from dataclasses import dataclass

import numpy as np

from audit.contracts import Defense, NoiseSource, NoNoise
from audit.data.readings import Fleet, Ints, Readings, Subset, join, numbered
from audit.data.seeds import generator
from audit.options import RunOptions
from audit.releases.blocks import Block, draw_groups, plan_blocks
from audit.runtime.threads import map_in_threads
from audit.study.splits import grouping_order
from audit.study.study import Case, Study


@dataclass(frozen=True, eq=False)
class Release:
    readings: Readings  # shuffled, under pseudonyms
    row_of_home: Ints  # for each home of the case
    group_sizes: Ints | None  # for each row, if the rows are sums
    row_of_member: Ints | None  # for each home of the whole fleet, if the rows are sums; -1 if in none of these


def groups_of(study: Study, case: Case, defense: Defense, options: RunOptions) -> Ints | None:
    return draw_groups(defense, grouping_order(case, options.folds, options.seed), study.columns)


def make_release(
    study: Study, case: Case, defense: Defense, options: RunOptions, repeat: int = 0, draw: int = 0
) -> Release:
    """Sums are built from the whole fleet, for every group that holds a home under audit."""
    fleet: Fleet = case.readings
    groups, dense, row, count = (
        groups_of(study, case, defense, options),
        None,
        np.arange(len(case.rows)),
        len(case.rows),
    )
    if groups is not None:
        wanted, row = np.unique(groups[case.rows], return_inverse=True)
        members = np.flatnonzero(np.isin(groups, wanted))
        dense, count = np.searchsorted(wanted, groups[members]), len(wanted)
        if len(members) > len(case.rows):
            fleet = Subset(case.fleet, members)

    def release(block: Block) -> Readings:
        rng = generator(options.seed, "noise", defense.spec, case.secret, repeat, draw, block.rows[0])
        return block.released(fleet, defense, NoiseSource(rng))

    released = join(map_in_threads(release, plan_blocks(fleet, dense)), count)

    order = generator(options.seed, "shuffle", defense.spec, case.secret).permutation(count)
    place = np.argsort(order)
    shuffled = Readings(released.kwh[order], numbered(count, "row-"), released.first_day)
    if dense is None:
        return Release(shuffled, place[row], None, None)
    row_of_member = np.full(len(case.fleet.ids), -1)
    row_of_member[members] = place[dense]
    return Release(shuffled, place[row], np.bincount(dense)[order], row_of_member)


def preview(study: Study, defense: Defense, options: RunOptions) -> tuple[Readings, bool]:
    """A few released rows and whether they are sums, so that a defense that does not fit fails at once."""
    rows = np.arange(min(2, len(study.plain.rows)))
    sums = groups_of(study, study.plain, defense, options) is not None
    block = Block(rows, np.zeros(len(rows), int) if sums else None)
    return block.released(study.plain.readings, defense, NoNoise()), sums
