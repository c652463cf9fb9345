"""The pool CNN of Ferner et al., written so that any number of them run as one grouped network."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from attacks.cnn.heatmaps import Heatmaps
from attacks.cnn.stem import pooled_convolution, statistics
from audit.contracts import State

FILTERS = 15
LANES = 16  # the filters and a dead one, since hardware wants sixteen
HIDDEN = 32
NORMS = ("norm1", "norm2", "norm3", "norm4", "norm5")
EPS = 1e-5
MOMENTUM = 0.1


def _shapes(height: int, width: int) -> dict[str, tuple[int, ...]]:
    """One network's parameters. A layer before a norm has no bias, since the norm would cancel it."""
    sides = [(side - 9) // 3 + 1 for side in (height, width)]
    for _ in range(3):
        sides = [(side - 5) // 2 + 1 for side in sides]
    shapes: dict[str, tuple[int, ...]] = {}
    for block in "1234":
        shapes[f"conv{block}"] = (FILTERS, 1, 5, 5) if block == "1" else (FILTERS, FILTERS, 3, 3)
        shapes[f"norm{block}"] = (2, FILTERS)  # scale and shift
    return shapes | {
        "dense": (HIDDEN, FILTERS * math.prod(sides)),
        "norm5": (2, HIDDEN),
        "out": (2, HIDDEN),
        "bias": (2,),
    }


@dataclass(eq=False)
class Networks:
    """Several networks of one shape. A `private` one normalises each home by itself and keeps no statistics."""

    weights: Tensor  # model × parameter
    running: dict[str, Tensor]  # for each norm, (mean, variance) × model × channel
    grid: tuple[int, int]
    private: bool

    @classmethod
    def fresh(cls, rng: np.random.Generator, grid: tuple[int, int], private: bool, device: str) -> Self:
        """One network, drawn as PyTorch draws its layers."""
        parts = []
        for name, shape in _shapes(*grid).items():
            bound = (HIDDEN if name == "bias" else math.prod(shape[1:])) ** -0.5
            parts.append(
                np.repeat([1.0, 0.0], shape[1]) if name in NORMS else rng.uniform(-bound, bound, shape).ravel()
            )
        weights = torch.from_numpy(np.concatenate(parts).astype(np.float32))[None].to(device)
        start = torch.tensor([0.0, 1.0], device=device)[:, None, None]
        running = {name: start.repeat(1, 1, HIDDEN if name == "norm5" else LANES) for name in NORMS}
        return cls(weights, running, grid, private)

    @classmethod
    def joined(cls, each: list[Self]) -> Self:
        running = {name: torch.cat([one.running[name] for one in each], 1) for name in NORMS}
        return cls(torch.cat([one.weights for one in each]), running, each[0].grid, each[0].private)

    def single(self, model: int) -> Self:
        running = {name: values[:, model : model + 1].clone() for name, values in self.running.items()}
        return type(self)(self.weights.detach()[model : model + 1].clone(), running, self.grid, self.private)

    def adopt_features(self, donor: Self) -> None:
        """Take over another network's four blocks, whatever the size of its heatmaps."""
        own = self.layers(self.weights)
        for name, layer in list(donor.layers(donor.weights).items())[:8]:
            own[name].copy_(layer)
        self.running |= {name: donor.running[name].clone() for name in NORMS[:4]}

    def layers(self, weights: Tensor) -> dict[str, Tensor]:
        """Views of flat weights, each with the model first."""
        shapes = _shapes(*self.grid)
        parts = weights.split([math.prod(shape) for shape in shapes.values()], 1)
        return {name: part.unflatten(1, shape) for (name, shape), part in zip(shapes.items(), parts, strict=True)}

    def state(self) -> State:
        tensors = {name: layer[0] for name, layer in self.layers(self.weights).items()}
        tensors |= {f"{name}.running": values[:, 0] for name, values in self.running.items()}
        arrays = {name: tensor.contiguous().cpu().numpy() for name, tensor in tensors.items()}
        return arrays | {"grid": np.array(self.grid), "private": np.array([self.private])}

    @classmethod
    def restored(cls, state: State, device: str) -> Self:
        height, width = state["grid"].tolist()
        parts = [state[name].reshape(shape).ravel() for name, shape in _shapes(height, width).items()]
        running = {name: torch.tensor(state[f"{name}.running"], device=device).float()[:, None] for name in NORMS}
        weights = torch.tensor(np.concatenate(parts)[None], device=device).float()
        return cls(weights, running, (height, width), bool(state["private"][0]))

    def features(
        self, layers: dict[str, Tensor], maps: Heatmaps, rows: Tensor, views: Tensor, training: bool
    ) -> Tensor:
        """Batch × model × feature, for the heatmaps at batch × model `rows`."""
        batch, models = rows.shape
        filters, (scale, shift) = layers["conv1"].flatten(2), layers["norm1"].unbind(1)
        if training or self.private:
            mean, variance = statistics(filters, maps.moments[rows, views].mean(0))
            if not self.private:
                count = batch * (self.grid[0] - 4) * (self.grid[1] - 4)
                seen = torch.stack([mean, variance * (count / (count - 1))]).detach()
                self.running["norm1"][..., :FILTERS].lerp_(seen, MOMENTUM)
        else:
            mean, variance = self.running["norm1"][..., :FILTERS]
        scale = scale * (variance + EPS).rsqrt()
        folded = torch.cat([filters * scale[..., None], (shift - mean * scale)[..., None]], 2)
        x = pooled_convolution(maps.images, maps.picks(rows, views), F.pad(folded, (0, 0, 0, 1)))
        for block in "234":
            kernels = F.pad(layers[f"conv{block}"], (0, 0, 0, 0, 0, 1, 0, 1)).flatten(0, 1)
            x = F.conv2d(x, kernels.to(x.dtype, memory_format=torch.channels_last), groups=models)
            x = self._normalised(x, f"norm{block}", F.pad(layers[f"norm{block}"], (0, 1)), training)
            x = F.max_pool2d(x, 3, 2).relu()  # the same as pooling after ReLU, on a quarter of the values
        return x.unflatten(1, (models, LANES))[:, :, :FILTERS].flatten(2).float()

    def logits(self, layers: dict[str, Tensor], features: Tensor, kept: Tensor | None) -> Tensor:
        """Batch × model × 2. `kept` is the dropout mask of a training step."""
        x = torch.einsum("bmf,mhf->bmh", features, layers["dense"])
        if self.private:
            x = F.layer_norm(x, [HIDDEN], eps=EPS) * layers["norm5"][:, 0] + layers["norm5"][:, 1]
        else:
            x = self._normalised(x.flatten(1), "norm5", layers["norm5"], kept is not None).view(x.shape)
        x = x.relu() if kept is None else x.relu() * kept * 2
        return (x[:, :, None] * layers["out"]).sum(3) + layers["bias"]

    def _normalised(self, x: Tensor, name: str, affine: Tensor, training: bool) -> Tensor:
        mean, variance = (None, None) if self.private else self.running[name].flatten(1)
        scale, shift = affine.transpose(0, 1).flatten(1).contiguous()
        return F.batch_norm(x, mean, variance, scale, shift, training or self.private, MOMENTUM, EPS)

    def spread(self, weights: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
        """A private network runs as a copy for each home, in a batch of one. The copies' gradients are the homes'."""
        return (weights.repeat(len(rows), 1), rows.reshape(1, -1)) if self.private else (weights, rows)

    @torch.no_grad()
    def evaluate(self, maps: Heatmaps) -> tuple[Tensor, Tensor]:
        """One network's features, and its log odds of the secret, for every heatmap as the mean over its views."""
        features, odds, count = [], [], len(maps.images) * maps.views
        size = 64 if maps.images.is_cuda else min(count, 32)  # a GPU sets itself up anew for each size
        for start in range(0, count, size):
            wanted = torch.arange(start, start + size, device=self.weights.device).clamp(max=count - 1)
            weights, asked = self.spread(self.weights, wanted[:, None])
            layers = self.layers(weights)
            found = self.features(layers, maps, asked // maps.views, asked % maps.views, training=False)
            features.append(found.flatten(0, 1))
            odds.append(self.logits(layers, found, None).diff().flatten())
        feature_means, mean_odds = (
            torch.cat(each)[:count].unflatten(0, (-1, maps.views)).mean(1) for each in (features, odds)
        )
        return feature_means, mean_odds
