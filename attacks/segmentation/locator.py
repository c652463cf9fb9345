"""What the locating attacks share: which homes they learn from, on what grid, and how a score becomes a yes."""

from typing import NamedTuple, Self

import numpy as np

from audit.contracts import Attack, Knowledge, State, param
from audit.data.readings import MINUTES_PER_DAY, Bools, Floats, Ints, Readings, blocks

TUNING_CELLS = 1_000_000  # of homes with runs, and as many again of homes without


class LabelledMaps(NamedTuple):
    """Power, true runs and which readings exist. Each is home × day × slot, on the grid of the true runs."""

    kw: Floats
    runs: Bools
    known: Bools

    @classmethod
    def of(cls, released: Readings, runs: Bools | None) -> Self:
        assert runs is not None
        released = released.resampled(runs.shape[2])
        return cls(released.filled_kw(), runs, ~np.isnan(released.kwh))


def labelled_maps(knowledge: Knowledge, homes: Ints) -> LabelledMaps:
    """These training homes as they were released."""
    return LabelledMaps.of(knowledge.release.take(knowledge.rows[homes]), knowledge.truth.take(homes).runs)


def with_and_without_runs(knowledge: Knowledge) -> tuple[Ints, Ints]:
    """The training homes whose runs are known."""
    homes = knowledge.truth.known("locate")
    has_runs = knowledge.truth.has_runs()[homes]
    return homes[has_runs], homes[~has_runs]


class Locator(Attack):
    """Scores each cell on the grid of the true runs, whatever the release's interval, and applies a threshold."""

    questions = ("locate",)
    holdout: bool = param(False, "Score a quarter of the homes once, rather than all in folds.", paper=True)

    slots_: int
    threshold_: float

    def splits(self, folds: int) -> tuple[int, int]:
        return (4, 1) if self.holdout else (folds, folds)

    def scores(self, kw: Floats) -> Floats:
        """For power without gaps, as home × day × slot."""
        raise NotImplementedError

    def tune(self, knowledge: Knowledge) -> None:
        """Set the threshold that gives the best IoU on a sample of the training homes."""
        count = max(1, TUNING_CELLS // (knowledge.homes.days * self.slots_))
        sample = [knowledge.rng.permutation(homes)[:count] for homes in with_and_without_runs(knowledge)]
        kw, runs, known = labelled_maps(knowledge, np.concatenate(sample))
        self.threshold_ = best_threshold(self.scores(kw)[known], runs[known])

    def locate(self, release: Readings, slots: int) -> Bools:
        scores = (self.scores(block.resampled(self.slots_).filled_kw()) for block in blocks(release))
        found = np.concatenate([each >= self.threshold_ for each in scores])
        if slots == self.slots_:
            return found
        share_on = release.with_kwh(found.astype(np.float32)).resampled(slots).kwh * slots / self.slots_
        return share_on >= 0.5

    def state(self) -> State:
        return {"slots": np.array([self.slots_]), "cut": np.array([self.threshold_])}

    def restore(self, state: State, device: str = "cpu") -> Self:
        self.slots_, self.threshold_ = int(state["slots"][0]), float(state["cut"][0])
        if self.slots_ < 1 or MINUTES_PER_DAY % self.slots_:
            raise ValueError(f"a day cannot have {self.slots_} slots")
        return self


def best_threshold(scores: Floats, on: Bools) -> float:
    """The score from which to say yes, for the largest IoU. If nothing is on, no score reaches it."""
    levels, every = np.sort(scores[on]), np.sort(scores)
    if not levels.size:
        return float(np.finfo(np.float32).max)
    hits, marked = len(levels) - np.searchsorted(levels, levels), len(every) - np.searchsorted(every, levels)
    return float(levels[np.argmax(hits / (marked + len(levels) - hits))])
