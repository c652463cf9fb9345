"""Enough trials for `exposed`, which rests on the top 1% of scores.

Of 6,000 homes only 60 lie there, so one draw of pure noise leaves the figure undecided one time in six. A random
defense can be drawn again, and the fitted attack tried on the same homes under fresh noise.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from audit.data.readings import Bools, Floats, Ints, Readings, Subset, homes_per_block
from audit.releases.audited import Release, make_release
from audit.releases.outside import OutsideRelease
from audit.scoring.detect import score_detection
from audit.scoring.intervals import Metric
from audit.study.study import Study

WANTED_TRIALS = 9000  # of the rarer class
MAX_DRAWS = 4
MIN_RARER = 500  # with fewer homes the interval of `risk` is too wide to hold anyway

RowsOf = Callable[[Ints], tuple[Readings, Ints]]  # as `Release.rows_of`


def redrawn(study: Study, release: Release, repeat: int, number: int) -> RowsOf | None:
    """The release under other noise, or None if it has none. Series are made as they are asked for, to spare memory."""
    case, defense = release.case, release.defense
    if isinstance(defense, OutsideRelease):
        return None

    def series_of(homes: Ints, draw: int = number) -> tuple[Readings, Ints]:
        few = replace(case, rows=case.rows[homes], readings=Subset(case.readings, homes), truth=case.truth.take(homes))
        part = make_release(study, few, defense, repeat, (draw, int(homes[0])))
        return part.readings, part.row_of_home

    sample = np.arange(min(len(case.rows), homes_per_block(case.readings)))
    if defense.kind == "sums" or defense.sees_fleet:
        rows_of: RowsOf = make_release(study, case, defense, repeat, number).rows_of
        before = release.rows_of(sample)
    else:
        rows_of, before = series_of, series_of(sample, 0)
    return None if np.array_equal(before[0].kwh, rows_of(sample)[0].kwh, equal_nan=True) else rows_of


def exposed_over_draws(
    labels: Bools, scores: Floats, clusters: Ints, scores_again: Callable[[int], Floats | None], seed: int
) -> Metric:
    """`exposed` over several draws of the noise, or None where one is all there is to gain.

    `scores_again` gives the scores of a numbered draw, or None if the defense is not random. All draws of a home, or
    of a sum, are resampled together, so a lasting trait of a home gains no weight. How many are drawn never depends
    on the scores.
    """
    rarer = min(int(labels.sum()), int((~labels).sum()))
    draws = [scores]
    for number in range(1, min(MAX_DRAWS, -(-WANTED_TRIALS // rarer)) if rarer >= MIN_RARER else 0):
        if (again := scores_again(number)) is None:
            break
        draws.append(again)
    if len(draws) == 1:
        return None
    labels, clusters = np.tile(labels, len(draws)), np.tile(clusters, len(draws))
    return score_detection(labels, np.concatenate(draws), None, clusters, seed).metrics["exposed"]
