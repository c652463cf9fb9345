"""PUMPNET as a user would write it in plain PyTorch: `python -m benchmarks.plain.pumpnet HOMES DEVICE SETTINGS`.

With `"tuned": true` in the settings it uses bfloat16, channels-last and a CUDA graph. It does not call
`torch.compile`, which takes longer than the whole plain run.
"""

import json
import sys
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from attacks.engine.steps import Replay
from attacks.segmentation.views import compressed


def unit(inputs: int, outputs: int, padding: tuple[int, int, int, int]) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 2, bias=False)
    return nn.Sequential(nn.ZeroPad2d(padding), convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class ResidualDense(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.enter = nn.Conv2d(inputs, width, 1, bias=False)
        self.first, self.second = unit(width, width, (0, 1, 0, 1)), unit(2 * width, width, (1, 0, 1, 0))

    def forward(self, maps: Tensor) -> Tensor:
        maps = self.enter(maps)
        return maps + self.second(torch.cat([self.first(maps), maps], 1))


class PlainPumpNet(nn.Module):
    def __init__(self, widths: list[int], fold: int) -> None:
        super().__init__()
        self.fold, rising = fold, widths[::-1]
        self.down = nn.ModuleList(map(ResidualDense, [fold, *widths], widths))
        self.deconvolutions = nn.ModuleList(nn.ConvTranspose2d(*pair, 2, 2, bias=False) for pair in pairwise(rising))
        self.up = nn.ModuleList(ResidualDense(2 * each, each) for each in rising[1:])
        self.head = nn.Conv2d(widths[0], fold, 1)

    def forward(self, heatmaps: Tensor) -> Tensor:
        skips = [self.down[0](heatmaps.unflatten(2, (-1, self.fold)).permute(0, 3, 1, 2).contiguous())]
        for block in list(self.down)[1:]:
            skips.append(block(F.max_pool2d(skips[-1], 2, ceil_mode=True)))
        maps = skips.pop()
        for deconvolution, block, skip in zip(self.deconvolutions, self.up, reversed(skips), strict=True):
            maps = block(torch.cat([deconvolution(maps)[:, :, : skip.shape[2], : skip.shape[3]], skip], 1))
        return self.head(maps).permute(0, 2, 3, 1).flatten(2)


def run(path: str, device: str, settings: dict[str, Any]) -> dict[str, float]:
    homes, tuned, days = np.load(path), settings.get("tuned", False), settings["crop_days"]
    kw, runs, unseen_kw = (torch.from_numpy(homes[name]).to(device) for name in ("kwh", "runs", "unseen_kwh"))
    heatmaps, unseen = (compressed(each * each.shape[2] / 24) for each in (kw, unseen_kw))
    widths = [min(settings["width"] << level, settings["max_width"]) for level in range(5)]
    network = PlainPumpNet(widths, kw.shape[2] // settings["columns"]).to(device)
    if tuned:
        network = network.to(memory_format=torch.channels_last)
    optimiser = torch.optim.Adam(network.parameters(), settings["rate"], fused=tuned or None, capturable=tuned)

    def step() -> None:
        home = torch.randint(len(kw), (settings["batch"], 1), device=device)
        day = torch.randint_like(home, kw.shape[1] - days + 1) + torch.arange(days, device=device)
        optimiser.zero_grad()
        with torch.autocast(device, torch.bfloat16, enabled=tuned):
            loss = F.binary_cross_entropy_with_logits(network(heatmaps[home, day]), runs[home, day].float())
        loss.backward()
        optimiser.step()

    take_step = Replay(step, device) if tuned else step
    for _ in range(settings["steps"]):
        take_step()
    with torch.no_grad(), torch.autocast(device, torch.bfloat16, enabled=tuned):
        found = torch.cat([network.eval()(part) > 0 for part in unseen.split(20)]).cpu().numpy()
    true = homes["unseen_runs"]
    return {"iou": np.count_nonzero(found & true) / np.count_nonzero(found | true)}


if __name__ == "__main__":
    given = json.loads(sys.argv[3])
    print(json.dumps([run(sys.argv[1], sys.argv[2], given) for _ in range(given.get("folds", 1))][-1]))
