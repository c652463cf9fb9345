"""The clue for heavy noise: how much likelier is some row if it is this home with noise added?"""

import numpy as np

from attacks.arrays.lazy import Rows, in_blocks
from attacks.arrays.points import mean_present, zero_gaps
from attacks.member.presence.clue import Clue, Homes, Measures
from attacks.member.presence.nearness import RESOLUTION, rival_distances
from attacks.member.presence.search import Pool, squares
from attacks.member.presence.views import View
from audit.data.readings import Floats, Ints

STANDOUTS = 96
BLOCK_TARGETS = 512
CHANCE_ODDS = 16  # a row can be far likelier this home's than the usual one's, and still be another's
CHANCE_LEAD = 15


class NoisyRow(Clue):
    """A matched filter for Gaussian noise of unknown size, on a view of whole homes.

    The row that lies nearest is merely the one with the least noise. So each row counts by how much better the target
    explains it than the usual home does, or than one of the rivals that stand out most.
    """

    def __init__(self, view: View, rivals: Homes, candidates: int) -> None:
        self.view, self.candidates = view, candidates
        self.usual = mean_present(in_blocks(view, rivals.kw), 0)
        self.rivals = Pool(self._points(rivals.kw), rivals.numbers)
        standouts = np.sort(np.argsort(self.rivals.lengths)[-STANDOUTS:])
        self.standouts = Pool(self.rivals.points[standouts], rivals.numbers[standouts])

    def _points(self, kw: Rows) -> Floats:
        return in_blocks(lambda block: zero_gaps(self.view(block) - self.usual), kw)[:, 0]

    def measure(self, targets: Homes, released_kw: Floats) -> Measures:
        known, rows = self._points(targets.kw), self._points(released_kw)
        lengths = squares(rows)
        floor = RESOLUTION * lengths + np.float32(1e-12)
        found, misfits = self.standouts.nearest(rows, 2)
        explained_by, misfits = self.standouts.owners[found[:, 0]], np.minimum(misfits.T, lengths) + floor

        odds, best, fit = np.empty(len(known)), np.empty(len(known), int), np.empty(len(known))
        for start in range(0, len(known), BLOCK_TARGETS):
            part = slice(start, start + BLOCK_TARGETS)
            distances = np.maximum(lengths - 2 * (known[part] @ rows.T) + squares(known[part])[:, None], 0) + floor
            otherwise = np.where(targets.numbers[part, None] == explained_by, misfits[1], misfits[0])
            odds[part], best[part] = _pooled(np.log(otherwise / distances) * np.float32(rows.shape[1] / 2))
            fit[part] = np.take_along_axis(distances, best[part, None], 1)[:, 0]
        rival_fit = rival_distances(self.rivals, rows, best, targets.numbers)[:, 0] + floor[best]
        lead = np.log(rival_fit / fit) * rows.shape[1]
        tries = max(1, len(rows) / self.candidates)  # with many rows for each home, one fits by luck
        return {"odds": np.arcsinh(odds / 4) / CHANCE_ODDS, "claimed": lead / (CHANCE_LEAD * tries**0.5)}


def _pooled(log_odds: Floats) -> tuple[Floats, Ints]:
    """The log of each target's mean odds over the rows, and its likeliest row."""
    highest = log_odds.max(1, keepdims=True)
    return highest[:, 0] + np.log(np.exp((log_odds - highest).clip(-30)).mean(1)), log_odds.argmax(1)
