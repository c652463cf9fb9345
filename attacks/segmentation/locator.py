"""What the locating attacks share: which homes they learn from, on what grid, and how a score becomes a yes."""

from typing import NamedTuple, Self

import numpy as np

from audit.contracts import Attack, Knowledge, State, param
from audit.data.readings import MINUTES_PER_DAY, Bools, Floats, Ints, Readings, blocks

TUNING_CELLS = 1_000_000  # of homes with runs, and as many again of homes without


class Examples(NamedTuple):
    """Each is home × day × slot, on the grid of the true runs."""

    kw: Floats
    runs: Bools
    known: Bools

    @classmethod
    def of(cls, released: Readings, runs: Bools | None) -> Self:
        assert runs is not None
        released = released.resampled(runs.shape[2])
        return cls(released.filled_kw(), runs, ~np.isnan(released.kwh))


def examples_of(knowledge: Knowledge, homes: Ints) -> Examples:
    return Examples.of(knowledge.release.take(knowledge.rows[homes]), knowledge.truth.take(homes).runs)


def with_and_without_runs(knowledge: Knowledge) -> tuple[Ints, Ints]:
    """The training homes whose runs are known."""
    assert knowledge.truth.runs is not None
    homes = knowledge.truth.known("locate")
    has_runs = np.asarray(knowledge.truth.runs.any((1, 2)))[homes]
    return homes[has_runs], homes[~has_runs]


class Locator(Attack):
    """Scores each cell on the grid of the true runs, whatever the release's interval, and marks those from a cut."""

    questions = ("locate",)
    holdout: bool = param(False, "Score a quarter of the homes once, rather than all in folds.", paper=True)

    slots_: int
    cut_: float

    def splits(self, folds: int) -> tuple[int, int]:
        return (4, 1) if self.holdout else (folds, folds)

    def scores(self, kw: Floats) -> Floats:
        """For power without gaps, as home × day × slot."""
        raise NotImplementedError

    def tune(self, knowledge: Knowledge) -> None:
        """Set the cut that gives the best IoU on a sample of the training homes."""
        count = max(1, TUNING_CELLS // (knowledge.homes.days * self.slots_))
        sample = [knowledge.rng.permutation(homes)[:count] for homes in with_and_without_runs(knowledge)]
        kw, runs, known = examples_of(knowledge, np.concatenate(sample))
        self.cut_ = best_cut(self.scores(kw)[known], runs[known])

    def locate(self, release: Readings, slots: int) -> Bools:
        scores = (self.scores(block.resampled(self.slots_).filled_kw()) for block in blocks(release))
        found = np.concatenate([each >= self.cut_ for each in scores])
        if slots == self.slots_:
            return found
        share_on = release.with_kwh(found.astype(np.float32)).resampled(slots).kwh * slots / self.slots_
        return share_on >= 0.5

    def state(self) -> State:
        return {"slots": np.array([self.slots_]), "cut": np.array([self.cut_])}

    def restore(self, state: State, device: str = "cpu") -> Self:
        self.slots_, self.cut_ = int(state["slots"][0]), float(state["cut"][0])
        if self.slots_ < 1 or MINUTES_PER_DAY % self.slots_:
            raise ValueError(f"a day cannot have {self.slots_} slots")
        return self


def best_cut(scores: Floats, on: Bools) -> float:
    """The score from which to say yes, for the largest IoU. If nothing is on, no score reaches it."""
    cuts, every = np.sort(scores[on]), np.sort(scores)
    if not cuts.size:
        return float(np.finfo(np.float32).max)
    hits, marked = len(cuts) - np.searchsorted(cuts, cuts), len(every) - np.searchsorted(every, cuts)
    return float(cuts[np.argmax(hits / (marked + len(cuts) - hits))])
