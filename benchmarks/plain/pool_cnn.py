"""The pool CNN in plain PyTorch. Tests hold the engine to it, and benchmarks time the engine against it."""

import torch
from torch import nn


def pool_cnn(grid: tuple[int, int] = (96, 396), private: bool = False) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, kernel, pool, stride in [(1, 5, 5, 3), (15, 3, 3, 2), (15, 3, 3, 2), (15, 3, 3, 2)]:
        norm = nn.GroupNorm(15, 15) if private else nn.BatchNorm2d(15)
        layers += [nn.Conv2d(inputs, 15, kernel, bias=False), norm, nn.ReLU(), nn.MaxPool2d(pool, stride)]
    features = nn.Sequential(*layers).eval()(torch.zeros(1, 1, *grid)).numel()
    layers += [nn.Flatten(), nn.Linear(features, 32, bias=False), nn.LayerNorm(32) if private else nn.BatchNorm1d(32)]
    return nn.Sequential(*layers, nn.ReLU(), nn.Dropout(0.5), nn.Linear(32, 2)).train()
