import time
from dataclasses import replace

import numpy as np
import pytest
import torch

from attacks.engine.threads import fit_side_by_side
from attacks.pumpnet.attack import PumpNet
from attacks.segmentation.locator import best_threshold
from attacks.segmentation.threshold import Threshold
from audit.contracts import Knowledge, NoiseSource
from audit.data.readings import Truth
from audit.errors import AuditError
from audit.plugins.checks import check_attack
from audit.plugins.specs import attacks_from, defenses_from
from audit.simulator.fleets import Simulation

HOMES, TRUTHS = Simulation(40, days=32, slots=48, share=0.8).take_with_truth(np.arange(40))
TRUTH, TRAIN, TEST = TRUTHS["pool"], np.arange(28), np.arange(28, 40)
TINY = "pumpnet:steps=2,width=4,batch=2,plant=4"


def knowledge(defense="none", truth=TRUTH):
    defense, rng = defenses_from([defense])[0], np.random.default_rng(0)
    release = defense.apply(HOMES, NoiseSource(rng))
    return Knowledge(release, TRAIN, HOMES.take(TRAIN), truth.take(TRAIN), defense, "pool", rng)


def iou(spec, defense="none"):
    known = knowledge(defense)
    found = attacks_from([spec])[0].fit(known).locate(known.release.take(TEST), 48)
    return (found & TRUTH.runs[TEST]).sum() / (found | TRUTH.runs[TEST]).sum()


@pytest.mark.parametrize("spec", [TINY, "threshold", "nilm-rectangles:steps=2,plant=4", "single-load:steps=2,plant=4"])
def test_the_contract(spec):
    check_attack(spec, households=8)


@pytest.mark.parametrize(
    ("spec", "defense", "gain"),
    [
        ("pumpnet:steps=120,batch=8,width=12,plant=40", "none", 0.15),
        ("pumpnet:steps=120,batch=8,width=12,plant=40", "coarsen", 0.15),
        ("single-load:steps=150,batch=16,plant=40", "none", 0.1),
    ],
)
def test_a_short_training_beats_the_threshold(spec, defense, gain):
    assert iou(spec, defense) > iou("threshold", defense) + gain


def test_rectangles_beat_the_usual_hours():
    assert iou("nilm-rectangles:steps=200,batch=32,width=64,plant=40") > iou("usual-hours") + 0.1


def test_the_best_threshold():
    scores, on = np.array([1, 2, 2, 3, 4, 5.0]), np.array([1, 0, 0, 1, 0, 1], bool)
    assert best_threshold(scores, on) == 1  # 3 of 6, where 3 gives 2 of 4 and 5 gives 1 of 3
    assert best_threshold(scores, scores >= 3) == 3
    assert best_threshold(scores, scores > 9) > 1e30


def test_runs_are_given_on_any_grid():
    attack = Threshold().restore({"slots": np.array([4]), "cut": np.array([1.0])})
    home = HOMES.take([0]).with_kwh(np.array([[[6, 6, 6, 0]]]))
    assert attack.locate(home, 8)[0, 0].tolist() == [True] * 6 + [False] * 2
    assert attack.locate(home, 1).all()
    assert not attack.locate(home.with_kwh(np.array([[[6, 0, 0, 0]]])), 1).any()


@pytest.mark.parametrize("spec", [TINY, "nilm-rectangles:steps=2,plant=4", "single-load:steps=2,plant=4"])
@pytest.mark.parametrize("slots", [1, 5, 288])
def test_any_interval_and_a_single_day(spec, slots):
    homes = HOMES.between(0, 1).resampled(slots)
    truth = Truth(TRUTH.labels, homes.kwh > np.median(homes.kwh), TRUTH.runs_known)
    known = replace(knowledge(truth=truth), release=homes, homes=homes.take(TRAIN))
    assert np.isfinite(attacks_from([spec])[0].fit(known).scores(homes.filled_kw())).all()


def test_homes_with_unknown_runs_are_not_learnt_from():
    def weights(hidden_runs):
        known = np.arange(40) % 2 == 0
        truth = Truth(TRUTH.labels, np.where(known[:, None, None], TRUTH.runs, hidden_runs), known)
        return attacks_from([TINY])[0].fit(knowledge(truth=truth)).state()

    np.testing.assert_equal(weights(False), weights(True))
    with pytest.raises(AuditError, match="no training home"):
        PumpNet().fit(knowledge(truth=replace(TRUTH, runs_known=np.zeros(40, bool))))


def test_planted_homes_pass_through_the_defense():
    (block,) = PumpNet(plant=10)._planted_homes(knowledge("coarsen:minutes=1440"))
    assert block.runs.any((1, 2)).sum() == 8
    assert (block.kw == block.kw[..., :1]).all()


def test_one_failure_stops_the_fits_beside_it(monkeypatch):
    class Failing:
        def fit(self, known):
            time.sleep(0.05)
            raise KeyboardInterrupt

    class Endless:
        def fit(self, known):
            while True:
                known.progress(0)

    settings = []
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    monkeypatch.setattr(torch, "set_num_threads", settings.append)
    with pytest.raises(KeyboardInterrupt):
        fit_side_by_side([(Failing(), knowledge()), (Endless(), knowledge())])
    assert settings == [1, 1, 2]
