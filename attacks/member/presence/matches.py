"""The clue for noise that spares some readings: a row that agrees with a home to the watt, again and again."""

import numpy as np

from attacks.arrays.lazy import Rows, in_blocks
from attacks.member.presence import views
from attacks.member.presence.clue import Clue, Homes, Measures
from audit.contracts.compiled import compiled
from audit.data.readings import Floats, Ints

MAX_INSTANTS = 1024
MAX_ROWS_ALIKE = 32  # a reading that more rows share says too little to be worth its time
CHANCE_LOG_EVIDENCE = 6
MISSING = np.iinfo(np.int32).min


class ExactMatches(Clue):
    """Adds up, for each row, how rare the readings are that it shares with a home."""

    def __init__(self, rivals: Homes, candidates: int) -> None:
        self.instants = views.spread(rivals.kw[:1].size, MAX_INSTANTS)

    def _watts(self, kw: Rows) -> Ints:
        """Home × instant."""
        watts = in_blocks(lambda part: np.rint(1000 * part.reshape(len(part), -1)[:, self.instants]), kw)
        return np.where(np.abs(watts) < 2**30, watts, MISSING).astype(np.int32)

    def measure(self, targets: Homes, released_kw: Floats) -> Measures:
        # A value and its row in one number, so that a plain sort orders both.
        keys = self._watts(released_kw).T.astype(np.int64, order="C") << 32 | np.arange(len(released_kw))
        keys.sort()
        best, second = _best_rows(self._watts(targets.kw), keys)
        return {"best": np.log1p(best) / CHANCE_LOG_EVIDENCE, "lead": np.log((best + 10) / (second + 10))}


@compiled()
def _best_rows(watts: Ints, keys: Ints) -> Floats:
    """For each home, the evidence of the row that agrees most, and of the next."""
    rows, block = keys.shape[1], 128
    rarity = np.log((rows + 1) / np.arange(1, MAX_ROWS_ALIKE + 1))
    top = np.zeros((2, len(watts)))
    for first in range(0, len(watts), block):
        homes = watts[first : first + block]
        evidence = np.zeros((len(homes), rows + 1), np.float32)
        for instant, column in enumerate(keys):
            for home, value in enumerate(homes[:, instant]):
                start = stop = np.searchsorted(column, np.int64(value) << 32)
                while stop < min(rows, start + MAX_ROWS_ALIKE + 1) and column[stop] >> 32 == value:
                    stop += 1
                if value != MISSING and stop - start <= MAX_ROWS_ALIKE:
                    for at in range(start, stop):
                        evidence[home, column[at] & 0xFFFFFFFF] += rarity[stop - start - 1]
        for home, each in enumerate(evidence):
            top[0, first + home] = each.max()
            each[each.argmax()] = 0
            top[1, first + home] = each.max()
    return top
