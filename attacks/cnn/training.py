"""Training any number of pool CNNs at once, on either device, private or not."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from attacks.cnn.heatmaps import Heatmaps
from attacks.cnn.network import HIDDEN, Networks
from attacks.cnn.stem import has_kernels
from attacks.engine.memory import keeping_freed_memory
from attacks.engine.optimisers import Adam
from attacks.engine.privacy import GradientNoise, clipped_sum, poisson_batches
from attacks.engine.steps import steps
from audit.contracts.training import TrainingRule
from audit.data.readings import Bools, Floats, Ints

BATCH = 32
BETAS, ADAM_EPS = (0.9, 0.98), 1e-9  # those that Vaswani et al. give with the Noam schedule
MAX_TOGETHER = 64
_BYTES_PER_PIXEL = 48  # of activations and their gradients, with room for the libraries' scratch space
_STOCK_BYTES_PER_PIXEL = 320


@dataclass(frozen=True, eq=False)
class TrainingPlan:
    """One network, and everything that is random in its training, drawn beforehand from its own generator."""

    network: Networks
    batches: Ints  # step × place × (heatmap, view, label, dropout bits)
    loss_weights: Floats  # step × place; 0 in a place that holds no home
    noise: GradientNoise | None
    clip_norm: float


def steps_per_epoch(homes: int) -> int:
    """The last batch of an epoch counts as a whole one."""
    return -(-homes // BATCH)


def plan_training(
    network: Networks,
    rows: Ints,
    labels: Bools,
    views: int,
    epochs: int,
    rng: np.random.Generator,
    rule: TrainingRule | None,
) -> TrainingPlan:
    """Draws every batch of the heatmaps at `rows`: by shuffling, or under a privacy `rule` by Poisson sampling."""
    per_epoch, noise = steps_per_epoch(len(rows)), None
    count = epochs * per_epoch
    if rule:
        homes, present = poisson_batches(rng, len(rows), 1 / per_epoch, count)
        weights = present.astype(np.float32)  # class weights from the data would leak it
        noise = GradientNoise(rule, rng, 1 / per_epoch, count)
    else:  # an epoch's last batch is filled up from its first
        homes = np.stack([np.resize(rng.permutation(len(rows)), per_epoch * BATCH) for _ in range(epochs)])
        homes = homes.reshape(count, BATCH)
        weights = (1 / BATCH / np.where(labels[homes], labels.mean(), 1 - labels.mean())).astype(np.float32)
    drawn = [
        rows[homes],
        rng.integers(views, size=homes.shape),
        labels[homes],
        rng.integers(2**HIDDEN, size=homes.shape),
    ]
    return TrainingPlan(network, np.stack(drawn, -1), weights, noise, rule.clip_norm if rule else np.inf)


def gradient(
    networks: Networks, maps: Heatmaps, batch: Tensor, loss_weights: Tensor, clip_norm: float, frozen: bool = False
) -> Tensor:
    """Model × parameter, for a place × model × 4 batch. A private network's is the sum of clipped ones."""
    weights, rows = networks.spread(networks.weights, batch[..., 0])
    _, views, labels, dropout = batch.reshape(*rows.shape, 4).unbind(2)
    weights = weights.detach().requires_grad_()
    layers = networks.layers(weights)
    with torch.set_grad_enabled(not frozen):
        features = networks.features(layers, maps, rows, views, training=not frozen)
    kept = dropout[..., None] >> torch.arange(HIDDEN, device=rows.device) & 1
    losses = F.cross_entropy(networks.logits(layers, features, kept).flatten(0, 1), labels.flatten(), reduction="none")
    (grads,) = torch.autograd.grad((losses * loss_weights.flatten()).sum(), weights)
    return clipped_sum(grads.unflatten(0, batch.shape[:2]), clip_norm) if networks.private else grads


def train(
    maps: Heatmaps, plans: Sequence[TrainingPlan], rates: Floats, frozen: bool, progress: Callable[[float], None]
) -> list[Networks]:
    """Train networks of one shape, with a learning rate for each step. `frozen` spares the feature layers."""
    size, trained = _models_at_once(maps, plans), []
    for start in range(0, len(plans), size):
        together = plans[start : start + size]
        networks = Networks.joined([plan.network for plan in together])
        with keeping_freed_memory(), torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=True):
            for share_done in training_steps(networks, maps, together, rates, frozen):
                progress((start + len(together) * share_done) / len(plans))
        trained += [networks.single(model) for model in range(len(together))]
    return trained


def _models_at_once(maps: Heatmaps, plans: Sequence[TrainingPlan]) -> int:
    """One on the CPU, where it fills the cores and stays in the cache; on a GPU, as many as fit."""
    if not maps.images.is_cuda:
        return 1
    places = max(plan.batches.shape[1] for plan in plans)
    free = torch.cuda.mem_get_info()[0] + torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
    pixel_bytes = _BYTES_PER_PIXEL if has_kernels(maps.images.device) else _STOCK_BYTES_PER_PIXEL
    fitting = free // 2 // (places * maps.images[0].numel() * pixel_bytes)
    rounds = -(-len(plans) // max(1, min(fitting, MAX_TOGETHER)))
    return -(-len(plans) // rounds)


def training_steps(
    networks: Networks, maps: Heatmaps, plans: Sequence[TrainingPlan], rates: Floats, frozen: bool = False
) -> Iterator[float]:
    """The steps of Adam that train the joined networks of these plans."""
    device, places = networks.weights.device, max(plan.batches.shape[1] for plan in plans)

    def stacked(arrays: list[np.ndarray]) -> Tensor:
        padded = [np.pad(each, [(0, 0), (0, places - each.shape[1]), (0, 0)][: each.ndim]) for each in arrays]
        return torch.from_numpy(np.stack(padded, 2)).to(device)

    def noise() -> Tensor:
        if not networks.private:
            return networks.weights.new_zeros(())
        return torch.stack([plan.noise.draw(networks.weights.shape[1]) for plan in plans if plan.noise])

    def gradients(batch: Tensor, loss_weights: Tensor, noise: Tensor) -> list[Tensor]:
        return [gradient(networks, maps, batch, loss_weights, plans[0].clip_norm, frozen) + noise]

    homes, loss_weights = stacked([plan.batches for plan in plans]), stacked([plan.loss_weights for plan in plans])
    batches = ((*batch, noise()) for batch in zip(homes, loss_weights, strict=True))
    return steps(Adam([networks.weights], BETAS, ADAM_EPS), gradients, batches, rates)
