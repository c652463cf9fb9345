"""The training loop, for the shipped weights and for each fit."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor
from torch.nn import functional as F

from attacks.engine.graphs import graphed
from attacks.engine.optimisers import Muon, falling_rates
from attacks.synthnet.evidence import evidence
from attacks.synthnet.network import Network
from attacks.synthnet.windows import DAYS, SLOTS, Windows

SHOWS_WEIGHT = 0.2
OVERLAP_WEIGHT = 0.7
CLIP_NORM = 0.5


def train(
    network: Network,
    rounds: Iterable[Windows],
    *,
    steps: int,
    batch: int,
    rate: float,
    passes: int = 1,
    progress: Callable[[float], None],
) -> None:
    """Take this many steps, on the network's device. Each round of windows is gone through `passes` times.

    A step takes a first look at `batch` new windows and a second look at those of the step before, whose guesses
    are thus had for nothing.
    """
    device = next(network.parameters()).device
    on_gpu, now = device.type == "cuda", torch.tensor(rate, device=device)
    # Moves as large as Adam's, so that one rate serves both.
    optimiser = Muon(list(network.parameters()), gain=lambda side: 0.2 * side**0.5, decay=0.05)
    rates = falling_rates(rate, steps)
    current: dict[str, Tensor] = {}  # the new windows, then the earlier ones
    guess = torch.zeros(batch, DAYS, SLOTS, device=device)

    def step() -> None:
        signs = evidence(current["kw"][batch:], current["profiles"][batch:], guess)
        with torch.autocast(device.type, torch.bfloat16, enabled=on_gpu, cache_enabled=False):
            loss, found = _loss(network, signs=torch.cat([torch.zeros_like(signs), signs]), **current)
        grads = list(torch.autograd.grad(loss, optimiser.weights))
        torch._foreach_mul_(grads, (CLIP_NORM / torch.nn.utils.get_total_norm(grads)).clamp(max=1))
        optimiser.step(grads, now)
        guess.copy_(found[:batch].detach())
        for values in current.values():
            values[batch:] = values[:batch]

    take_step, done, shuffler = graphed(step, device), 0, torch.Generator().manual_seed(0)
    for windows in rounds:
        held = {name: torch.from_numpy(values).to(device) for name, values in windows.items()}
        current.update({name: torch.cat([each[:batch]] * 2) for name, each in held.items() if name not in current})
        order = torch.cat([torch.randperm(len(held["kw"]), generator=shuffler) for _ in range(passes)])
        for rows in order.to(device).view(-1, batch)[: steps - done]:
            for name, values in held.items():
                torch.index_select(values, 0, rows, out=current[name][:batch])
            now.fill_(rates[done])
            take_step()
            done += 1
            progress(done / steps)
        if done == steps:
            break


def _loss(network: Network, runs: Tensor, shows: Tensor, **inputs: Tensor) -> tuple[Tensor, Tensor]:
    """The loss, and the chances of a run."""
    run_logits, show_logits, _ = (each.float() for each in network(**inputs))
    present = (~inputs["kw"].isnan()).float()
    runs, found = runs / 255 * present, run_logits.sigmoid() * present
    where = F.binary_cross_entropy_with_logits(run_logits, runs, present)
    whether = F.binary_cross_entropy_with_logits(show_logits, shows)
    # A soft intersection over union makes a short run count as much as a long one, as it does in an audit.
    both = (runs * found).sum((1, 2))
    missed = (1 - both / ((runs + found).sum((1, 2)) - both + 1)) * shows
    return where + SHOWS_WEIGHT * whether + OVERLAP_WEIGHT * missed.mean(), found
