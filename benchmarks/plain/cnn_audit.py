"""The same audit with the CNN trained in stock PyTorch: `python -m benchmarks.plain.cnn_audit plain|tuned`.

It takes a share of each model's steps, and prints the seconds that the others would have added.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

import audit
from attacks.engine.steps import Replay
from audit.contracts import Attack, Knowledge
from audit.data.readings import Floats, Readings
from benchmarks.plain.pool_cnn import pool_cnn

HOMES, EPOCHS, BATCH = 869, 100, 32
DEFENSES = ("coarsen:minutes=30/60", "noise:kw=0.25/0.5")  # with the control, five releases
TIMED_SHARE = 0.02


def trainer(network: nn.Module, tuned: bool, device: str) -> Callable[[Tensor, Tensor], None]:
    """Takes a step on a batch. Tuned means bfloat16, channels-last, torch.compile, fused Adam and a CUDA graph."""
    adam = torch.optim.Adam(network.parameters(), fused=tuned or None, capturable=tuned)
    model: Any = torch.compile(network, dynamic=False) if tuned else network

    def step(images: Tensor, labels: Tensor) -> None:
        adam.zero_grad()
        with torch.autocast(device, torch.bfloat16, enabled=tuned):
            loss = F.cross_entropy(model(images), labels)
        loss.backward()
        adam.step()

    return Replay(step, device) if tuned else step


@cache
def _warm_trainer(tuned: bool) -> tuple[nn.Module, Callable[[Tensor, Tensor], None]]:
    """Compiled and captured once for all models, as a careful user would."""
    torch.backends.cudnn.benchmark = tuned
    network: Any = pool_cnn().cuda()
    take = trainer(network.to(memory_format=torch.channels_last) if tuned else network, tuned, "cuda")
    for _ in range(5):
        take(torch.rand(BATCH, 1, 96, 396, device="cuda"), torch.arange(BATCH, device="cuda") % 2)
    return network, take


def _heatmaps(release: Readings) -> Tensor:
    return torch.from_numpy(release.filled_kw()).cuda().mT.repeat_interleave(96 // release.slots, 1)[:, None]


class StockCnn(Attack):
    """The pool CNN, one model after another."""

    tuned: bool = audit.param(False, "Use all that stock PyTorch offers.")
    spared_seconds = 0.0

    def fit(self, knowledge: Knowledge) -> Self:
        rows, answers = knowledge.labelled()
        images, labels = _heatmaps(knowledge.release.take(rows)), torch.from_numpy(answers).long().cuda()
        network, take = _warm_trainer(self.tuned)
        network.load_state_dict(pool_cnn().state_dict())
        per_epoch = -(-len(rows) // BATCH)
        orders = [knowledge.rng.permutation(len(rows)) for _ in range(round(EPOCHS * TIMED_SHARE))]
        batches = torch.from_numpy(np.concatenate([np.resize(each, (per_epoch, BATCH)) for each in orders])).cuda()
        torch.cuda.synchronize()
        start = time.perf_counter()
        for batch in batches:
            take(images[batch], labels[batch])
        torch.cuda.synchronize()
        StockCnn.spared_seconds += (time.perf_counter() - start) * (1 / TIMED_SHARE - 1)
        self.network_ = pool_cnn().cuda().eval()
        self.network_.load_state_dict(network.state_dict())
        return self

    @torch.no_grad()
    def detect(self, release: Readings) -> Floats:
        return self.network_(_heatmaps(release)).softmax(1)[:, 1].cpu().numpy()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as out:
        stock = StockCnn(tuned=sys.argv[1] == "tuned")
        record = audit.run(attacks=[stock], defenses=DEFENSES, households=HOMES, device="cuda", out=out).record
    assert not any("error" in row for row in record["results"])
    print(StockCnn.spared_seconds)
