"""The attacks that locate with a network: fitting, applying and saving one."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Self

import numpy as np
import torch
from torch import Tensor

from attacks.engine.optimisers import Adam, Optimiser, falling_rates
from attacks.engine.steps import steps
from attacks.engine.threads import fit_side_by_side
from attacks.segmentation.crops import Crops
from attacks.segmentation.locator import LabelledMaps, Locator, labelled_maps, with_and_without_runs
from attacks.segmentation.segmenter import Segmenter
from audit.contracts import Attack, Knowledge, State, param
from audit.data.readings import Fleet, Floats, Subset, block_rows
from audit.errors import AuditError
from audit.simulator.fleets import Planted
from audit.simulator.secrets import SECRETS

MAX_PLANTED_CELLS = 50_000_000
PLANTED_SHARE, DECOY_SHARE = 0.8, 0.08  # of the copies that get the secret, and each of the other appliances
_CELLS_AT_ONCE = {"cpu": 80_000, "cuda": 500_000}


class Learner(Locator):
    """A subclass gives the network, and may declare these parameters again with defaults of its own."""

    max_folds: int = param(2, "Use no more folds than this, since each trains a network.", low=2, high=100)
    steps: int = param(1000, "Steps of training.", low=1, high=1_000_000)
    batch: int = param(64, "Crops in a step.", low=2, high=4096)
    crop_days: int = param(2, "Days in a crop.", low=1, high=3660)
    rate: float = param(0.003, "Highest learning rate.", above=0, high=1)
    plant: int = param(300, "Copies of homes without runs to plant appliances in.", low=0, high=10**5, paper=0)
    augment: bool = param(True, "Also use homes shifted round the clock, days reversed.", paper=False)
    tune_cut: bool = param(True, "Choose the threshold on the training homes, not at even odds.")

    network_: Segmenter

    def build(self, slots: int) -> Segmenter:
        raise NotImplementedError

    def optimisation(self, weights: Sequence[Tensor]) -> tuple[Optimiser, Floats]:
        """The optimiser, and the learning rate of each step."""
        return Adam(weights), falling_rates(self.rate, self.steps)

    def splits(self, folds: int) -> tuple[int, int]:
        return super().splits(min(folds, self.max_folds))

    @classmethod
    def fit_many(cls, jobs: Sequence[tuple[Attack, Knowledge]]) -> None:
        fit_side_by_side(jobs)

    def fit(self, knowledge: Knowledge) -> Self:
        if not knowledge.truth.known("locate").size:
            raise AuditError(f"{self.name} has no training home whose runs are known.")
        self.slots_, self.threshold_ = knowledge.homes.slots, 0.0
        self.network_ = self.build(self.slots_)
        self.network_.initialise(knowledge.rng)
        self.network_.to(knowledge.device)
        with torch.backends.cudnn.flags(enabled=True, deterministic=True):
            self.learn(knowledge)
        return self

    def learn(self, knowledge: Knowledge) -> None:
        """Trains the freshly built network."""
        homes = chain(known_homes(knowledge), self._planted_homes(knowledge))
        crops = Crops.of(homes, self.crop_days, knowledge.device)
        places = crops.anywhere(knowledge.rng, self.steps, self.batch)
        if self.augment:  # by whole released intervals, or by the half day that `scores` uses
            grain = math.gcd(max(1, self.slots_ // knowledge.release.slots), self.slots_ // 2)
            places = crops.varied(places, knowledge.rng, grain)
        optimiser, rates = self.optimisation(list(self.network_.parameters()))

        def gradients(batch: Tensor) -> Sequence[Tensor]:
            return torch.autograd.grad(self.network_.loss(*crops.draw(batch)), optimiser.weights)

        batches = torch.from_numpy(places).to(knowledge.device)
        self.network_.prepare(*crops.draw(batches[0]))
        for share_done in steps(optimiser, gradients, zip(batches), rates):
            knowledge.progress(share_done)
        if self.tune_cut:
            self.tune(knowledge)

    def _planted_homes(self, knowledge: Knowledge) -> Iterator[LabelledMaps]:
        """More appliances than the training homes have, seen through the defense. One home alone is unlike a sum."""
        hosts = with_and_without_runs(knowledge)[1]
        if knowledge.secret not in SECRETS or knowledge.group_sizes is not None or not hosts.size:
            return
        count = min(self.plant, MAX_PLANTED_CELLS // (knowledge.homes.days * knowledge.homes.slots))
        copies: Fleet = Subset(knowledge.homes, np.resize(knowledge.rng.permutation(hosts), count))
        seed = int(knowledge.rng.integers(2**32))
        for decoy in (each for each in SECRETS if each != knowledge.secret):
            copies = Planted(copies, decoy, share=DECOY_SHARE, seed=seed)
        fleet = Planted(copies, knowledge.secret, share=PLANTED_SHARE, seed=seed)
        for rows in block_rows(fleet):
            readings, truths = fleet.take_with_truth(rows)
            yield LabelledMaps.of(knowledge.defend(readings), truths[knowledge.secret].runs)

    @torch.no_grad()
    def scores(self, kw: Floats) -> Floats:
        device = next(self.network_.eval().parameters()).device
        parts = torch.from_numpy(kw).to(device).split(max(1, _CELLS_AT_ONCE[device.type] // kw[0].size))
        return torch.cat([self._log_odds(part) for part in parts]).cpu().numpy()

    def _log_odds(self, kw: Tensor) -> Tensor:
        if not self.augment:
            return self.network_(kw)
        turned = kw.flatten(1).roll(self.slots_ // 2, 1).view_as(kw).flip(1)
        again = self.network_(turned).flip(1).flatten(1).roll(-(self.slots_ // 2), 1).view_as(kw)
        return (self.network_(kw) + again) / 2

    def state(self) -> State:
        learnt = self.network_.state_dict()
        return super().state() | {f"network.{name}": values.cpu().numpy() for name, values in learnt.items()}

    def restore(self, state: State, device: str = "cpu") -> Self:
        super().restore(state, device)
        self.network_ = self.build(self.slots_)
        names = self.network_.state_dict()
        self.network_.load_state_dict({name: torch.tensor(state[f"network.{name}"]) for name in names})
        self.network_.to(device)
        return self


def known_homes(knowledge: Knowledge) -> Iterator[LabelledMaps]:
    """Every training home whose runs are known, block by block."""
    homes = knowledge.truth.known("locate")
    return (labelled_maps(knowledge, homes[rows]) for rows in block_rows(Subset(knowledge.homes, homes)))
