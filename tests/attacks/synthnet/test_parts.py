from datetime import date

import numpy as np
import pytest
import torch
from safetensors import safe_open
from torch.nn.utils import parameters_to_vector

from attacks.synthnet import pretrain
from attacks.synthnet.appliances import APPLIANCES
from attacks.synthnet.clutter import cluttered, electric_heating
from attacks.synthnet.logistic import correction, fit_correction
from attacks.synthnet.network import WEIGHTS, Block, Network
from attacks.synthnet.planting import Backgrounds, Recipe
from attacks.synthnet.windows import Grid
from audit.contracts import Knowledge
from audit.data.readings import Readings, Truth, numbered
from audit.simulator.calendar import Calendar
from audit.simulator.secrets import SECRETS
from defenses.none import NoDefense

DAY = date(2023, 1, 1)


@pytest.mark.parametrize("secret", SECRETS)
@pytest.mark.parametrize(("days", "slots"), [(1, 1), (2, 288), (40, 24), (400, 2)])
def test_appliances_and_clutter_fit_any_grid_and_keep_gaps(secret, days, slots):
    rng, calendar = np.random.default_rng(0), Calendar(DAY, days, slots, 0)
    kw = rng.gamma(2, 0.3, (days, slots)).astype(np.float32)
    kw[1:2] = np.nan
    for _ in range(30):
        busy_kw = cluttered(rng, calendar, kw + electric_heating(rng, calendar), secret)
        planted, on = APPLIANCES[secret](rng, calendar, busy_kw)
        assert on.shape == kw.shape
        assert on.dtype == bool
        assert (np.isfinite(planted) == np.isfinite(kw)).all()


@pytest.mark.parametrize("secret", ["pool", "ev", "heat-pump", "solar"])
def test_appliances_vary_more_widely_than_the_simulators(secret):
    rng, calendar, kw = np.random.default_rng(0), Calendar(DAY, 60, 48, 0), np.full((60, 48), 20, np.float32)

    def power_range(plant):
        homes = (plant() for _ in range(300))
        return np.percentile([np.abs(after - kw)[on].mean() for after, on in homes if on.any()], [1, 99])

    low, high = power_range(lambda: APPLIANCES[secret](rng, calendar, kw))
    usual_low, usual_high = power_range(lambda: SECRETS[secret](rng, calendar, kw, True))
    assert low < usual_low < usual_high < high


def test_profiles_reach_over_the_whole_period_and_leave_out_gaps():
    rng = np.random.default_rng(0)
    kwh = rng.random((2, 201, 96), np.float32)
    kwh[:, 50:70] = np.nan
    windows = Grid.of(Readings(kwh, numbered(2), DAY)).windows(np.array([[0], [100]]))
    np.testing.assert_allclose(windows["kw"][1], 4 * kwh[1, 100:132])
    np.testing.assert_allclose(windows["profiles"][:, 2], 4 * np.nanmean(kwh, 1), rtol=1e-5)
    np.testing.assert_allclose(windows["profiles"][:, 7], 4 * np.nanmedian(kwh, 1), rtol=1e-5)


def test_a_correction_is_as_large_as_the_labels_bear_out():
    rng = np.random.default_rng(0)
    features, unseen = rng.normal(size=(2, 600, 30))

    def learnt(answers):
        return correction(fit_correction(features, answers, np.zeros(600)), unseen)

    assert learnt(rng.random(600) < 0.2).std() < 0.15
    corrected = learnt(features[:, 0] + rng.normal(size=600) > 0)
    assert np.corrcoef(corrected, unseen[:, 0])[0, 1] > 0.9


@pytest.mark.parametrize("further", [False, True])
def test_the_command_makes_weights_like_the_shipped_ones(further, tmp_path, monkeypatch):
    monkeypatch.setattr(pretrain, "rounds", lambda workers: [pretrain.fleet_windows(np.random.default_rng(0))])
    options = ["--steps", "2", "--batch", "8", "--rate", "0.0001", "--out", str(tmp_path / "weights")]
    monkeypatch.setattr("sys.argv", ["pretrain", *options, *(["--start", str(WEIGHTS)] if further else [])])
    pretrain.main()
    assert (tmp_path / "weights").stat().st_size < 600_000
    assert "pretrain --steps 2 --batch 8" in command_of(tmp_path / "weights")
    made, shipped = (
        parameters_to_vector(Network.pretrained(each).parameters()) for each in (tmp_path / "weights", WEIGHTS)
    )
    assert made.isfinite().all()
    assert (0 < (made - shipped).abs().max() < 0.01) == further


def command_of(weights):
    with safe_open(weights, "pt") as file:
        return file.metadata()["command"]


def test_weights_bring_their_own_widths(tmp_path):
    Network(8, 16, 32).save(tmp_path / "weights", "")
    assert Network.pretrained(tmp_path / "weights").traits == 56


def test_the_documented_command_made_the_shipped_weights():
    assert f" {command_of(WEIGHTS)}\n" in (WEIGHTS.parents[2] / "docs/attacks.md").read_text("utf-8")


@pytest.mark.parametrize("secret", ["pool", "ev", "heat-pump", "solar"])
def test_a_batch_of_planted_homes_draws_power_when_its_runs_say(secret):
    rng, steady = np.random.default_rng(0), Readings(np.full((3, 20, 24), 0.5), numbered(3), DAY)
    known = Knowledge(steady, np.arange(3), steady, Truth(np.zeros(3)), NoDefense(), secret, rng)
    backgrounds = Backgrounds(known, np.arange(3), rng)
    backgrounds.recipe = Recipe(planted=1, mixed=0, cluttered=0)
    homes, runs = backgrounds.draw(rng, 90, planted=0.7, uses=4)
    owners = runs.any((1, 2))
    assert 0.5 < owners.mean() < 0.9
    for kwh, on in zip(homes.kwh[owners], runs[owners], strict=True):
        assert on.all() or (kwh[on].mean() > kwh[~on].mean()) == (secret != "solar")
    assert secret == "solar" or homes.kwh.min() > 0


@pytest.mark.parametrize(("shape", "steps"), [((2, 16, 48, 24), (2, 1)), ((3, 4, 24, 48), (3, 2))])
def test_the_fused_block_matches_pytorch_s_layers(shape, steps, monkeypatch):
    torch.manual_seed(0)
    block, cells, grads = Block(shape[3], *steps), torch.randn(shape, requires_grad=True), torch.randn(shape)

    def outputs(threads):
        monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
        return [out := block(cells), *torch.autograd.grad(out, [cells, *block.parameters()], grads)]

    fused, stock = outputs(1), outputs(2)
    assert "FusedBlock" in repr(fused[0].grad_fn.next_functions) != repr(stock[0].grad_fn.next_functions)
    for ours, theirs in zip(fused, stock, strict=True):
        assert (ours - theirs).norm() < 1e-4 * theirs.norm()
