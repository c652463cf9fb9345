"""What the network finds in whole released rows, window by window."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from attacks.engine.threads import on_a_core_each
from attacks.synthnet.evidence import evidence
from attacks.synthnet.examples import asking_for
from attacks.synthnet.network import Network
from attacks.synthnet.windows import DAYS, SLOTS, Grid, Windows
from audit.data.readings import Floats, Ints

INPUTS = ("kw", "profiles", "facts", "secret")
STATISTICS = 5
HOPELESS_LOGIT = -2  # a window in which the first pass sees less gets no second


@dataclass(frozen=True, eq=False)
class Findings:
    """The network's outputs, gathered over each row's windows."""

    chances: Floats  # of a run, as row × day × quarter hour
    statistics: Floats  # row × STATISTICS: how strongly the secret shows, at its clearest and overall
    traits: Floats  # row × trait: what else the network notices


def examine(network: Network, grid: Grid, secret: str) -> Findings:
    """Applies the network to the fewest windows that cover each row."""
    starts = grid.covering_starts()
    windows = grid.windows(starts) | {"secret": asking_for(secret, starts.size)}
    present = ~np.isnan(windows["kw"])
    weights = present.mean((1, 2)).reshape(starts.shape)
    runs, shows, traits = two_passes(network, windows, np.flatnonzero(weights))
    runs *= present

    chances, overlap = np.zeros(grid.kw.shape, np.float32), np.zeros((grid.kw.shape[1], 1), np.float32)
    for start, window in zip(starts[0], runs.reshape(*starts.shape, DAYS, SLOTS).swapaxes(0, 1), strict=True):
        chances[:, start : start + DAYS] += window
        overlap[start : start + DAYS] += 1

    shows, sure = shows.reshape(starts.shape), np.einsum("wds,wds->w", runs, runs).reshape(starts.shape)
    level_kw = windows["profiles"][:: starts.shape[1], 2].mean(1)
    cells = (weights.sum(1) * DAYS * SLOTS).clip(1)
    weights = weights / weights.sum(1, keepdims=True).clip(1e-9)
    statistics = [
        np.arcsinh((shows * weights).sum(1) / 3),
        np.arcsinh(np.where(weights > 0, shows, -20).max(1) / 3),
        np.log(sure.sum(1) / cells + 1e-6),
        np.log(sure.max(1) / (DAYS * SLOTS) + 1e-6),
        np.arcsinh(level_kw / 0.5),
    ]
    traits = np.einsum("rw,rwt->rt", weights, traits.reshape(*starts.shape, -1))
    return Findings(chances / overlap, np.stack(statistics, 1), np.sqrt(traits))


def two_passes(network: Network, windows: Windows, chosen: Ints) -> tuple[Floats, Floats, Floats]:
    """The network's outputs for the chosen windows after two passes, and zeros for the others."""
    device, count = next(network.parameters()).device, len(windows["kw"])
    runs, shows, traits = (np.zeros((count, *shape), np.float32) for shape in ((DAYS, SLOTS), (), (network.traits,)))

    @torch.inference_mode()
    def one_pass(again: bool, rows: Ints) -> None:
        inputs = {name: torch.from_numpy(windows[name][rows]).to(device) for name in INPUTS}
        if again:
            guess = torch.from_numpy(runs[rows]).to(device)
            inputs["signs"] = evidence(inputs["kw"], inputs["profiles"], guess, network.hour_steps)
        logits, *others = network(**inputs)
        runs[rows], shows[rows], traits[rows] = (each.cpu().numpy() for each in (logits.sigmoid(), *others))

    size = 512 if device.type == "cuda" else 16  # on a CPU, what stays in the cache
    for again in (False, True):
        batches = [chosen[start : start + size] for start in range(0, len(chosen), size)]
        if device.type == "cpu":
            on_a_core_each(partial(one_pass, again), batches)
        else:
            for rows in batches:
                one_pass(again, rows)
        chosen = chosen[shows[chosen] > HOPELESS_LOGIT]
    return runs, shows, traits
