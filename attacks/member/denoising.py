"""Taking off a sum's noise where it has a pattern: whole steps, only some of the cells, smooth or cancelling."""

import numpy as np

from attacks.arrays.digits import find_step
from attacks.arrays.lazy import column_means, in_blocks, mapped
from attacks.arrays.whitening import Whitening
from audit.data.readings import Floats, Ints

PLAUSIBLE_DEVIATIONS = 4
MIN_WILD_SHARE = 0.005
MAX_REST = 0.2  # of a step; values that have nothing to do with the step leave 0.25
MAX_PATTERN = 10  # ratio between the scales of two directions that noise without a pattern may show


def denoised(shares: Floats, sums: Floats, sizes: Ints, slots: int) -> tuple[Floats, Floats] | None:
    """The candidates and the sums, as row × reading, with less noise. None if there is no pattern to use."""
    usual = shares.mean(0)
    expected = sizes[:, None] * usual
    surplus = np.where(np.isfinite(sums), sums - expected, np.nan)
    spread = np.sqrt(column_means(mapped(lambda part: np.square(part - usual), shares)))
    reach = PLAUSIBLE_DEVIATIONS * np.sqrt(sizes[:, None]) * spread + 1e-3
    if np.mean(np.abs(surplus) > 2 * reach) < MIN_WILD_SHARE:
        return None
    if step := find_step(surplus):
        rest = surplus - step * np.rint(surplus / step)
        if np.nanmean(np.abs(rest)) < MAX_REST * step:
            return shares, expected + rest
    plausible, just_beyond = (np.mean(np.abs(surplus) // reach == band) for band in (0, 1))
    whitening = Whitening.of(*(each.reshape(len(each), -1, slots) for each in (surplus + usual, shares)))
    if max(np.linalg.cond(each) for each in whitening) > MAX_PATTERN:
        homes, whitened = (
            in_blocks(lambda part: whitening(part.reshape(len(part), -1, slots)).reshape(part.shape), each)
            for each in (shares, surplus)
        )
        return homes, whitened + sizes[:, None] * homes.mean(0)
    if plausible > 2 * just_beyond:
        return shares, expected + np.where(np.abs(surplus) < reach, surplus, 0)
    return None
