"""Putting homes into the groups that are summed. No reading is looked at."""

from collections.abc import Mapping

import numpy as np

from audit.contracts import Defense
from audit.data.readings import Ids, Ints
from audit.errors import AuditError


def groups_of_at_least(size: int, defense: Defense, households: int, columns: Mapping[str, Ids]) -> Ints:
    """Each home's group: by its value in the defense's column, or without one, in even runs of the homes as they come.

    Homes with a rare value or none are pooled. If they are still too few, they join the smallest group.
    """
    if households < size:
        raise AuditError(f"{defense.spec} needs groups of {size} homes, but there are only {households}.")
    if not defense.group_columns:
        return np.arange(households) * (households // size) // households
    (column,) = defense.group_columns
    names, groups, sizes = np.unique(columns[column].astype(str), return_inverse=True, return_counts=True)
    full = np.flatnonzero((sizes >= size) & (names != ""))
    if not full.size:
        raise AuditError(f"{defense.spec}: no value of the column {column!r} is shared by {size} homes.")
    leftover = ~np.isin(groups, full)
    groups[leftover] = len(names) if leftover.sum() >= size else full[sizes[full].argmin()]
    return np.unique(groups, return_inverse=True)[1]
