"""A reconstruction of the morphological pool detector of Burkhart et al., whose code is not public."""

from collections.abc import Callable
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from attacks.arrays.neighbours import vote
from audit.contracts import Attack, Knowledge, State, param
from audit.data.readings import Bools, Floats, Readings, blocks

LONGEST_RUN_HOURS = 12
HEIGHTS_KW = (0.1, 0.2, 0.3, 0.5, 0.8)
TUNING_HOMES = 48
LEAST_FILL = 0.6  # of a rectangle's power, that a reading must reach to be part of it

# Every fold trains on the same release, so its features are worked out once.
_FEATURES: WeakKeyDictionary[Readings, dict[str, Tensor]] = WeakKeyDictionary()


class Morph(Attack):
    """A reconstruction: morphological opening finds rectangles, and their features go to nearest neighbours."""

    name = "morph"
    questions = ("detect", "locate")

    days: int = param(7, "Least width of a rectangle.", low=1)
    hours: float = param(2.0, "Least height of a rectangle.", above=0, high=LONGEST_RUN_HOURS)
    neighbours: int = param(5, "Neighbours that vote.", low=1)

    def fit(self, knowledge: Knowledge) -> Self:
        self.device_ = knowledge.device
        known = _FEATURES.setdefault(knowledge.release, {})
        if self.spec + self.device_ not in known:
            known[self.spec + self.device_] = self._features(knowledge.release)
        rows, labels = knowledge.labelled()
        self.features_ = known[self.spec + self.device_][torch.from_numpy(rows)]
        self.labels_ = torch.from_numpy(labels).to(self.device_)
        self.least_kw_ = self._best_height(knowledge)
        return self

    def _best_height(self, knowledge: Knowledge) -> float:
        """The least power of a rectangle that best finds the training homes' runs, where those are known."""
        owners = np.flatnonzero(knowledge.truth.has_runs())[:TUNING_HOMES]
        runs = knowledge.truth.take(owners).runs
        if runs is None or not owners.size:
            return HEIGHTS_KW[2]
        found = self._rectangles(knowledge.release.take(knowledge.rows[owners]))
        height, true = _on_slots(found[0], runs.shape[2]), torch.from_numpy(runs).to(self.device_)
        ious = [((on & true).sum((1, 2)) / (on | true).sum((1, 2))).mean() for on in (height > kw for kw in HEIGHTS_KW)]
        return HEIGHTS_KW[int(torch.stack(ious).argmax())]

    def _rectangles(self, release: Readings) -> tuple[Tensor, Tensor]:
        """The power of the rectangle that covers each reading, and the readings above the base load."""
        kw = torch.from_numpy(release.filled_kw()).to(self.device_)

        def open_in_time(load: Tensor, hours: float) -> Tensor:  # along the whole series, so past midnight too
            return _opened(load.flatten(1), round(hours / release.interval_hours)).view(load.shape)

        above = kw - open_in_time(kw, max(LONGEST_RUN_HOURS, 3 * release.interval_hours))
        lasting = open_in_time(above, self.hours)
        bridged = -_opened(-lasting, 2)  # over a skipped day
        height = open_in_time(_opened(bridged, self.days), self.hours)
        return height * (lasting > LEAST_FILL * height), above

    def _features(self, release: Readings) -> Tensor:
        parts = []
        for block in blocks(release):
            height, above = self._rectangles(block)
            rise, columns = above.flatten(1).diff(prepend=above[:, 0, :1]).view(above.shape), []
            for least_kw in (0.2, 0.5):
                on = (height > least_kw).float()
                cells, daily = on.sum((1, 2)).clamp(min=1), on.mean(2)
                power, square = ((height**exponent * on).sum((1, 2)) / cells for exponent in (1, 2))
                starts = (on - on.roll(1, 2)).clamp(min=0)
                best_month = daily.unfold(1, min(30, block.days), 1).mean(2).amax(1)
                edge = ((rise + rise.roll(1, 2)) * starts).sum((1, 2)) / starts.sum((1, 2)).clamp(min=1)
                fill = (height * on).sum((1, 2)) / (above * on).sum((1, 2)).clamp(min=1e-3)
                spread = (square - power**2).clamp(min=0).sqrt() / power.clamp(min=0.1)
                hours = 24 * daily.sum(1) / (daily > 0).sum(1).clamp(min=1)
                columns += [daily.mean(1).sqrt(), best_month.sqrt(), power.log1p(), edge.asinh(), fill, spread, hours]
            parts.append(torch.stack(columns, 1))
        return torch.cat(parts)

    def detect(self, release: Readings) -> Floats:
        spread = self.features_.std(0, correction=0).clamp(min=1e-3)
        asked = self._features(release) / spread
        return vote(self.features_ / spread, self.labels_, asked, self.neighbours).cpu().numpy()

    def locate(self, release: Readings, slots: int) -> Bools:
        found = (_on_slots(self._rectangles(block)[0] > self.least_kw_, slots) for block in blocks(release))
        return np.concatenate([each.cpu().numpy() for each in found])

    def state(self) -> State:
        known = {"features": self.features_.cpu().numpy(), "labels": self.labels_.cpu().numpy()}
        return known | {"least_kw": np.array([self.least_kw_])}

    def restore(self, state: State, device: str = "cpu") -> Self:
        self.features_, self.labels_ = (torch.tensor(state[name], device=device) for name in ("features", "labels"))
        self.device_, self.least_kw_ = device, float(state["least_kw"][0])
        return self


def _on_slots(values: Tensor, slots: int) -> Tensor:
    own = values.shape[2]
    return values if own == slots else values[:, :, torch.arange(slots, device=values.device) * own // slots]


def _opened(values: Tensor, length: int) -> Tensor:
    """Opening along axis 1: for each value, the highest level that `length` in a row around it all reach."""
    length = max(1, min(length, values.shape[1]))
    eroded = _sliding(values, length, torch.minimum)
    edge = eroded.new_full((len(values), length - 1, *values.shape[2:]), -torch.inf)
    return _sliding(torch.cat([edge, eroded, edge], 1), length, torch.maximum)


def _sliding(values: Tensor, length: int, pick: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    """The least or greatest of each window, by doubling its length."""
    covered = 1
    while covered < length:
        step = min(covered, length - covered)
        values, covered = pick(values[:, :-step], values[:, step:]), covered + step
    return values
