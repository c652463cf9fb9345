from dataclasses import replace

import numpy as np
import pytest
import torch
from opacus.optimizers import DPOptimizer

from attacks.pumpnet import private
from attacks.pumpnet.attack import PumpNet
from attacks.pumpnet.unet import UNet
from audit.contracts import Knowledge
from audit.data.readings import Truth
from audit.simulator.fleets import Simulation
from defenses.dp_sgd import DpSgd

HOMES, TRUTHS = Simulation(12, days=20, slots=24, share=1).take_with_truth(np.arange(12))
TRUTH = TRUTHS["pool"]


class FixedNoise(DpSgd):
    def noise_multiplier(self, sample_rate, steps):
        self.asked = sample_rate, steps
        return 1.0


def knowledge(homes=HOMES, truth=TRUTH, clip=1.0):
    rule = FixedNoise(epsilon=1, clip=clip)
    return Knowledge(homes, np.arange(12), homes, truth, rule, "pool", np.random.default_rng(0))


def test_the_clipped_sum_is_that_of_opacus_on_single_homes():
    network = UNet([2, 3, 4, 4, 4], "residual-dense", "group", 1, True)
    network.initialise(np.random.default_rng(0))
    kw, answers, weights = torch.from_numpy(HOMES.kwh), torch.from_numpy(TRUTH.runs), list(network.parameters())
    losses = (private.weighted_loss(network(home[None])[0], on) for home, on in zip(kw, answers, strict=True))
    singles = [torch.autograd.grad(loss, weights) for loss in losses]
    clip = np.median([torch.cat([part.flatten() for part in single]).norm() for single in singles])
    ours = private.clipped_gradient(network, kw, answers, clip)
    for weight, grads in zip(weights, zip(*singles, strict=True), strict=True):
        weight.grad_sample = torch.stack(grads)
    DPOptimizer(
        torch.optim.SGD(weights), noise_multiplier=0, max_grad_norm=clip, expected_batch_size=1
    ).clip_and_accumulate()
    torch.testing.assert_close(ours, torch.cat([each.summed_grad.flatten() for each in weights]), rtol=1e-3, atol=1e-4)


def test_the_saved_model_knows_the_homes_only_through_the_clipped_sums(monkeypatch):
    monkeypatch.setattr(private, "clipped_gradient", lambda *given: 0)
    other = knowledge(HOMES.with_kwh(9 * HOMES.kwh[::-1]), replace(TRUTH, runs=~TRUTH.runs))
    np.testing.assert_equal(*(PumpNet(steps=3).fit(each).state() for each in (knowledge(), other)))


def test_every_step_is_counted_and_noisy_even_with_an_empty_batch(monkeypatch):
    seen, known = [], knowledge(clip=2.0)
    monkeypatch.setattr(private, "BATCH", 1e-9)
    monkeypatch.setattr(
        private.Adam, "step", lambda self, grads, rate: seen.append(torch.cat([*map(torch.ravel, grads)]))
    )
    PumpNet(private_steps=4).fit(known)
    assert known.defense.asked == (1e-9 / 12, 4)
    assert [each.std().item() for each in seen] == pytest.approx([2.0] * 4, rel=0.05)


def test_a_private_model_is_restored_and_surer_of_what_it_finds():
    attack = PumpNet(steps=3).fit(knowledge())
    found, copy = attack.locate(HOMES, 24), PumpNet().restore(attack.state())
    assert (copy.locate(HOMES, 24) == found).all()
    own, opposite = (copy.confidence(HOMES, Truth(TRUTH.labels, runs, TRUTH.runs_known)) for runs in (found, ~found))
    assert (own > opposite).all()
