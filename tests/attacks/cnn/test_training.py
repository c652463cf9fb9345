import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from opacus import GradSampleModule
from opacus.accountants import PRVAccountant
from opacus.optimizers import DPOptimizer
from torch.nn import functional as F

from attacks.cnn.heatmaps import Heatmaps, onto_grid
from attacks.cnn.network import Networks
from attacks.cnn.training import ADAM_EPS, BETAS, gradient, plan_training, training_steps
from attacks.engine.privacy import poisson_batches
from defenses.dp_sgd import DpSgd
from tests.attacks.cnn.reference import error, errors, flat, plain_twin, setting, trained_alone_and_together

INTERPRETED = """
from attacks.cnn import stem
from tests.attacks.cnn.reference import errors, setting
stem.KERNELS["cpu"] = stem.KERNELS["cuda"]
found = errors(*setting((95, 103), 2, 3))
assert max(found.values()) < 1e-3, found
"""


@pytest.mark.parametrize(("grid", "models", "places"), [((96, 396), 1, 4), ((93, 93), 3, 6), ((145, 131), 2, 5)])
def test_outputs_gradients_and_running_statistics_match_the_plain_network(grid, models, places):
    found = errors(*setting(grid, models, places))
    assert max(found.values()) < 3e-4, found


def test_stock_pytorch_stands_in_where_the_kernels_cannot_run(monkeypatch):
    monkeypatch.setattr("attacks.cnn.stem.has_kernels", lambda device: False)
    monkeypatch.setattr("attacks.cnn.stem.KERNELS", {})
    found = errors(*setting((95, 103), 2, 3))
    assert max(found.values()) < 3e-4, found


def test_the_triton_kernels_match_in_the_interpreter(pytestconfig):
    pytest.importorskip("triton")
    env = os.environ | {"TRITON_INTERPRET": "1"}
    subprocess.run([sys.executable, "-c", INTERPRETED], env=env, cwd=pytestconfig.rootpath, check=True)


def test_the_paper_s_grid_gives_195_features():
    network = Networks.fresh(np.random.default_rng(0), (96, 396), False, "cpu")
    assert network.evaluate(Heatmaps(torch.rand(2, 96, 396)))[0].shape == (2, 195)


@pytest.mark.parametrize("private", [False, True])
def test_a_score_is_the_mean_over_shifted_views(private):
    network, maps, *_ = setting((93, 98), 1, 1, private=private)
    rolled = [Heatmaps(maps.images.roll((-down, -right), (1, 2))) for down, right in maps.shifts.tolist()]
    want = torch.stack([network.evaluate(each)[1] for each in rolled]).mean(0)
    assert error(network.evaluate(maps)[1], want.double()) < 1e-4


def test_coarse_and_short_data_is_repeated():
    grid = onto_grid(torch.arange(49 * 24.0).view(1, 49, 24))
    assert grid.shape == (1, 96, 98) and grid[0, 4:8, 2:4].unique().tolist() == [25]


def test_a_model_does_not_feel_those_it_trains_with():
    assert torch.equal(*trained_alone_and_together("cpu"))


def test_steps_follow_torch_s_adam():
    network, maps, *_ = setting((93, 96), 1, 4)
    plan = plan_training(network, np.arange(7), np.arange(7) < 2, 4, 3, np.random.default_rng(0), None)
    twin, start, rates = network.single(0), network.weights.clone(), np.array([1e-3, 3e-3, 2e-3])
    adam = torch.optim.Adam([twin.weights], betas=BETAS, eps=ADAM_EPS)
    steps = training_steps(network, maps, [plan], rates)
    for batch, weights, rate in zip(plan.batches, plan.loss_weights, rates, strict=True):
        batch, weights = torch.tensor(batch)[:, None], torch.tensor(weights)[:, None]
        twin.weights.grad = gradient(network.single(0), maps, batch, weights, np.inf)
        next(steps)
        adam.param_groups[0]["lr"] = rate
        adam.step()
    assert error(network.weights - start, (twin.weights - start).double()) < 1e-4
    assert np.allclose(plan.loss_weights * 32, np.where(plan.batches[..., 2], 7 / 2, 7 / 5))


@pytest.mark.filterwarnings("ignore:Full backward hook")
@pytest.mark.parametrize("clip_norm", [0.5, 30])
def test_clipped_gradients_match_opacus(clip_norm):
    networks, maps, batch, _ = setting((96, 131), 2, 6, private=True)
    present = torch.tensor([1.0, 1, 1, 1, 1, 0])[:, None].repeat(1, 2)
    ours = gradient(networks, maps, batch, present, clip_norm)
    for model in range(2):
        plain, images, labels = plain_twin(networks, model, maps, batch[:5])
        hooked = GradSampleModule(plain, loss_reduction="sum")
        rule = {"noise_multiplier": 0, "max_grad_norm": clip_norm, "expected_batch_size": 5, "loss_reduction": "sum"}
        optimizer = DPOptimizer(torch.optim.SGD(hooked.parameters(), 0), **rule)
        F.cross_entropy(hooked(images), labels, reduction="sum").backward()
        optimizer.step()
        assert error(ours[model], flat(each.grad for each in plain.parameters())) < 2e-3


def test_one_more_home_moves_the_sum_by_no_more_than_the_clip():
    networks, maps, batch, _ = setting((93, 93), 1, 33, private=True)
    batch[..., 2] = (torch.arange(33) == 32)[:, None]
    without, with_it = (gradient(networks, maps, batch, torch.arange(33)[:, None] < n, 1.0) for n in (32, 33))
    assert (with_it - without).norm() == pytest.approx(1, abs=1e-3)


def test_batches_are_poisson():
    _, present = poisson_batches(np.random.default_rng(0), 400, 0.05, 2000)
    assert present.sum(1).mean() == pytest.approx(20, rel=0.02) and present.sum(1).var() == pytest.approx(19, rel=0.1)


@pytest.mark.filterwarnings("ignore:Optimal order")
def test_the_noise_is_what_the_prv_accountant_asks_for():
    rule = DpSgd(epsilon=6.71, clip_norm=2)
    accountant = PRVAccountant()
    accountant.history = [(rule.noise_multiplier(0.05, 400), 0.05, 400)]
    assert accountant.history[0][0] == pytest.approx(1, abs=0.02) and accountant.get_epsilon(1e-5) <= 6.71
    network = Networks.fresh(np.random.default_rng(0), (93, 93), True, "cpu")
    plan = plan_training(network, np.arange(640), np.arange(640) < 9, 1, 20, np.random.default_rng(0), rule)
    assert plan.noise.draw(100_000).std() == pytest.approx(2 * accountant.history[0][0], rel=0.01)
    assert set(plan.loss_weights.ravel()) == {0, 1}


def test_a_step_without_homes_still_adds_noise():
    network, maps, *_ = setting((93, 93), 1, 1, private=True)
    plan = plan_training(network, np.arange(7), np.arange(7) < 2, 1, 1, np.random.default_rng(0), DpSgd(epsilon=8))
    plan.loss_weights[:] = 0
    start = network.weights.clone()
    next(training_steps(network, maps, [plan], np.array([0.01])))
    assert (network.weights != start).all()
