"""What an attacker gets for next to nothing. Every run shows these beside the real attacks."""

from typing import ClassVar, Self

import numpy as np

from audit.contracts import Attack, Knowledge, State
from audit.data.readings import Bools, Floats, Readings


class AllPositive(Attack):
    """Guesses that every home has the secret."""

    name = "all-positive"
    assumes = "nothing"
    guesses = True
    answer: ClassVar[float] = 1

    def detect(self, release: Readings) -> Floats:
        return np.full(len(release), self.answer, np.float32)

    def state(self) -> State:
        return {}

    def restore(self, state: State, device: str = "cpu") -> Self:
        return self


class AllNegative(AllPositive):
    """Guesses that no home has the secret."""

    name = "all-negative"
    answer = 0


class MeanLoad(Attack):
    """Ranks homes by their mean load alone."""

    name = "mean-load"

    def fit(self, knowledge: Knowledge) -> Self:
        rows, labels = knowledge.labelled()
        mean_kw = _mean_kw(knowledge.release)[rows]
        ranks = np.searchsorted(np.sort(mean_kw), mean_kw)
        self.sign_ = 1.0 if np.dot(ranks, labels - labels.mean()) >= 0 else -1.0
        self.threshold_ = float(np.quantile(self._score(mean_kw), 1 - labels.mean()))
        return self

    def _score(self, mean_kw: Floats) -> Floats:
        # The same scale in every fold, so that their scores can be ranked together.
        return 0.5 + self.sign_ * np.arctan(mean_kw) / np.pi

    def detect(self, release: Readings) -> Floats:
        return self._score(_mean_kw(release))

    @property
    def threshold(self) -> float:
        return self.threshold_

    def state(self) -> State:
        return {"rule": np.array([self.sign_, self.threshold_])}

    def restore(self, state: State, device: str = "cpu") -> Self:
        self.sign_, self.threshold_ = state["rule"].tolist()
        return self


def _mean_kw(release: Readings) -> Floats:
    """Over the readings that exist, since a home that joined late is no smaller for it."""
    mean_kwh = release.kwh.mean((1, 2)).astype(np.float64)
    for row in np.flatnonzero(np.isnan(mean_kwh)):
        present = release.kwh[row][~np.isnan(release.kwh[row])]
        mean_kwh[row] = present.mean() if present.size else 0
    return mean_kwh / release.interval_hours


class UsualHours(Attack):
    """Guesses the same run times for every home: those most usual among other homes."""

    name = "usual-hours"
    questions = ("locate",)
    assumes = "when the appliance runs in other homes"
    guesses = True

    def fit(self, knowledge: Knowledge) -> Self:
        runs = knowledge.truth.take(np.flatnonzero(knowledge.truth.has_runs())).runs
        assert runs is not None
        share = runs.mean(0, np.float32) if len(runs) else np.zeros(runs.shape[1:], np.float32)
        # Season times time of day: a mean over few homes would otherwise fit their accidents.
        usual = np.outer(share.mean(1), share.mean(0))
        candidates = [usual >= level for level in np.quantile(usual, np.linspace(0, 0.95, 20))]
        flat = runs[:500].reshape(-1, usual.size).astype(np.float32)
        masks = np.reshape(candidates, (len(candidates), -1)).astype(np.float32)
        both = flat @ masks.T
        self.on_ = candidates[(both / (flat.sum(1)[:, None] + masks.sum(1) - both)).sum(0).argmax()]
        self.first_day_ = knowledge.release.first_day.toordinal()
        return self

    def locate(self, release: Readings, slots: int) -> Bools:
        days = release.first_day.toordinal() - self.first_day_ + np.arange(release.days)
        days = np.where((days >= 0) & (days < len(self.on_)), days, days % 365 % len(self.on_))
        on = self.on_[days][:, np.arange(slots) * self.on_.shape[1] // slots]
        return np.broadcast_to(on, (len(release), *on.shape))

    def state(self) -> State:
        return {"on": self.on_, "first_day": np.array([self.first_day_])}

    def restore(self, state: State, device: str = "cpu") -> Self:
        self.on_, self.first_day_ = state["on"], int(state["first_day"][0])
        return self
