"""The base of the networks that mark when an appliance runs."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from attacks.segmentation.crops import UNKNOWN


class Segmenter(nn.Module):
    """Takes power as home × day × slot, and gives the log odds that the appliance runs in each cell."""

    def initialise(self, rng: np.random.Generator) -> None:
        """PyTorch's usual weights, from this generator rather than its global one."""
        generator = torch.Generator().manual_seed(int(rng.integers(2**32)))
        for name, values in self.named_parameters():
            if values.ndim > 1:
                bound = values[0].numel() ** -0.5
                nn.init.uniform_(values, -bound, bound, generator)
            elif name.endswith("bias"):
                nn.init.zeros_(values)

    def prepare(self, kw: Tensor, answers: Tensor) -> None:
        """A chance to get ready for batches like this one."""

    def loss(self, kw: Tensor, answers: Tensor) -> Tensor:
        return F.binary_cross_entropy_with_logits(self(kw), answers.float(), (answers != UNKNOWN).float())
