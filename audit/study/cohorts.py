"""The periods that a fleet's homes really cover, where they joined and left at different times."""

import numpy as np

from audit.data.readings import Bools, Floats, Ints

MIN_FIT = 0.6  # days that a home's span shares with a period, over the days that either has
MAX_COHORTS = 12
MAX_TRIED = 200  # spans, for each new period


def cohorts(present: Bools) -> list[tuple[range, Bools]]:
    """Periods as ranges of days, the whole one first, each with the homes that it fits best.

    `present` tells, as home × day, where there are readings.
    """
    days = present.shape[1]
    starts, stops = present.argmax(1), days - present[:, ::-1].argmax(1)
    periods = [range(days)]
    fits = [_fit(periods[0], starts, stops)]
    while len(periods) < MAX_COHORTS and (left := np.flatnonzero(np.max(fits, 0) < MIN_FIT)).size:
        tried = [range(starts[home], stops[home]) for home in left[:: 1 + len(left) // MAX_TRIED]]
        periods.append(max(tried, key=lambda period: (_fit(period, starts[left], stops[left]) >= MIN_FIT).sum()))
        fits.append(_fit(periods[-1], starts, stops))
    best = np.argmax(fits, 0)
    return [(period, best == number) for number, period in enumerate(periods)]


def _fit(period: range, starts: Ints, stops: Ints) -> Floats:
    shared = (np.minimum(stops, period.stop) - np.maximum(starts, period.start)).clip(0)
    return shared / (stops - starts + len(period) - shared)
