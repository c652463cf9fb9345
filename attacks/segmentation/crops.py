"""The training homes on the device, and the crops that are taken from them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from attacks.segmentation.locator import LabelledMaps
from audit.data.readings import Ints

UNKNOWN = -1  # the answer where the reading is missing; the others are 0 and 1


@dataclass(frozen=True, eq=False)
class Crops:
    """A crop is given by its place: its home, its first cell, and the cells from one of its days to the next."""

    kw: Tensor  # home × day × slot
    answers: Tensor
    days: int

    @classmethod
    def of(cls, blocks: Iterable[LabelledMaps], days: int, device: str) -> Self:
        kws, answers = [], []
        for block in blocks:
            kw, runs, known = (torch.from_numpy(each).to(device) for each in block)
            kws.append(kw)
            answers.append(torch.where(known, runs.to(torch.int8), UNKNOWN))
        return cls(torch.cat(kws), torch.cat(answers), min(days, kws[0].shape[1]))

    def around(self, homes: Ints, middle_days: Ints) -> Ints:
        _, days, slots = self.kw.shape
        first = np.clip(middle_days - self.days // 2, 0, days - self.days) * slots
        return np.stack([homes, first, np.full_like(first, slots)], -1)

    def anywhere(self, rng: np.random.Generator, steps: int, batch: int) -> Ints:
        """Places around days that have readings."""
        chance = (self.answers.amax(2) != UNKNOWN).cpu().numpy().ravel() + 1e-9
        chosen = rng.choice(len(chance), (steps, batch), p=chance / chance.sum())
        return self.around(*np.divmod(chosen, self.kw.shape[1]))

    def varied(self, places: Ints, rng: np.random.Generator, grain: int) -> Ints:
        """Half of them with their days reversed, and all moved round the clock by a multiple of `grain` slots."""
        home, first, stride = np.moveaxis(places, -1, 0)
        backwards, shift = rng.random(home.shape) < 0.5, rng.integers(stride // grain) * grain
        return np.stack([home, first + backwards * (self.days - 1) * stride + shift, stride * (1 - 2 * backwards)], -1)

    def draw(self, places: Tensor) -> tuple[Tensor, Tensor]:
        """The power and the answers at these places, each crop × day × slot."""
        _, days, slots = self.kw.shape
        home, first, stride = places[..., None, None].unbind(1)
        day, slot = torch.arange(self.days, device=home.device), torch.arange(slots, device=home.device)
        cells = home * days * slots + (first + stride * day[:, None] + slot) % (days * slots)
        return self.kw.take(cells), self.answers.take(cells)
