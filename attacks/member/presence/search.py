"""Finding the nearest of many points, at a cost for each query that does not grow with their number."""

import math
from collections.abc import Iterator

import numpy as np

from audit.contracts.compiled import compiled
from audit.data.readings import Floats, Ints

BLOCK_PAIRS = 2**20  # distances held at once
MIN_BLOCK_QUERIES = 256
SPLIT_SAMPLE = 256
FAR = np.float32(1e30)


def squares(points: Floats) -> Floats:
    """Each point's squared length."""
    lengths: Floats = np.einsum("...i,...i->...", points, points)
    return lengths


class Tree:
    """Halves space again and again across the direction in which the points vary most."""

    def __init__(self, points: Floats, depth: int) -> None:
        self.depth = depth
        self.directions = np.zeros((2**depth, points.shape[1]), np.float32)  # node n has the children 2n and 2n + 1
        self.cuts = np.zeros(2**depth, np.float32)
        for level in range(depth):
            sample = points[:: max(1, len(points) // (SPLIT_SAMPLE << level))]
            for leaf, rows in _by_leaf(self.leaves(sample, level)).items():
                self._split(2**level + leaf, sample[rows])

    def _split(self, node: int, points: Floats) -> None:
        centred = points - points.mean(0)
        direction = centred[squares(centred).argmax()]
        for _ in range(4):  # power iteration
            direction = (centred @ (direction / (np.linalg.norm(direction) + 1e-20))) @ centred
        self.directions[node] = direction / (np.linalg.norm(direction) + 1e-20)
        along = np.sort(points @ self.directions[node])
        self.cuts[node] = along[(len(along) - 1) // 2 : len(along) // 2 + 1].mean()

    def leaves(self, points: Floats, depth: int) -> Ints:
        """The part of space that each point lies in, after this many halvings."""
        return _descend(points, self.directions, self.cuts, depth) if depth else np.zeros(len(points), int)


def depth_for(points: int, leaf_points: int) -> int:
    """How many halvings leave at most so many points in a leaf."""
    return math.ceil(math.log2(max(1, points / leaf_points)))


class Pool:
    """Points to search, each with an owner, in rising order of owners. Without a tree the search is exact."""

    def __init__(self, points: Floats, owners: Ints, tree: Tree | None = None, leaf_points: int = 1) -> None:
        self.points, self.owners, self.lengths = points, owners, squares(points)
        self.tree = tree or Tree(points, 0)
        self.depth = min(self.tree.depth, depth_for(len(points), leaf_points))
        self.rows = _by_leaf(self.tree.leaves(points, self.depth))
        self.max_rows = 4 * leaf_points if tree else len(points)

    def nearest(self, queries: Floats, owners: int = 1) -> tuple[Ints, Floats]:
        """Query × owner: the nearest point of each of the nearest owners, and the squared distance to it."""
        found = np.zeros((len(queries), owners), int)
        distances = np.full(found.shape, FAR)
        for asked, rows, block in self._blocks(queries):
            held_by, each = self.owners[rows], np.arange(len(asked))
            for rank in range(owners):
                best = block.argmin(1)
                found[asked, rank], distances[asked, rank] = rows[best], block[each, best]
                if rank + 1 < owners:
                    _strike_owner(block, best, held_by)
        return found, np.maximum(2 * distances + squares(queries)[:, None], 0)

    def _blocks(self, queries: Floats) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Queries, the points of their leaf, and half their squared distances less the queries' own part."""
        for leaf, inside in _by_leaf(self.tree.leaves(queries, self.depth)).items():
            rows = self.rows.get(leaf)
            if rows is None:  # any points will do to show that none is near
                rows = np.arange(min(len(self.points), MIN_BLOCK_QUERIES))
            rows = rows[:: math.ceil(len(rows) / self.max_rows)]  # a crowded leaf is mostly one point repeated
            points = self.points if len(rows) == len(self.points) else self.points[rows]
            halves, size = self.lengths[rows] / 2, max(MIN_BLOCK_QUERIES, BLOCK_PAIRS // len(rows))
            for start in range(0, len(inside), size):
                asked = inside[start : start + size]
                block = queries[asked] @ points.T
                yield asked, rows, np.subtract(halves, block, out=block)


def _by_leaf(leaves: Ints) -> dict[int, Ints]:
    order = np.argsort(leaves.astype(np.uint16), kind="stable")
    ends = np.bincount(leaves).cumsum()
    return {leaf: rows for leaf, rows in enumerate(np.split(order, ends[:-1])) if len(rows)}


@compiled(fastmath=True)
def _descend(points: Floats, directions: Floats, cuts: Floats, depth: int) -> Ints:
    nodes = np.ones(len(points), np.int64)
    for at in range(len(points)):
        for _ in range(depth):
            node, along = nodes[at], np.float32(0)
            for axis in range(points.shape[1]):
                along += points[at, axis] * directions[node, axis]
            nodes[at] = 2 * node + (along > cuts[node])
    return nodes - (1 << depth)


@compiled()
def _strike_owner(block: Floats, best: Ints, owners: Ints) -> None:
    """Put every point of each query's nearest owner out of reach."""
    for query, found in enumerate(best):
        start, stop = found, found + 1
        while start > 0 and owners[start - 1] == owners[found]:
            start -= 1
        while stop < len(owners) and owners[stop] == owners[found]:
            stop += 1
        block[query, start:stop] = FAR
