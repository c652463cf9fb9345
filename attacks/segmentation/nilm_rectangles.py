"""The rectangles network of Kelly and Knottenbelt's "Neural NILM", as the PUMPNET paper describes it."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from attacks.segmentation.crops import UNKNOWN
from attacks.segmentation.learner import Learner
from attacks.segmentation.segmenter import Segmenter
from attacks.segmentation.views import compressed
from audit.contracts import param

FILTERS = 16
VOTES = 4  # windows that cover each reading


class Rectangles(Segmenter):
    """Two convolutions and five dense layers give the start, end and presence of a window's first run."""

    def __init__(self, window: int, width: int) -> None:
        super().__init__()
        self.window, self.stride = window, max(1, window // VOTES)
        self.features = nn.Sequential(nn.Conv1d(1, FILTERS, 5, padding=2), nn.Conv1d(FILTERS, FILTERS, 5, padding=2))
        sizes = [FILTERS * window, width, width * 3 // 4, width // 2, width // 8]
        hidden = [layer for pair in pairwise(sizes) for layer in (nn.Linear(*pair), nn.ReLU())]
        self.regress = nn.Sequential(nn.Flatten(), *hidden, nn.Linear(sizes[-1], 3))

    def _rectangles(self, windows: Tensor) -> Tensor:
        return self.regress(self.features(compressed(windows).reshape(-1, 1, self.window))).T

    def loss(self, kw: Tensor, answers: Tensor) -> Tensor:
        windows, answers = (each.flatten(1).unfold(1, self.window, self.window) for each in (kw, answers))
        on, whole = (answers == 1).flatten(0, 1), (answers != UNKNOWN).all(2).flatten()
        begun = on.cumsum(1) > 0
        true_start, true_end = (~begun).float().mean(1), ((begun & ~on).cumsum(1) == 0).float().mean(1)
        start, end, presence = self._rectangles(windows)
        missed = ((start - true_start).abs() + (end - true_end).abs()) * on.any(1)
        return (whole * missed).mean() + F.binary_cross_entropy_with_logits(presence, on.any(1).float(), whole.float())

    def forward(self, kw: Tensor) -> Tensor:
        """The share of the overlapping windows whose rectangle covers each cell, as log odds."""
        cells, margin = kw[0].numel(), self.window - 1
        series = F.pad(kw.flatten(1), (margin, margin))
        start, end, presence = self._rectangles(series.unfold(1, self.window, self.stride))[..., None]
        place = (torch.arange(self.window, device=series.device) + 0.5) / self.window
        votes = (((place > start) & (place < end)) * presence.sigmoid()).unflatten(0, (len(series), -1))
        total = F.fold(votes.mT, (1, series.shape[1]), (1, self.window), stride=self.stride).flatten(1)
        return (total[:, margin : margin + cells] * (self.stride / self.window)).logit(1e-6).view(kw.shape)


class NilmRectangles(Learner):
    """A reconstruction of Kelly and Knottenbelt's network, which draws a rectangle in each half day of the series."""

    name = "nilm-rectangles"
    width: int = param(256, "Units in the first dense layer.", low=8, high=4096, paper=4096)
    rate: float = param(0.003, "Highest learning rate.", above=0, high=1, paper=0.0003)

    def build(self, slots: int) -> Rectangles:
        return Rectangles(max(1, slots // 2), self.width)
