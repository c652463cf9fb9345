"""Arrays with a row for each home, worked out a few rows at a time, so that a large fleet is not held twice."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audit.data.readings import Fleet, Floats, Readings

PART_VALUES = 2**17  # few enough for the processor's cache
MAX_HELD_VALUES = 2**25


@dataclass(frozen=True, eq=False)
class LazyRows:
    """Sliced like an array, along its first axis only."""

    count: int
    compute: Callable[[slice], Floats]
    work: int  # values that it takes to compute one row

    @classmethod
    def of_fleet(cls, fleet: Fleet, function: Callable[[Readings], Floats]) -> "LazyRows":
        rows = np.arange(len(fleet.ids))
        return cls(len(rows), lambda part: function(fleet.take(rows[part])), fleet.days * fleet.slots)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return self.count, *self.compute(slice(0, 1)).shape[1:]

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, rows: slice) -> Floats:
        start, stop, _ = rows.indices(self.count)
        values = np.empty((stop - start, *self.shape[1:]), np.float32)
        for part in parts(stop - start, self.work):
            values[part] = self.compute(slice(start + part.start, start + part.stop))
        return values

    def held(self) -> "Rows":
        """For rows that are read more than once: an array, unless that would be large."""
        return self[:] if np.prod(self.shape) <= MAX_HELD_VALUES else self


Rows = Floats | LazyRows


def parts(rows: int, values_each: int) -> list[slice]:
    """Blocks of rows that are small enough for the processor's cache."""
    size = max(1, PART_VALUES // max(1, values_each))
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]


def each_part(rows: Rows) -> Iterator[Floats]:
    return (rows[part] for part in parts(len(rows), _work(rows)))


def mapped(function: Callable[..., Floats], *sides: Rows) -> LazyRows:
    """`function` of the same rows of each side."""
    return LazyRows(len(sides[0]), lambda part: function(*(side[part] for side in sides)), max(map(_work, sides)))


def in_blocks(function: Callable[..., Floats], *sides: Rows) -> Floats:
    """The same as one array, with temporaries for only a few rows."""
    return mapped(function, *sides)[:]


def column_means(rows: Rows) -> Floats:
    """Of what is not NaN, or 0."""
    totals, counts = np.zeros((2, *rows.shape[1:]))
    for values in each_part(rows):
        present = ~np.isnan(values)
        totals += values.sum(0, np.float64, where=present)
        counts += present.sum(0)
    return (totals / counts.clip(1)).astype(np.float32)


def _work(rows: Rows) -> int:
    return rows.work if isinstance(rows, LazyRows) else int(np.prod(rows.shape[1:]))
