"""Sums of whole numbers over homes, each of which knows how far one home can move it.

Neighbouring fleets differ in all of one home's readings. A home is bounded and cut to whole numbers before it is
added, so a tally's `sensitivity` is exact: rounding a finished sum would stretch it.
"""

import math

import numpy as np
from scipy.sparse import csr_array

from audit.data.readings import Floats, Ints

GRID_STEPS = 2**24  # in a bound. The sum of 10¹¹ homes still fits 64 bits
_INSIDE = 1 - 2**-24  # leaves room for the rounding error of a norm in float64
_SMALLEST_BOUND = 1e-30  # under this, a square could vanish while its root still counts


class Tally:
    """Add each home once, with a value that follows from its own readings and from what is already released."""

    totals: Ints
    sensitivity: float  # the furthest, in L2, that replacing one home moves the totals
    step: float  # what one whole number stands for


class ClippedSum(Tally):
    """The sum of homes' arrays, each scaled down to an L2 norm of `bound` if it is longer.

    With `groups`, there is a sum for each, along a first axis. A home's group must be public. Without `signed`,
    negative values count as zero, and less noise is needed.
    """

    def __init__(self, shape: tuple[int, ...], bound: float, *, groups: int | None = None, signed: bool = True) -> None:
        if not _SMALLEST_BOUND <= bound < math.inf:
            raise ValueError(f"A bound must be positive and finite, not {bound}.")
        self.bound, self.signed = float(bound), signed
        self.totals = np.zeros(shape if groups is None else (groups, *shape), np.int64)
        self.step = self.bound / GRID_STEPS
        # Two homes are at most opposite; without negative values, at right angles; as single numbers, 0 and the bound.
        self.sensitivity = GRID_STEPS * (2 if signed else math.sqrt(min(2, math.prod(shape))))

    def add(self, homes: Floats, groups: Ints | None = None) -> None:
        """Add a block, home × shape. A gap or an infinity counts as zero."""
        steps = self._on_grid(homes)
        if groups is None:
            self.totals += steps.sum(0)
            return
        present, rows = np.unique(groups, return_inverse=True)
        members = csr_array((np.ones(len(rows), np.int64), (rows, np.arange(len(rows)))))
        self.totals[present] += (members @ steps.reshape(len(steps), -1)).reshape(-1, *homes.shape[1:])

    def _on_grid(self, homes: Floats) -> Ints:
        values = np.array(homes, np.float64).reshape(len(homes), -1)
        values[~np.isfinite(values)] = 0
        if not self.signed:
            np.maximum(values, 0, out=values)
        values *= (GRID_STEPS * _INSIDE / np.maximum(norms(values), self.bound))[:, None]
        return values.astype(np.int64).reshape(homes.shape)  # towards zero, which never lengthens a vector


class Histogram(Tally):
    """How many homes lie under the first edge, between each two edges, and from the last edge up."""

    # A home counts as many steps, since an exact sampler's noise is never under a few of them, however large ε is.
    step = 1 / GRID_STEPS
    sensitivity = GRID_STEPS * math.sqrt(2)  # a home leaves one bin and enters another

    def __init__(self, edges: Floats) -> None:
        self.edges = edges
        self.totals = np.zeros(len(edges) + 1, np.int64)

    def add(self, values: Floats) -> None:
        """Add a block, with one number for each home. A gap counts in the last bin."""
        bins = np.searchsorted(self.edges, values, side="right")
        self.totals += GRID_STEPS * np.bincount(bins, minlength=len(self.totals))


def norms(homes: Floats) -> Floats:
    """The L2 norm of each home's array. It is infinite where the squares overflow."""
    rows = homes.reshape(len(homes), -1)
    return np.sqrt(np.einsum("hv,hv->h", rows, rows))
