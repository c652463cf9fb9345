"""Clues from distance: does the release come nearer to a home than other homes do?

A plain day is near something in any release, so a distance only counts beside two others. `closer` is how much nearer
the release is to the home's piece than any rival's piece is. `claimed` is how much nearer the released piece is to
this home than to any rival. Both are logarithms of ratios of squared distances.
"""

import math

import numpy as np

from attacks.arrays.lazy import Rows, in_blocks
from attacks.member.presence import views
from attacks.member.presence.clue import Clue, Homes, Measures
from attacks.member.presence.search import FAR, Pool, Tree, depth_for, squares
from attacks.member.presence.views import View, spread
from audit.data.readings import Floats, Ints

RIVALS_COMPARED = 2
PAIRS = 150_000_000  # of pieces, that one search for every candidate may compare
MIN_LEAF_POINTS = 512
MAX_DEPTH = 14
MIN_MOMENTS = 4
LARGE_FLEET_SLOTS = 48
MAX_KNOWN_PIECES = 64
MOSTLY_EMPTY = 0.3  # share of days, from which it pays to leave the empty ones out
TOP_SHARE = 0.15
TOP_GAIN, MEAN_GAIN = 1.5, 2  # chance lifts a mean of pieces less than it lifts the best one
CHANCE_CONTRAST = 5  # in one dimension; it falls with the root of their number
RESOLUTION = 1e-5  # of a squared length: float32 tells no smaller distances apart


def rival_distances(rivals: Pool, points: Floats, which: Ints, homes: Ints, count: int = 1) -> Floats:
    """Squared distances from `points[which]` to the nearest rivals, leaving out the home that asks."""
    distinct, back = np.unique(which, return_inverse=True)
    found, distances = rivals.nearest(points[distinct], count + 1)
    nearest = np.sort(np.where(rivals.owners[found[back]] == homes[:, None], FAR, distances[back]))[:, :count]
    return np.where(nearest < FAR, nearest, 0)  # with no rival to compare, nothing is shown


def _contrasts(known: Floats, homes: Ints, released: Pool, rivals: Pool) -> Floats:
    """`closer` and `claimed` for each of the known points."""
    found, distances = released.nearest(known)
    floor = RESOLUTION * (squares(known)[:, None] + known.shape[1])
    to_home = rival_distances(rivals, known, np.arange(len(known)), homes, RIVALS_COMPARED)
    to_release = rival_distances(rivals, released.points, found[:, 0], homes)
    ratios = np.stack([np.log((each + floor) / (distances + floor)).mean(1) for each in (to_home, to_release)])
    return ratios * math.sqrt(known.shape[1]) / CHANCE_CONTRAST


def _summaries(contrasts: Floats) -> Measures:
    """Over each home's pieces: one copied day shows in the best, and a little of every day in the mean."""
    measures = {}
    for name, each in zip(("closer", "claimed"), np.sort(contrasts), strict=True):
        measures[f"{name}, best"] = each[:, -1]
        if each.shape[1] > 1:
            top = each[:, -max(2, round(TOP_SHARE * each.shape[1])) :]
            measures[f"{name}, top"] = TOP_GAIN * top.mean(1)
            measures[f"{name}, mean"] = MEAN_GAIN * each.mean(1)
    return measures


class SameTime(Clue):
    """Compares each piece of a home with the released pieces of the same time. A whole home is a single piece."""

    def __init__(self, view: View, rivals: Homes, candidates: int) -> None:
        self.view = view
        self.moments = spread(view(rivals.kw[:1]).shape[1], max(MIN_MOMENTS, PAIRS // candidates**2))
        self.rivals = [Pool(points, rivals.numbers) for points in self._points(rivals.kw)]

    def _points(self, kw: Rows) -> Floats:
        """Moment × home × coordinate."""
        return np.ascontiguousarray(in_blocks(lambda block: self.view(block)[:, self.moments], kw).swapaxes(0, 1))

    def measure(self, targets: Homes, released_kw: Floats) -> Measures:
        rows = np.arange(len(released_kw))
        moments = zip(self._points(targets.kw), self._points(released_kw), self.rivals, strict=True)
        contrasts = [_contrasts(known, targets.numbers, Pool(shown, rows), rivals) for known, shown, rivals in moments]
        return _summaries(np.stack(contrasts, 2))


class AnyTime(Clue):
    """Compares each piece of a home with the released pieces of every row and date."""

    def __init__(self, view: View, rivals: Homes, candidates: int) -> None:
        self.view = view
        count = view(rivals.kw[:1]).shape[1]
        self.kept = spread(count, MAX_KNOWN_PIECES)
        self.leaf_points = max(MIN_LEAF_POINTS, PAIRS // (candidates * len(self.kept)))
        points = _flat(in_blocks(view, rivals.kw))
        self.tree = Tree(points, min(MAX_DEPTH, depth_for(candidates * count, self.leaf_points)))
        self.rivals = Pool(points, rivals.numbers.repeat(count), self.tree, self.leaf_points // 2)

    def released_points(self, kw: Floats) -> Floats:
        if kw.shape[2] >= views.MIN_PIECE_READINGS and np.isnan(kw[:, :, 0]).mean() > MOSTLY_EMPTY:
            kw = views.days_with_readings(kw)[:, None]
        return _flat(in_blocks(self.view, kw)) if len(kw) else kw

    def measure(self, targets: Homes, released_kw: Floats) -> Measures:
        points = self.released_points(released_kw)
        if not len(points) or points.shape[1] != self.rivals.points.shape[1]:  # its rows are too short for a piece
            return {}
        released = Pool(points, np.arange(len(points)), self.tree, self.leaf_points)
        known = _flat(in_blocks(lambda block: self.view(block)[:, self.kept], targets.kw))
        contrasts = _contrasts(known, targets.numbers.repeat(len(self.kept)), released, self.rivals)
        return _summaries(contrasts.reshape(2, len(targets.kw), -1))


class AnyDay(AnyTime):
    """The same for views of whole days, which lose little at half the cost if a large fleet's slots are paired."""

    def __init__(self, view: View, rivals: Homes, candidates: int) -> None:
        slots = rivals.kw.shape[2]
        paired = candidates > len(rivals.kw) and slots > LARGE_FLEET_SLOTS and slots % 2 == 0
        super().__init__((lambda kw: view((kw[..., ::2] + kw[..., 1::2]) / 2)) if paired else view, rivals, candidates)


class AnyWindow(AnyTime):
    """Compares the hours around each day's peak, wherever in a row they have ended up."""

    def __init__(self, rivals: Homes, candidates: int) -> None:
        super().__init__(views.daily_peaks, rivals, candidates)

    def released_points(self, kw: Floats) -> Floats:
        return views.all_peaks(kw)


def _flat(points: Floats) -> Floats:
    return points.reshape(math.prod(points.shape[:2]), -1)
