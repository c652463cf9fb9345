"""PUMPNET, from "PUMPNET: a deep learning approach to pump operation detection"."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from torch import Tensor

from attacks.engine.optimisers import Adam, Muon, Optimiser, falling_rates
from attacks.pumpnet.private import private_steps
from attacks.pumpnet.unet import BLOCKS, LEVELS, UNet
from attacks.segmentation.crops import Crops
from attacks.segmentation.learner import Learner, known_homes
from attacks.segmentation.locator import LabelledMaps
from audit.contracts import Knowledge, State, param
from audit.data.readings import Floats, Readings, Truth, block_rows

PAPER_DECAY, PAPER_DECAY_STEPS = 0.96, 1000
# Noise swamps a wide network, so private training has settings of its own at either effort.
PRIVATE_WIDTHS, PRIVATE_CROP_DAYS, PRIVATE_RATE = (2, 4, 8, 8, 8), 16, 0.04


class PumpNet(Learner):
    """The PUMPNET paper's U-shaped network, which marks the runs on a home's heatmap."""

    name = "pumpnet"
    trains_privately = True

    block: str = param("residual-dense", "How a block's two layers are wired.", choices=BLOCKS)
    width: int = param(24, "Channels at the top, doubling at each level.", low=1, high=128, paper=32)
    max_width: int = param(32, "Channels at which the doubling stops.", low=1, high=1024, paper=512)
    columns: int = param(24, "Finer readings are folded to no fewer cells a day.", low=1, high=1440, paper=48)
    views: bool = param(True, "Show contrasts between neighbouring readings beside the load.", paper=False)
    optimiser: str = param("muon", "Muon with a falling rate, or the paper's.", choices=("muon", "adam"), paper="adam")
    steps: int = param(2200, "Steps of training.", low=1, high=1_000_000, paper=1000)
    batch: int = param(24, "Crops in a step.", low=2, high=256, paper=20)
    crop_days: int = param(16, "Days in a crop.", low=1, high=3660, paper=365)
    rate: float = param(0.006, "Highest learning rate.", above=0, high=1, paper=1e-4)
    tune_cut: bool = param(True, "Choose the threshold on the training homes, not at even odds.", paper=False)
    private_steps: int = param(250, "Under dp-sgd, take no more steps than this.", low=1, high=1_000_000)

    private_: bool

    def build(self, slots: int) -> UNet:
        fold = max(each for each in range(1, max(1, slots // self.columns) + 1) if slots % each == 0)
        if self.private_:
            return UNet(PRIVATE_WIDTHS, self.block, "group", fold, self.views)
        widths = [min(self.width << level, self.max_width) for level in range(LEVELS)]
        return UNet(widths, self.block, "batch", fold, self.views)

    def optimisation(self, weights: Sequence[Tensor]) -> tuple[Optimiser, Floats]:
        if self.optimiser == "muon":
            return Muon(weights, gain=lambda side: 2.5, decay=0.375), falling_rates(self.rate, self.steps)
        return Adam(weights), self.rate * PAPER_DECAY ** (np.arange(self.steps) / PAPER_DECAY_STEPS)

    def fit(self, knowledge: Knowledge) -> Self:
        self.private_ = knowledge.defense.training_rule is not None
        return super().fit(knowledge)

    def learn(self, knowledge: Knowledge) -> None:
        if rule := knowledge.defense.training_rule:  # copies of a home, or a tuned threshold, would break the guarantee
            crops = Crops.of(known_homes(knowledge), PRIVATE_CROP_DAYS, knowledge.device)
            rates = falling_rates(PRIVATE_RATE, min(self.steps, self.private_steps))
            for share_done in private_steps(self.network_, rule, crops, rates, knowledge.rng):
                knowledge.progress(share_done)
        else:
            super().learn(knowledge)

    def confidence(self, readings: Readings, truth: Truth) -> Floats:
        """Minus the log of each home's mean loss, which for a small loss is the log odds of its truth."""
        losses = []
        for rows in block_rows(readings):
            kw, runs, known = LabelledMaps.of(readings.take(rows), truth.take(rows).runs)
            loss = np.logaddexp(0, self.scores(kw) * (1 - 2 * runs.view(np.int8)))
            losses.append(loss.sum((1, 2), float, where=known) / known.sum((1, 2)).clip(1))
        return -np.log(np.concatenate(losses) + 1e-12)

    def state(self) -> State:
        return super().state() | {"private": np.array([self.private_], np.int8)}

    def restore(self, state: State, device: str = "cpu") -> Self:
        self.private_ = bool(state["private"][0])
        return super().restore(state, device)
