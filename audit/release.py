"""Applying a defense to a fleet, block by block. Auditing and publishing both go through here."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from audit.contracts import Defense, NoiseSource
from audit.errors import AuditError
from audit.readings import Fleet, Ids, Ints, Readings, block_rows, homes_per_block


@dataclass(frozen=True, eq=False)
class Block:
    """Homes that a defense sees at once."""

    rows: Ints
    groups: Ints | None  # numbered from 0 within the block

    def released(self, fleet: Fleet, defense: Defense, noise: NoiseSource) -> Readings:
        release = defense.apply(fleet.take(self.rows), noise, self.groups)
        expected = len(self.rows) if self.groups is None else self.groups.max() + 1
        if len(release) != expected or release.days != fleet.days:
            raise ValueError(f"{defense.spec} must give {expected} rows of {fleet.days} days, not {release}.")
        return release


def draw_groups(defense: Defense, order: Ints, columns: Mapping[str, Ids]) -> Ints | None:
    """Each home's group, if the defense sums. `order` is a random order of all homes."""
    for column in defense.group_columns:
        if column not in columns:
            raise AuditError(f"{defense.spec} needs a --labels file with the column {column!r}.")
    shuffled = defense.groups(len(order), {name: values[order] for name, values in columns.items()})
    return None if shuffled is None else shuffled[np.argsort(order)]


def plan_blocks(fleet: Fleet, groups: Ints | None) -> list[Block]:
    """Blocks of whole groups. Their releases, joined, have the homes' order, or that of the group numbers."""
    if groups is None:
        return [Block(rows, None) for rows in block_rows(fleet)]
    order = np.argsort(groups, kind="stable")
    _, starts, dense = np.unique(groups[order], return_index=True, return_inverse=True)
    cuts = starts[1:][np.diff(starts // homes_per_block(fleet)) > 0]
    return [
        Block(rows, numbers - numbers[0])
        for rows, numbers in zip(np.split(order, cuts), np.split(dense, cuts), strict=True)
    ]
