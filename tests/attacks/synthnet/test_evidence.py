import numpy as np
import pytest
import torch

from attacks.synthnet import pretrain
from attacks.synthnet.evidence import SIGNS, evidence, signs_of
from attacks.synthnet.network import Network
from attacks.synthnet.training import Trainer
from attacks.synthnet.windows import DAYS, PROFILES, SLOTS

SKIPPED_DAY = 5
FINE = torch.tensor(False)  # not hourly


def heated_home(power_kw):
    """A compressor that cycles at random beside an appliance that runs from 8 to 14, but for one day."""
    rng, on = np.random.default_rng(0), torch.zeros(1, DAYS, SLOTS)
    on[:, :, 32:56], on[:, SKIPPED_DAY] = 1, 0
    compressor = np.repeat(rng.random(DAYS * SLOTS // 3) < 0.5, 3)
    home_kw = torch.tensor(0.2 + 3 * compressor + rng.gamma(1, 0.05, DAYS * SLOTS)).float()
    return home_kw + power_kw * on.flatten(1), on


def rough_guess():
    """An hour late, unsure, and blind to the skipped day."""
    guess = torch.full((1, DAYS, SLOTS), 0.01)
    guess[:, :, 36:58] = 0.4
    return guess.flatten(1)


@pytest.mark.parametrize("power_kw", [0.3, 1.1, 2.4, 3.7])
def test_a_rough_guess_gives_the_power_and_is_put_right(power_kw):
    kw, on = heated_home(power_kw)
    signs = signs_of(kw, rough_guess(), torch.ones_like(kw), FINE)
    assert (2 * signs["log_power"]).exp().item() == pytest.approx(power_kw, abs=0.05)
    assert ((signs["level"] > 0) == on.flatten(1).bool()).float().mean() > 0.95
    by_day = signs["day_levels"].view(DAYS, SLOTS)[:, 40]
    assert (by_day < 0).nonzero().flatten().tolist() == [SKIPPED_DAY]


def test_hourly_readings_give_the_power_of_runs_that_start_within_the_hour():
    on = heated_home(0)[1].roll(2, 2)
    hours = torch.arange(DAYS * 24.0).view(1, DAYS, 24)
    kw = (3 + 2 * (hours / 40).sin() + 1.2 * on.unflatten(2, (24, 4)).mean(3)).repeat_interleave(4, 2)
    with_steps, without = (evidence(kw, torch.zeros(1, PROFILES, SLOTS), on, each) for each in (True, False))
    found_kw, misled_kw = ((2 * each[0, -2, 0, 0]).exp().item() for each in (with_steps, without))
    assert found_kw == pytest.approx(1.2, abs=0.1) != misled_kw


def test_the_bins_widen_for_a_charger():
    kw, on = heated_home(11)
    signs = signs_of(kw, on.flatten(1), torch.ones_like(kw), FINE)
    assert (2 * signs["log_power"]).exp().item() == pytest.approx(11, abs=0.2)


def test_a_guess_in_a_home_without_the_appliance_fits_no_power():
    kw, on = map(torch.cat, zip(heated_home(0), heated_home(1), strict=True))
    without, owner = signs_of(kw, on.flatten(1), torch.ones_like(kw), FINE)["fit"]
    assert without < 0 < owner


@pytest.mark.parametrize("guess", [0.0, 1.0])
def test_signs_are_finite_and_zero_in_gaps(guess):
    kw = torch.randn(4, DAYS, SLOTS, generator=torch.Generator().manual_seed(0))
    kw[0], kw[1], kw[2], kw[3, 3:9] = torch.nan, 0, 100 * kw[2].sign(), torch.nan
    signs = evidence(kw, torch.zeros(4, PROFILES, SLOTS), torch.full_like(kw, guess))
    assert signs.shape == (4, SIGNS, DAYS, SLOTS)
    assert signs.abs().max() < 10
    assert not signs.transpose(0, 1)[:, kw.isnan()].any()


def test_a_training_step_never_waits_for_the_device(monkeypatch):
    """A CUDA graph demands it. Tensors on the `meta` device have no values to wait for, nor do they mix with others."""
    monkeypatch.setattr("attacks.synthnet.training.torch.autocast", lambda *_, **__: torch.enable_grad())
    monkeypatch.setattr("attacks.engine.optimisers.Adam.step", lambda *_: None)  # its kernel is for real devices
    windows = pretrain.fleet_windows(np.random.default_rng(0))
    trainer = Trainer([Network().to("meta") for _ in range(2)], batch=4)
    assert list(trainer.steps([[windows], [windows]], np.full(2, 0.001))) == [0.5, 1]
