"""Run times at a bit for each reading, since every secret and every fold has its own."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from audit.data.readings import Bools, Floats, Ints, Truth


class PackedTruth(Truth):
    """A truth whose `runs` are unpacked when they are first asked for. To spare memory, `take` some homes first."""

    bits: NDArray[np.uint8]  # home × byte
    grid: tuple[int, ...]  # days and slots

    def __init__(self, labels: Floats, bits: NDArray[np.uint8], grid: tuple[int, ...], runs_known: Bools) -> None:
        vars(self).update(labels=labels, bits=bits, grid=grid, runs_known=runs_known)

    @classmethod
    def of(cls, labels: Floats, runs: Bools, runs_known: Bools) -> "PackedTruth":
        return cls(labels, np.packbits(runs.reshape(len(runs), -1), 1), runs.shape[1:], runs_known)

    @classmethod
    def joined(cls, parts: Sequence["PackedTruth"]) -> "PackedTruth":
        labels, bits, known = (
            np.concatenate([getattr(part, name) for part in parts]) for name in ("labels", "bits", "runs_known")
        )
        return cls(labels, bits, parts[0].grid, known)

    @cached_property
    def runs(self) -> Bools:
        days, slots = self.grid
        return np.unpackbits(self.bits, 1, days * slots).view(bool).reshape(len(self.bits), days, slots)

    def has_runs(self) -> Bools:
        return np.asarray(self.bits.any(1))

    def take(self, rows: Ints) -> "PackedTruth":
        assert self.runs_known is not None
        return PackedTruth(self.labels[rows], self.bits[rows], self.grid, self.runs_known[rows])
