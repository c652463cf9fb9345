"""Training a network that marks when an appliance runs."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from attacks.engine.graphs import graphed
from attacks.engine.optimisers import Optimiser
from attacks.segmentation.crops import UNKNOWN, Crops
from audit.data.readings import Floats, Ints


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

    def loss(self, kw: Tensor, answers: Tensor) -> Tensor:
        return F.binary_cross_entropy_with_logits(self(kw), answers.float(), (answers != UNKNOWN).float())


def train(
    network: Segmenter,
    optimiser: Optimiser,
    crops: Crops,
    places: Ints,
    rates: Floats,
    progress: Callable[[float], None],
) -> None:
    """A step for each batch of places and each rate. All of it lives on the device, so a GPU replays one graph."""
    device = crops.kw.device
    batches, schedule = torch.from_numpy(places).to(device), torch.from_numpy(rates).to(crops.kw)
    now = torch.zeros(1, dtype=torch.long, device=device)

    def step() -> None:
        loss = network.loss(*crops.draw(batches[now][0]))
        optimiser.step(torch.autograd.grad(loss, optimiser.weights), schedule[now][0])
        now.add_(1)

    replay = graphed(step, device, warm_up=1)
    for done in range(len(rates)):
        replay()
        if done % 10 == 0:
            progress(done / len(rates))
