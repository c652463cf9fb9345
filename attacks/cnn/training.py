"""The one training loop, for any number of networks at once, on either device, private or not."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from attacks.cnn.heatmaps import Heatmaps
from attacks.cnn.network import HIDDEN, Networks
from attacks.engine.graphs import graphed
from attacks.engine.memory import keeping_freed_memory
from attacks.engine.privacy import GradientNoise, clipped_sum, poisson_batches
from audit.contracts.training import TrainingRule
from audit.data.readings import Bools, Floats, Ints

BATCH = 32
BETAS, ADAM_EPS = (0.9, 0.98), 1e-9  # those that Vaswani et al. give with the Noam schedule
MAX_TOGETHER = 64
_BYTES_PER_PIXEL = 48  # of activations and their gradients, with room for the libraries' scratch space


@dataclass(frozen=True, eq=False)
class Lesson:
    """One network, and everything that is random in its training, drawn beforehand from its own generator."""

    network: Networks
    batches: Ints  # step × place × (heatmap, view, label, dropout bits)
    loss_weights: Floats  # step × place; 0 in a place that holds no home
    noise: GradientNoise | None
    clip_norm: float


def steps_per_epoch(homes: int) -> int:
    return -(-homes // BATCH)


def plan_lesson(
    network: Networks,
    rows: Ints,
    labels: Bools,
    views: int,
    epochs: int,
    rng: np.random.Generator,
    rule: TrainingRule | None,
) -> Lesson:
    per_epoch, noise = steps_per_epoch(len(rows)), None
    steps = epochs * per_epoch
    if rule:
        homes, present = poisson_batches(rng, len(rows), 1 / per_epoch, steps)
        weights = present.astype(np.float32)  # class weights from the data would leak it
        noise = GradientNoise(rule, rng, 1 / per_epoch, steps)
    else:  # an epoch's last batch is filled up from its first
        homes = np.stack([np.resize(rng.permutation(len(rows)), per_epoch * BATCH) for _ in range(epochs)])
        homes = homes.reshape(steps, BATCH)
        weights = (1 / BATCH / np.where(labels[homes], labels.mean(), 1 - labels.mean())).astype(np.float32)
    drawn = [
        rows[homes],
        rng.integers(views, size=homes.shape),
        labels[homes],
        rng.integers(2**HIDDEN, size=homes.shape),
    ]
    return Lesson(network, np.stack(drawn, -1), weights, noise, rule.clip_norm if rule else np.inf)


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
    maps: Heatmaps, lessons: Sequence[Lesson], rates: Floats, frozen: bool, progress: Callable[[float], None]
) -> list[Networks]:
    """Train networks of one shape, with a learning rate for each step. `frozen` spares the feature layers."""
    size, trained = _models_at_once(maps, lessons), []
    for start in range(0, len(lessons), size):
        together = lessons[start : start + size]
        networks = Networks.joined([lesson.network for lesson in together])
        step = stepper(networks, maps, together, rates, frozen)
        with keeping_freed_memory(), torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=True):
            for done in range(len(rates)):
                step()
                if done % 8 == 0:
                    progress((start + len(together) * done / len(rates)) / len(lessons))
        trained += [networks.single(model) for model in range(len(together))]
    return trained


def _models_at_once(maps: Heatmaps, lessons: Sequence[Lesson]) -> int:
    """One on the CPU, where it fills the cores and stays in the cache; on a GPU, as many as fit."""
    if not maps.images.is_cuda:
        return 1
    places = max(lesson.batches.shape[1] for lesson in lessons)
    free = torch.cuda.mem_get_info()[0] + torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
    fitting = free // 2 // (places * maps.images[0].numel() * _BYTES_PER_PIXEL)
    rounds = -(-len(lessons) // max(1, min(fitting, MAX_TOGETHER)))
    return -(-len(lessons) // rounds)


def stepper(
    networks: Networks, maps: Heatmaps, lessons: Sequence[Lesson], rates: Floats, frozen: bool = False
) -> Callable[[], None]:
    """A function that takes the next step of Adam. The whole schedule lives on the device."""
    device, places = networks.weights.device, max(lesson.batches.shape[1] for lesson in lessons)

    def stacked(arrays: list[np.ndarray]) -> Tensor:
        padded = [np.pad(each, [(0, 0), (0, places - each.shape[1]), (0, 0)][: each.ndim]) for each in arrays]
        return torch.from_numpy(np.stack(padded, 2)).to(device)

    batches, loss_weights = (
        stacked([each.batches for each in lessons]),
        stacked([each.loss_weights for each in lessons]),
    )
    counts = np.arange(1, len(rates) + 1)
    # Adam is written out: torch.optim takes seconds to import, and here there is one flat tensor to update.
    scales = torch.tensor(np.stack([rates / (1 - BETAS[0] ** counts), 1 - BETAS[1] ** counts], 1)).float().to(device)
    mean, square, noise = torch.zeros(3, *networks.weights.shape, device=device)
    now = torch.zeros(1, dtype=torch.long, device=device)

    def update() -> None:
        grads = gradient(networks, maps, batches[now][0], loss_weights[now][0], lessons[0].clip_norm, frozen) + noise
        rate, unbias = scales[now][0]
        mean.lerp_(grads, 1 - BETAS[0])
        square.lerp_(grads * grads, 1 - BETAS[1])
        networks.weights.sub_(rate * mean / ((square / unbias).sqrt() + ADAM_EPS))
        now.add_(1)

    replay = graphed(update, device, warm_up=2)

    def step() -> None:
        if networks.private:
            noise.copy_(torch.stack([lesson.noise.draw(noise.shape[1]) for lesson in lessons if lesson.noise]))
        replay()

    return step
