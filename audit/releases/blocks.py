"""Applying a defense to a fleet, block by block. Auditing and publishing both go through here."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from audit.contracts import Defense, NoiseSource
from audit.data.readings import Fleet, Ids, Ints, Readings, Subset, blocks, homes_per_block, join, stacked
from audit.data.seeds import generator
from audit.errors import AuditError
from audit.runtime.threads import map_in_threads


@dataclass(frozen=True, eq=False)
class Block:
    """Homes that a defense releases together."""

    rows: Ints
    groups: Ints | None  # numbered from 0 within the block

    def released(self, fleet: Fleet, defense: Defense, noise: NoiseSource) -> Readings:
        expected = len(self.rows) if self.groups is None else self.groups.max() + 1
        if self.groups is not None and expected == 1:  # it may be too large to hold
            release = defense.apply_to_group(blocks(Subset(fleet, self.rows)), noise)
        else:
            release = defense.apply(fleet.take(self.rows), noise, self.groups)
        if defense.kind != "detached" and (len(release) != expected or release.days != fleet.days):
            raise ValueError(f"{defense.spec} must give {expected} rows of {fleet.days} days, not {release}.")
        return release


def fleet_blocks(defense: Defense, fleet: Fleet, groups: Ints | None, noise: NoiseSource) -> Iterator[Readings]:
    """The release of a defense that sees the whole fleet. `groups` count from 0, and the sums keep their order."""
    rows = 0
    for block in defense.apply_to_fleet(fleet, noise, groups):
        rows += len(block)
        yield block
    if groups is not None and rows != groups.max() + 1:
        raise ValueError(f"{defense.spec} must give {groups.max() + 1} sums, not {rows}.")


def release_in_memory(defense: Defense, fleet: Fleet, groups: Ints | None, *seed: object) -> Readings:
    """A seeded release of every home of the fleet, for an audit. `groups` count from 0."""
    if defense.sees_fleet:
        return stacked(fleet_blocks(defense, fleet, groups, NoiseSource(generator(*seed))))

    def release(block: Block) -> Readings:
        return block.released(fleet, defense, NoiseSource(generator(*seed, block.rows[0])))

    rows = len(fleet.ids) if groups is None else groups.max() + 1
    return join(map_in_threads(release, plan_blocks(fleet, groups)), rows)


def draw_groups(defense: Defense, order: Ints, columns: Mapping[str, Ids]) -> Ints | None:
    """Each home's group, if the defense sums. `order` is a random order of all homes."""
    if defense.kind != "sums":
        return None
    for column in defense.group_columns:
        if column not in columns:
            raise AuditError(f"{defense.spec} needs a --labels file with the column {column!r}.")
    shuffled = defense.groups(len(order), {name: values[order] for name, values in columns.items()})
    if shuffled is None:
        raise AuditError(f"{defense.spec} is of the kind sums, so its groups() must give each home's group.")
    return shuffled[np.argsort(order)]


def members_of(groups: Ints) -> list[Ints]:
    """The homes of each group, in the order of the group numbers."""
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)


def plan_blocks(fleet: Fleet, groups: Ints | None, homes: int | None = None) -> list[Block]:
    """Blocks of whole groups, of about this many homes. A group that is larger has a block to itself.

    Their releases, joined, have the homes' order, or that of the group numbers.
    """
    homes = homes or homes_per_block(fleet)
    if groups is None:
        return [Block(rows, None) for rows in members_of(np.arange(len(fleet.ids)) // homes)]
    order = np.argsort(groups, kind="stable")
    _, starts, dense, sizes = np.unique(groups[order], return_index=True, return_inverse=True, return_counts=True)
    cuts = starts[1:][(np.diff(starts // homes) > 0) | (sizes[1:] > homes)]
    return [
        Block(rows, numbers - numbers[0])
        for rows, numbers in zip(np.split(order, cuts), np.split(dense, cuts), strict=True)
    ]


def group_rule(defense: Defense, fleet: Fleet, groups: Ints) -> dict[str, Any] | None:
    """How the groups fare under the defense's rule for sums. A home of group -1 is in none."""
    return defense.group_rule(Subset(fleet, rows) for rows in members_of(groups) if groups[rows[0]] >= 0)
