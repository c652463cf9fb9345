"""Remembering what was worked out for a row of a release, since folds and questions ask about the same rows."""

import hashlib
from collections.abc import Callable, Sequence

import numpy as np

from audit.data.readings import Floats, Ints, Readings

MAX_BYTES = 100_000_000


class RowCache:
    """Rows are known by their readings alone. When the cache is full, it starts again."""

    def __init__(self) -> None:
        self.known: dict[object, list[Floats]] = {}
        self.bytes = 0

    def get(
        self, readings: Readings, rows: Ints, compute: Callable[[Ints], Sequence[Floats]], tags: Floats | float = 0
    ) -> list[Floats]:
        """What `compute(rows)` gives, for which it is called with the new rows. `tags` are a row's other inputs."""
        digests = (hashlib.sha256(readings.kwh[row].tobytes()).digest() for row in rows)
        tagged = zip(digests, np.broadcast_to(tags, len(readings))[rows].tolist(), strict=True)
        keys = [(readings.first_day, readings.slots, *each) for each in tagged]
        found = [self.known.get(key, []) for key in keys]
        if (new := np.flatnonzero([not each for each in found])).size:
            results = compute(rows[new])
            size = sum(each.nbytes for each in results)
            if self.bytes + size > MAX_BYTES:
                self.known, self.bytes = {}, 0
            self.bytes += size
            for row, *parts in zip(new, *results, strict=True):
                found[row] = self.known[keys[row]] = parts
        return [np.stack(parts) for parts in zip(*found, strict=True)]
