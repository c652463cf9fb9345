"""Clues that need no row to resemble a home: its single readings, and its part in a sum."""

import numpy as np

from attacks.arrays.lazy import Rows, in_blocks
from attacks.arrays.points import zero_gaps
from attacks.member.presence import views
from attacks.member.presence.clue import Clue, Homes, Measures
from attacks.member.presence.nearness import CHANCE_CONTRAST, MEAN_GAIN
from attacks.member.sums import Regression
from audit.contracts.compiled import compiled
from audit.data.readings import Floats

MAX_INSTANTS = 192
MAX_SUMS = 2000
TOLERANCE = 1e-5  # of a reading: what float32 arithmetic may have changed
TOP_READINGS = 6
CHANCE_SUM = 1.3


class SingleReadings(Clue):
    """Looks for each of a home's readings among those released for the same instant, in whichever row."""

    def __init__(self, view: views.View, rivals: Homes, candidates: int) -> None:
        self.view = view
        self.instants = views.spread(view(rivals.kw[:1]).shape[2], MAX_INSTANTS)
        self.numbers, self.rivals = rivals.numbers, np.sort(self._values(rivals.kw))

    def _values(self, kw: Rows) -> Floats:
        """Instant × home."""
        return np.ascontiguousarray(in_blocks(lambda block: self.view(block)[..., self.instants], kw)[:, 0].T)

    def measure(self, targets: Homes, released_kw: Floats) -> Measures:
        known = self._values(targets.kw)
        floor = TOLERANCE * (np.abs(known) + 1)
        to_release = _gaps(known, np.sort(self._values(released_kw)), np.zeros(len(targets.kw), bool))
        to_rivals = _gaps(known, self.rivals, np.isin(targets.numbers, self.numbers))
        closer = np.sort(zero_gaps(np.log((to_rivals + floor) / (to_release + floor))), 0) / CHANCE_CONTRAST
        return {
            "mean": MEAN_GAIN * closer.mean(0),
            "top": closer[-TOP_READINGS:].mean(0),
            "worst": closer[:TOP_READINGS].mean(0),
        }


@compiled()
def _gaps(values: Floats, ordered: Floats, among: np.ndarray) -> Floats:
    """How far each value is from the nearest of its instant, itself aside if its home is `among` them; or NaN."""
    gaps = np.full(values.shape, np.nan, np.float32)
    for instant in range(len(values)):
        others = ordered[instant][~np.isnan(ordered[instant])]
        for home, place in enumerate(np.searchsorted(others, values[instant])):
            for neighbour in (place - 1, place + among[home]):
                if 0 <= neighbour < len(others):
                    gap = abs(others[neighbour] - values[instant, home])
                    gaps[instant, home] = np.fmin(gaps[instant, home], gap)
    return gaps


class PartOfSum(Clue):
    """Takes the total of all rows, and each row if they are few, as a sum or a mean of some of the candidates."""

    def __init__(self, view: views.View, rivals: Homes, candidates: int) -> None:
        self.view, self.max_rows = view, min(MAX_SUMS, candidates // 4 + 1)
        shares = in_blocks(view, rivals.kw)[:, 0]
        self.usual = zero_gaps(shares).mean(0)
        self.regression = Regression(self._unusual(shares))

    def _unusual(self, rows: Floats) -> Floats:
        """Less its multiple of the usual home, since the number of homes in a row is not known."""
        present = ~np.isnan(rows)
        multiples = np.where(present, rows, 0) @ self.usual / (present @ np.square(self.usual) + 1e-30)
        return rows - multiples[:, None] * self.usual

    def measure(self, targets: Homes, released_kw: Floats) -> Measures:
        rows = self.view(released_kw)[:, 0]
        present = ~np.isnan(rows)
        sums = np.where(present.any(0), rows.sum(0, np.float64, where=present), np.nan)[None]
        if len(rows) <= self.max_rows:
            sums = np.vstack([sums, rows])
        shares = in_blocks(lambda kw: self._unusual(np.nan_to_num(self.view(kw)[:, 0])), targets.kw)
        scores = self.regression.scores(shares, self._unusual(sums), np.zeros(len(sums))) / CHANCE_SUM
        return {"total": scores[:, 0]} | ({"row": scores[:, 1:].max(1)} if len(sums) > 1 else {})


class PartOfAllValues(PartOfSum):
    """Takes the release as a heap of readings, whose counts are the sum of some candidates' counts."""

    def __init__(self, rivals: Homes, candidates: int) -> None:
        super().__init__(views.value_counts, rivals, candidates)
        self.max_rows = 0

    def measure(self, targets: Homes, released_kw: Floats) -> Measures:
        return super().measure(targets, released_kw.reshape(1, -1, released_kw.shape[2]))
