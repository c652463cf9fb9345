"""Holds the engine to the plain network. The CPU, the Triton interpreter and the GPU tests share this."""

import numpy as np
import torch
from torch.nn import functional as F

from attacks.cnn.heatmaps import Heatmaps
from attacks.cnn.network import NORMS, Networks
from attacks.cnn.training import gradient, plan_training, training_steps
from benchmarks.plain.pool_cnn import pool_cnn


def error(got, want):
    return float((got.detach().cpu().double() - want.detach()).norm() / want.detach().norm())


def flat(tensors):
    return torch.cat([each.flatten() for each in tensors])


def setting(grid, models, places, device="cpu", private=False, dtype=torch.float32):
    """Networks with scales of either sign, heatmaps, and a batch of shifted views with dropout masks."""
    rng = np.random.default_rng(0)
    networks = Networks.joined([Networks.fresh(rng, grid, private, device) for _ in range(models)])
    for name in NORMS:
        layer = networks.layers(networks.weights)[name]
        layer.copy_(torch.tensor(rng.normal(0.3, 0.8, layer.shape)))
    images = torch.tensor(rng.gamma(1, 1, (7, *grid)) * rng.uniform(0.3, 2, (7, 1, 1)))
    batch = np.stack([rng.integers(top, size=(places, models)) for top in (7, 4, 2, 2**32)], -1)
    weights = torch.tensor(rng.uniform(0.5, 2, (places, models)), dtype=torch.float32, device=device)
    return networks, Heatmaps(images.to(device, dtype), views=4), torch.tensor(batch, device=device), weights


def plain_twin(networks, model, maps, batch):
    """One model as the plain network in float64, with the batch's dropout mask, inputs and labels."""
    plain = pool_cnn(networks.grid, networks.private).double()
    torch.nn.utils.vector_to_parameters(networks.weights[model].cpu().double(), plain.parameters())
    rows, views, labels, bits = batch[:, model].cpu().T
    kept = (bits[:, None] >> torch.arange(32) & 1) * 2
    plain[-2].forward = lambda x: x * kept if plain.training else x
    shifts = maps.shifts.cpu()[views].tolist()
    images = [maps.images[row].roll((-down, -right), (0, 1)) for row, (down, right) in zip(rows, shifts, strict=True)]
    return plain, torch.stack(images).cpu().double()[:, None], labels


def errors(networks, maps, batch, loss_weights):
    """The worst relative error, over the models, of each thing that the engine computes."""
    grads, found = gradient(networks, maps, batch, loss_weights, np.inf), []
    for model in range(len(grads)):
        plain, images, labels = plain_twin(networks, model, maps, batch)
        (F.cross_entropy(plain(images), labels, reduction="none") * loss_weights[:, model].cpu()).sum().backward()
        norms = [layer for layer in plain if hasattr(layer, "running_mean")]
        ours = [networks.running[name][:, model, : norm.num_features] for name, norm in zip(NORMS, norms, strict=True)]
        odds = plain.eval()(maps.images.cpu().double()[:, None]).diff()[:, 0]
        found.append(
            {
                "gradient": error(grads[model], flat(each.grad for each in plain.parameters())),
                "first filters": error(grads[model, :375], plain[0].weight.grad.flatten()),
                "running": error(flat(ours), flat(torch.stack([n.running_mean, n.running_var]) for n in norms)),
                "output": error(networks.single(model).evaluate(Heatmaps(maps.images))[1], odds),
            }
        )
    return {name: max(each[name] for each in found) for name in found[0]}


def trained_alone_and_together(device):
    """The first model's weights after training beside two different sets of partners."""
    images = torch.tensor(np.random.default_rng(0).gamma(1, 1, (12, 93, 96)), dtype=torch.float32, device=device)
    maps, results = Heatmaps(images, views=2), []
    for partner_seed in (1, 2):
        plans = []
        for seed in (0, partner_seed, partner_seed + 10):
            rng = np.random.default_rng(seed)
            network = Networks.fresh(rng, (93, 96), False, device)
            plans.append(plan_training(network, rng.permutation(12)[:8], np.arange(8) % 2 == 0, 2, 5, rng, None))
        networks = Networks.joined([plan.network for plan in plans])
        with torch.backends.cudnn.flags(enabled=True, deterministic=True):
            list(training_steps(networks, maps, plans, np.full(5, 0.01)))
        assert not torch.equal(networks.weights[:1], plans[0].network.weights)
        results.append(flat(map(torch.tensor, networks.single(0).state().values())))
    return results
