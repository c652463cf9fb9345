"""Training, for the shipped weights and for each fit."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

import torch
from torch import Tensor
from torch.nn import functional as F

from attacks.engine.optimisers import Muon
from attacks.engine.steps import steps
from attacks.synthnet.evidence import evidence
from attacks.synthnet.network import Network
from attacks.synthnet.windows import DAYS, SLOTS, Windows
from audit.data.readings import Floats

COLUMNS = ("runs", "shows", "kw", "profiles", "facts", "secret")  # the targets, then the network's inputs
SHOWS_WEIGHT = 0.2
OVERLAP_WEIGHT = 0.7
CLIP_NORM = 0.5


def training_steps(
    network: Network, rounds: Iterable[Windows], rates: Floats, batch: int, epochs: int = 1
) -> Iterator[float]:
    """A step for each rate, on the network's device. Each round of windows is gone through `epochs` times.

    A step makes a first pass over `batch` new windows and a second pass over those of the step before, whose
    guesses are thus had for nothing.
    """
    device = next(network.parameters()).device
    # Moves as large as Adam's, so that one rate serves both.
    optimiser = Muon(list(network.parameters()), gain=lambda side: 0.2 * side**0.5, decay=0.05)
    guess = torch.zeros(batch, DAYS, SLOTS, device=device)

    def gradients(runs: Tensor, shows: Tensor, kw: Tensor, profiles: Tensor, *others: Tensor) -> list[Tensor]:
        signs = evidence(kw[batch:], profiles[batch:], guess)
        with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda", cache_enabled=False):
            run_logits, show_logits, _ = network(kw, profiles, *others, torch.cat([torch.zeros_like(signs), signs]))
        loss, found = _loss(run_logits.float(), show_logits.float(), runs, shows, (~kw.isnan()).float())
        guess.copy_(found[:batch].detach())
        grads = list(torch.autograd.grad(loss, optimiser.weights))
        torch._foreach_mul_(grads, (CLIP_NORM / torch.nn.utils.get_total_norm(grads)).clamp(max=1))
        return grads

    batches = _batches(rounds, batch, epochs, device)
    first = next(batches)
    pairs = pairwise(chain([first, first], batches))
    both = ([torch.cat(parts) for parts in zip(new, earlier, strict=True)] for earlier, new in pairs)
    return steps(optimiser, gradients, both, rates)


def _batches(rounds: Iterable[Windows], size: int, epochs: int, device: torch.device) -> Iterator[list[Tensor]]:
    shuffler = torch.Generator().manual_seed(0)
    for windows in rounds:
        held = [torch.from_numpy(windows[name]).to(device) for name in COLUMNS]
        order = torch.cat([torch.randperm(len(held[0]), generator=shuffler) for _ in range(epochs)])
        yield from ([each[rows] for each in held] for rows in order.to(device).view(-1, size))


def _loss(run_logits: Tensor, show_logits: Tensor, runs: Tensor, shows: Tensor, present: Tensor) -> tuple[Tensor, ...]:
    """The loss, and the chances of a run."""
    runs, found = runs / 255 * present, run_logits.sigmoid() * present
    where = F.binary_cross_entropy_with_logits(run_logits, runs, present)
    whether = F.binary_cross_entropy_with_logits(show_logits, shows)
    # A soft intersection over union makes a short run count as much as a long one, as it does in an audit.
    both = (runs * found).sum((1, 2))
    missed = (1 - both / ((runs + found).sum((1, 2)) - both + 1)) * shows
    return where + SHOWS_WEIGHT * whether + OVERLAP_WEIGHT * missed.mean(), found
