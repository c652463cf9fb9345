"""What the ensemble learns from: the labelled rows of the release and, where those are few, more made like them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from attacks.arrays.row_cache import RowCache
from attacks.trees.features import describe, describe_once
from audit.contracts import Knowledge
from audit.data.readings import Floats, Ints, Readings, homes_per_block

ENOUGH_ROWS = 300
PARTS, LEAST_PART_DAYS = 3, 7
MAX_SUMMED_CELLS = 150_000_000  # readings that one fit adds up into sums of its own

Rows = tuple[Floats, np.ndarray, Ints]  # their features, their known owners and their labelled homes


@dataclass(frozen=True, eq=False)
class TrainingTable:
    """The features and targets of one fit."""

    table: Floats  # example × feature
    shares: Floats  # of owners among the labelled homes behind each example
    homes: Floats  # how many those are
    whole: slice  # the examples that cover the whole period


class Described:
    """The features of a release's labelled rows, worked out once for all the folds that share it."""

    def __init__(self, release: Readings, folds: Sequence[Knowledge], cache: RowCache) -> None:
        self.rows = np.unique(np.concatenate([knowledge.labelled()[0] for knowledge in folds]))
        periods = [release]
        sums = folds[0].group_sizes is not None
        if not sums and len(self.rows) < ENOUGH_ROWS and release.days >= PARTS * LEAST_PART_DAYS:
            bounds = [release.days * part // PARTS for part in range(PARTS + 1)]
            periods += [release.between(start, stop) for start, stop in pairwise(bounds)]
        self.tables = [describe_once(cache, period, self.rows) for period in periods]

    def examples(self, knowledge: Knowledge) -> TrainingTable:
        rows, labels = knowledge.labelled()
        own, row_of_home, homes = np.unique(rows, return_inverse=True, return_counts=True)
        owners = np.bincount(row_of_home, labels)
        parts: list[Rows] = [(table[np.searchsorted(self.rows, own)], owners, homes) for table in self.tables]
        whole = slice(len(own))
        if knowledge.group_sizes is not None:
            size, whole = int(np.median(knowledge.group_sizes[own])), slice(None)
            parts += [_summed(knowledge, members) for members in _new_groups(knowledge, size, ENOUGH_ROWS - len(own))]
        table, owners, homes = (np.concatenate(column) for column in zip(*parts, strict=True))
        return TrainingTable(table, owners / homes, homes.astype(float), whole)


def _new_groups(knowledge: Knowledge, size: int, wanted: int) -> list[Ints]:
    """Blocks of group × member. Their shares of owners vary more than by chance, which is quicker to learn from."""
    labels, homes = knowledge.truth.labels, knowledge.homes
    count = min(wanted, MAX_SUMMED_CELLS // (size * homes.days * homes.slots))
    if count <= 0 or len(labels) < 2 * size:
        return []
    leaning = np.nan_to_num(labels, nan=float(np.nanmean(labels)))
    tilts = knowledge.rng.normal(0, 3 / np.sqrt(size), count)
    groups = np.array([np.argsort(knowledge.rng.gumbel(size=len(labels)) + tilt * leaning)[-size:] for tilt in tilts])
    groups = groups[np.isfinite(labels[groups]).any(1)]
    step = max(1, homes_per_block(homes) // size)
    return [groups[start : start + step] for start in range(0, len(groups), step)]


def _summed(knowledge: Knowledge, members: Ints) -> Rows:
    numbers, labels = np.arange(len(members)), knowledge.truth.labels[members]
    sums = knowledge.defend(knowledge.homes.take(members.ravel()), np.repeat(numbers, members.shape[1]))
    return describe(sums, numbers), np.nansum(labels, 1), np.isfinite(labels).sum(1)
