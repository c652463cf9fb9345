"""The training loop, for the shipped weights and for each fit."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor
from torch.nn import functional as F

from attacks.engine.graphs import graphed
from attacks.synthnet.network import Network
from attacks.synthnet.optimizer import Muon
from attacks.synthnet.windows import Windows

SHOWS_WEIGHT = 0.15


def train(
    network: Network,
    rounds: Iterable[Windows],
    *,
    steps: int,
    batch: int,
    rate: float,
    passes: int = 1,
    overlap_weight: float = 0,
    progress: Callable[[float], None],
) -> None:
    """Take this many steps, on the network's device. Each round of windows is gone through `passes` times."""
    device = next(network.parameters()).device
    on_gpu, now = device.type == "cuda", torch.tensor(rate, device=device)
    optimizer = Muon(network.parameters(), now)
    current: dict[str, Tensor] = {}

    def step() -> None:
        network.zero_grad()
        with torch.autocast(device.type, torch.bfloat16, enabled=on_gpu, cache_enabled=False):
            loss = _loss(network, overlap_weight, **current)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 0.5, foreach=True)
        optimizer.step()

    take_step, done, shuffler = graphed(step, device), 0, torch.Generator().manual_seed(0)
    for windows in rounds:
        held = {name: torch.from_numpy(values).to(device) for name, values in windows.items()}
        current.update({name: values[:batch].clone() for name, values in held.items() if name not in current})
        order = torch.cat([torch.randperm(len(held["kw"]), generator=shuffler) for _ in range(passes)])
        for rows in order.to(device).view(-1, batch)[: steps - done]:
            for name, values in held.items():
                torch.index_select(values, 0, rows, out=current[name])
            now.fill_(rate * min((done + 1) / (0.05 * steps + 1), 1 - done / steps))
            take_step()
            done += 1
            progress(done / steps)
        if done == steps:
            break


def _loss(network: Network, overlap_weight: float, runs: Tensor, shows: Tensor, **inputs: Tensor) -> Tensor:
    run_logits, show_logits, _ = (each.float() for each in network(**inputs))
    present = (~inputs["kw"].isnan()).float()
    runs, found = runs / 255 * present, run_logits.sigmoid() * present
    where = F.binary_cross_entropy_with_logits(run_logits, runs, present)
    whether = F.binary_cross_entropy_with_logits(show_logits, shows)
    # A soft intersection over union makes a short run count as much as a long one, as it does in an audit.
    both = (runs * found).sum((1, 2))
    missed = (1 - both / ((runs + found).sum((1, 2)) - both + 1)) * shows
    return where + SHOWS_WEIGHT * whether + overlap_weight * missed.mean()
