"""A sum that one home dominates is that home's energy, near enough, whether or not an attack finds it."""

from collections.abc import Callable, Collection

import numpy as np

from audit.contracts import Defense
from audit.data.readings import Fleet, Ints, Readings, blocks
from audit.plugins.registry import is_built_in

MAX_SHARE = 0.15
NOISE_DRAWS = 8


def noise_counts(defense: Defense, public: Collection[str]) -> bool:
    """A plug-in's noise may come off again, as noise in whole steps does, and only the `member` attacks would tell."""
    return "membership" not in public or all(map(is_built_in, defense.links))


def dominated_sums(fleet: Fleet, row_of_home: Ints, release: Callable[[int], Readings] | None) -> Ints:
    """The sums of whose energy one home has over 15%, and whose noise does not drown that home.

    A home of row -1 is in no sum. `release(draw)` gives the sums with fresh noise, if that counts. A home is
    drowned if the noise in its sum's total energy is at least as large as its own energy.
    """
    kwh = np.concatenate([np.nansum(np.abs(block.kwh), (1, 2), np.float64) for block in blocks(fleet)])
    rows, kwh = row_of_home[row_of_home >= 0], kwh[row_of_home >= 0]
    largest_kwh = np.zeros(rows.max() + 1)
    np.maximum.at(largest_kwh, rows, kwh)
    dominated = np.flatnonzero(largest_kwh > MAX_SHARE * (1 + 1e-6) * np.bincount(rows, kwh))
    if not dominated.size or release is None:
        return dominated
    totals_kwh = []
    for draw in range(NOISE_DRAWS):
        totals_kwh.append(np.nansum(release(draw).kwh[dominated], (1, 2), np.float64))
        if draw and np.array_equal(totals_kwh[0], totals_kwh[-1]):  # there is no noise
            break
    return dominated[np.std(totals_kwh, 0, ddof=1) < largest_kwh[dominated]]
