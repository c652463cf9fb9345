import numpy as np
import pytest
import torch

from attacks.pumpnet.layers import Layers
from attacks.pumpnet.unet import fastest_layers
from audit.contracts import Knowledge
from audit.plugins.specs import attacks_from, defenses_from
from audit.simulator.fleets import Simulation
from defenses.dp_sgd import DpSgd

pytestmark = pytest.mark.gpu

SHAPES = [(3, 45, 23, 32), (2, 9, 6, 128), (5, 1, 3, 12)]


def values(*shape):
    """Random, and exact in bfloat16, so that both sides start from the same numbers."""
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape))).bfloat16()


def assert_matches_stock(layer, maps, weights=()):
    """The output and every gradient, beside stock PyTorch in float64 on the CPU."""
    results = []
    for layers, device, maps_type, weights_type in (
        (fastest_layers("cuda"), "cuda", torch.bfloat16, torch.float32),
        (Layers(), "cpu", torch.float64, torch.float64),
    ):
        given = [each.to(device, maps_type) for each in maps] + [each.to(device, weights_type) for each in weights]
        out = layer(layers, *(each.requires_grad_() for each in given))
        results.append([out, *torch.autograd.grad(out, given, values(1, *out.shape)[0].to(out))])
    for fast, stock in zip(*results, strict=True):
        assert (fast.cpu().double() - stock).norm() <= 0.005 * stock.norm()


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("taps", "direction", "inputs"), [(4, 1, 1), (4, -1, 2), (1, 1, 2)])
def test_convolve(shape, taps, direction, inputs):
    maps = [values(*shape), values(*shape[:3], 3 * shape[3])][:inputs]
    weight = values(shape[3], taps, sum(each.shape[3] for each in maps))
    assert_matches_stock(lambda layers, *given: layers.convolve(given[:-1], given[-1], direction), maps, [weight])


@pytest.mark.parametrize("shape", SHAPES)
def test_activate(shape):
    def activate(layers, maps, add, scale, shift):
        return layers.activate(maps, scale, shift, [torch.zeros_like(scale), torch.ones_like(scale)], True, add)

    assert_matches_stock(activate, values(2, *shape) + 1, values(2, shape[3]))


@pytest.mark.parametrize("shape", SHAPES)
def test_pool_and_unfold(shape):
    assert_matches_stock(lambda layers, maps: layers.pool(maps), [values(*shape).round()])  # with ties
    assert_matches_stock(lambda layers, maps: layers.unfold(maps, 2 * shape[1] - 1, 2 * shape[2]), [values(*shape)])


@pytest.fixture(scope="module")
def homes():
    readings, truths = Simulation(80, days=64, slots=48, share=1).take_with_truth(np.arange(80))
    return readings, truths["pool"]


def fitted(spec, homes, device, defense="none"):
    (readings, truth), rows, defense = homes, np.arange(60), defenses_from([defense])[0]
    rng = np.random.default_rng(0)
    knowledge = Knowledge(readings, rows, readings.take(rows), truth.take(rows), defense, "pool", rng, device=device)
    return attacks_from([spec])[0].fit(knowledge)


@pytest.mark.parametrize(
    ("spec", "least_iou"),
    [
        ("pumpnet:steps=300", 0.65),
        ("pumpnet:steps=300,block=dense", 0.65),
        ("single-load:steps=300", 0.4),
        ("nilm-rectangles:steps=300", 0.35),
    ],
)
def test_learns_repeatably_and_predicts_on_the_cpu(homes, spec, least_iou):
    attack, unseen, true = fitted(spec, homes, "cuda"), homes[0].take(np.arange(60, 80)), homes[1].runs[60:]
    found = attack.locate(unseen, 48)
    assert (found & true).sum() / (found | true).sum() > least_iou
    assert (fitted(spec, homes, "cuda").locate(unseen, 48) == found).all()
    assert (attack.clone().restore(attack.state(), "cpu").locate(unseen, 48) == found).mean() > 0.995


def test_a_cpu_model_predicts_on_the_gpu(homes):
    attack = fitted("pumpnet:steps=40", homes, "cpu")
    found = attack.locate(homes[0], 48)
    assert 0.02 < found.mean() < 0.6
    assert (attack.clone().restore(attack.state(), "cuda").locate(homes[0], 48) == found).mean() > 0.99


def test_private_training_agrees_with_the_cpu(homes, monkeypatch):
    monkeypatch.setattr(DpSgd, "noise_multiplier", lambda *given: 1.0)  # the accountant needs Opacus
    attacks = (fitted("pumpnet:steps=3", homes, device, "dp-sgd:epsilon=8") for device in ("cuda", "cpu"))
    on_gpu, on_cpu = (attack.scores(homes[0].filled_kw()) for attack in attacks)
    assert np.linalg.norm(on_gpu - on_cpu) < 0.1 * np.linalg.norm(on_cpu)
