"""Training any number of networks at once, for the shipped weights and for each fit."""

import math
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, pairwise

import torch
from torch import Tensor
from torch.func import functional_call, vmap
from torch.nn import functional as F

from attacks.engine.gpu import has_bfloat16
from attacks.engine.optimisers import Muon
from attacks.engine.steps import steps
from attacks.synthnet.evidence import evidence
from attacks.synthnet.network import Network
from attacks.synthnet.windows import Windows
from audit.data.readings import Floats

COLUMNS = ("runs", "shows", "kw", "profiles", "facts", "secret")  # the targets, then the network's inputs
SHOWS_WEIGHT = 0.2
OVERLAP_WEIGHT = 0.7
CLIP_NORM = 0.5
TAUGHT_FIRST_SHARE = 0.25  # of first passes; the others only give a guess, which takes a third of the time


class Trainer:
    """Networks on one device that take their steps together. Each has its own windows, and does not feel the others."""

    def __init__(self, networks: Sequence[Network], batch: int) -> None:
        self.networks, self.batch, self.device = networks, batch, next(networks[0].parameters()).device
        weights = [each for network in networks for each in network.parameters()]
        # Moves as large as Adam's, so that one rate serves both.
        self.optimiser = Muon(weights, gain=lambda side: 0.2 * side**0.5, decay=0.05)

    def steps(self, rounds: Sequence[Iterable[Windows]], rates: Floats, epochs: int = 1) -> Iterator[float]:
        """A step for each rate. Each network goes `epochs` times through each of its rounds of windows.

        A step makes a first pass over new windows and a second pass over those of the step before, whose guesses
        are thus had for nothing.
        """
        batches = self._batches(rounds, epochs)
        first = next(batches)
        self.guess = torch.zeros(first[0].shape, device=self.device)
        pairs = pairwise(chain([first, first], batches))
        both = ([torch.cat(parts, 1) for parts in zip(new, earlier, strict=True)] for earlier, new in pairs)
        return steps(self.optimiser, self._gradients, both, rates)

    def _batches(self, rounds: Sequence[Iterable[Windows]], epochs: int) -> Iterator[list[Tensor]]:
        """The columns, each as network × window × its own axes."""
        shuffler = torch.Generator().manual_seed(0)
        for windows in _made_ahead(rounds):
            held = [torch.stack([torch.from_numpy(own[name]).to(self.device) for own in windows]) for name in COLUMNS]
            order = torch.cat([torch.randperm(held[0].shape[1], generator=shuffler) for _ in range(epochs)])
            yield from ([each[:, rows] for each in held] for rows in order.to(self.device).view(-1, self.batch))

    def _gradients(self, *columns: Tensor) -> list[Tensor]:
        """The columns hold the new windows, then the earlier ones."""
        count, batch = len(self.networks), self.batch
        guessed = batch - math.ceil(TAUGHT_FIRST_SHARE * batch)
        earlier_kw, earlier_profiles = (each[:, batch:].flatten(0, 1) for each in columns[2:4])
        signs = evidence(earlier_kw, earlier_profiles, self.guess.flatten(0, 1)).unflatten(0, (count, batch))
        if guessed:
            with torch.inference_mode(count == 1), torch.no_grad():  # the blocks take inference as a sign of no `vmap`
                inputs = [each[:, :guessed] for each in columns[2:]]
                self.guess[:, :guessed] = self._logits(*inputs)[0].sigmoid() * ~inputs[0].isnan()
        runs, shows, kw, *others = (each[:, guessed:] for each in columns)
        signs = torch.cat([torch.zeros_like(signs[:, guessed:]), signs], 1)
        run_logits, show_logits = self._logits(kw, *others, signs)
        loss, found = _loss(run_logits, show_logits, runs, shows, (~kw.isnan()).float())
        self.guess[:, guessed:] = found[:, : batch - guessed].detach()
        weights = self.optimiser.weights
        grads = dict(zip(weights, torch.autograd.grad(count * loss, weights), strict=True))
        for network in self.networks:
            own = [grads[each] for each in network.parameters()]
            torch._foreach_mul_(own, (CLIP_NORM / torch.nn.utils.get_total_norm(own)).clamp(max=1))
        return list(grads.values())

    def _logits(self, *inputs: Tensor) -> list[Tensor]:
        """Several networks run as one with grouped layers, which keeps a GPU busy."""
        first, *others = self.networks
        with torch.autocast(self.device.type, torch.bfloat16, has_bfloat16(self.device), cache_enabled=False):
            if not others:
                return [each[None].float() for each in first(*(each[0] for each in inputs))[:2]]
            names = first.state_dict()
            stacked = {name: torch.stack([each.get_parameter(name) for each in self.networks]) for name in names}
            logits = vmap(lambda weights, *own: functional_call(first, weights, own)[:2])(stacked, *inputs)
            return [each.float() for each in logits]


def _made_ahead(rounds: Sequence[Iterable[Windows]]) -> Iterator[list[Windows]]:
    """The next round of every network. Threads make the one after it meanwhile, so that a GPU need not wait."""
    sources, end = [iter(each) for each in rounds], Windows()
    with ThreadPoolExecutor(len(sources)) as pool:
        coming = [pool.submit(next, each, end) for each in sources]
        while all(ready := [each.result() for each in coming]):
            coming = [pool.submit(next, each, end) for each in sources]
            yield ready


def _loss(run_logits: Tensor, show_logits: Tensor, runs: Tensor, shows: Tensor, present: Tensor) -> tuple[Tensor, ...]:
    """The mean loss of the windows, and the chances of a run."""
    runs, found = runs / 255 * present, run_logits.sigmoid() * present
    where = F.binary_cross_entropy_with_logits(run_logits, runs, present)
    whether = F.binary_cross_entropy_with_logits(show_logits, shows)
    # A soft intersection over union makes a short run count as much as a long one, as it does in an audit.
    both = (runs * found).sum((-2, -1))
    missed = (1 - both / ((runs + found).sum((-2, -1)) - both + 1)) * shows
    return where + SHOWS_WEIGHT * whether + OVERLAP_WEIGHT * missed.mean(), found
