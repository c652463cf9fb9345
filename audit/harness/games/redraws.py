"""Enough trials for `exposed`, which rests on the top 1% of scores.

Of 6,000 homes only 60 lie there, so one draw of pure noise leaves the figure undecided one time in six. A random
defense can be drawn again, and the fitted attack tried on the same homes under fresh noise.
"""

from collections.abc import Callable

import numpy as np

from audit.data.readings import Bools, Floats, Ints
from audit.releases.audited import Release
from audit.scoring.detect import score_detection
from audit.scoring.intervals import Metric

WANTED_TRIALS = 9000  # of the rarer class
MAX_DRAWS = 4
MIN_RARER = 500  # with fewer homes the interval of `risk` is too wide to hold anyway


def exposed_over_draws(
    labels: Bools,
    scores: Floats,
    clusters: Ints,
    release: Release,
    redraw: Callable[[int], Release],
    score: Callable[[Release], Floats],
    seed: int,
) -> Metric:
    """`exposed` over several draws of the noise, or None where one is all there is to gain.

    `scores` are those on `release`. All draws of a home, or of a sum, are resampled together, so a lasting
    trait of a home gains no weight. How many are drawn never depends on the scores.
    """
    rarer = min(labels.sum(), (~labels).sum())
    draws = [scores]
    for number in range(1, min(MAX_DRAWS, -(-WANTED_TRIALS // rarer)) if rarer >= MIN_RARER else 0):
        again = redraw(number)
        if np.array_equal(again.readings.kwh, release.readings.kwh, equal_nan=True):
            break
        draws.append(score(again))
    if len(draws) == 1:
        return None
    labels, clusters = np.tile(labels, len(draws)), np.tile(clusters, len(draws))
    return score_detection(labels, np.concatenate(draws), None, clusters, seed).metrics["exposed"]
