"""DP-SGD for a network that marks runs. A sample is one household, of which each step sees one crop."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.func import functional_call, grad, vmap
from torch.nn import functional as F

from attacks.engine.optimisers import Adam
from attacks.engine.privacy import GradientNoise, clipped_sum, poisson_batches
from attacks.engine.steps import steps
from attacks.segmentation.crops import Crops
from attacks.segmentation.segmenter import Segmenter
from audit.contracts.training import TrainingRule
from audit.data.readings import Floats

BATCH = 96  # expected homes in a step; noise swamps a small batch
# Clipping gives the many homes without runs an equal say, so runs weigh more. Weights from the data would leak it.
OFF_WEIGHT, ON_WEIGHT = 0.4, 2.4


def weighted_loss(logits: Tensor, answers: Tensor) -> Tensor:
    """Cross-entropy in which an unknown answer weighs nothing."""
    weights = OFF_WEIGHT * (answers == 0) + ON_WEIGHT * (answers == 1)
    return F.binary_cross_entropy_with_logits(logits, answers.float(), weights)


def clipped_gradient(network: Segmenter, kw: Tensor, answers: Tensor, clip_norm: float) -> Tensor:
    """The sum of each home's own gradient, clipped, as one vector."""

    def loss(weights: dict[str, Tensor], home_kw: Tensor, home_answers: Tensor) -> Tensor:
        return weighted_loss(functional_call(network, weights, home_kw[None])[0], home_answers)

    weights = {name: values.detach() for name, values in network.named_parameters()}
    per_home = vmap(grad(loss), (None, 0, 0))(weights, kw, answers)
    return clipped_sum(torch.cat([each.flatten(1) for each in per_home.values()], 1), clip_norm)


def private_steps(
    network: Segmenter, rule: TrainingRule, crops: Crops, rates: Floats, rng: np.random.Generator
) -> Iterator[float]:
    """The weights see the homes only through the noisy sums."""
    homes, days, _ = crops.kw.shape
    share, optimiser = min(1, BATCH / homes), Adam(list(network.parameters()))
    drawn, present = poisson_batches(rng, homes, share, len(rates))
    places = torch.from_numpy(crops.around(drawn, rng.integers(days, size=drawn.shape))).to(crops.kw.device)
    noise, sizes = GradientNoise(rule, rng, share, len(rates)), [each.numel() for each in optimiser.weights]

    def gradients(batch: Tensor) -> list[Tensor]:
        total = noise.draw(sum(sizes)).to(crops.kw)
        if len(batch):  # an empty batch still adds its noise
            total += clipped_gradient(network, *crops.draw(batch), rule.clip_norm)
        return [part.view_as(weight) for part, weight in zip(total.split(sizes), optimiser.weights, strict=True)]

    batches = ([batch[:count]] for batch, count in zip(places, present.sum(1), strict=True))
    return steps(optimiser, gradients, batches, rates, replay=False)
