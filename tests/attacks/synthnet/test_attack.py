from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from torch.nn.utils import parameters_to_vector

from attacks.synthnet import SynthNet, adaptation
from attacks.synthnet.attack import _divided, _fit_together
from attacks.synthnet.clutter import electric_heating
from attacks.synthnet.findings import examine
from attacks.synthnet.network import Network
from attacks.synthnet.planting import Backgrounds
from attacks.synthnet.runs import likeliest_runs
from attacks.synthnet.windows import Grid
from audit.contracts import Knowledge, NoiseSource
from audit.data.readings import Truth
from audit.plugins.specs import defenses_from
from audit.simulator.calendar import Calendar
from audit.simulator.fleets import Planted, Simulation
from audit.simulator.secrets import SECRETS


@cache
def homes(secret="pool", count=80, days=28, slots=48, seed=0):
    fleet = Planted(Simulation(count, days=days, slots=slots, secrets=[secret], share=0, seed=seed), secret, seed=seed)
    readings, truths = fleet.take_with_truth(np.arange(count))
    return readings, truths[secret]


def knowing(readings, truth, defense="none", secret="pool", size=None):
    defense, rng, rows = defenses_from([defense], "standard")[0], np.random.default_rng(0), np.arange(len(readings))
    groups = None if size is None else rows // size
    release = defense.apply(readings, NoiseSource(rng), groups)
    sizes = None if size is None else np.bincount(groups)
    return Knowledge(release, rows if size is None else groups, readings, truth, defense, secret, rng, sizes)


def fitted(knowledge, steps=2):
    return SynthNet(steps=steps, rate=0.0005).fit(knowledge)


def unlabelled(readings):
    return Truth(np.full(len(readings), np.nan, np.float32))


def iou(found, truth):
    owners = truth.runs.any((1, 2))
    return ((found & truth.runs)[owners].sum((1, 2)) / (found | truth.runs)[owners].sum((1, 2))).mean()


@pytest.fixture(scope="module")
def attack():
    return fitted(knowing(*homes()))


@pytest.mark.parametrize("secret", SECRETS)
def test_finds_each_secret_without_any_truth(secret):
    background = Simulation(20, days=28, slots=48, secrets=[secret], share=0, seed=1).take(np.arange(20))
    attack, (readings, truth) = fitted(knowing(background, unlabelled(background), secret=secret)), homes(secret)
    assert roc_auc_score(truth.labels, attack.detect(readings)) > 0.9
    assert iou(attack.locate(readings, 48), truth) > 0.65


def test_evidence_accumulates_over_the_period():
    knowledge = knowing(*homes(count=30, days=190), "noise:kw=4")
    attack, (readings, truth) = fitted(knowledge), homes(count=120, days=190, seed=1)
    release = knowledge.defend(readings)
    whole, week = (roc_auc_score(truth.labels, attack.detect(each)) for each in (release, release.between(50, 57)))
    assert whole > 0.78
    assert whole > week + 0.08


def test_pure_noise_gives_even_odds_and_still_some_hours():
    knowledge = knowing(*homes(), "noise:kw=1e9")
    attack, (readings, truth) = fitted(knowledge, steps=16), homes(seed=1)
    release = knowledge.defend(readings)
    assert np.abs(attack.detect(release) - 0.5).max() < 0.2
    assert iou(attack.locate(release, 48), truth) > 0.9 * iou(np.ones_like(truth.runs), truth)


def test_a_sum_is_scored_by_its_share_of_owners():
    knowledge = knowing(*homes(), "aggregate:size=5", size=5)
    (readings, truth), groups = homes(count=200, seed=1), np.arange(200) // 5
    scores = fitted(knowledge, steps=8).detect(knowledge.defend(readings, groups))
    assert np.corrcoef(scores, np.bincount(groups, truth.labels))[0, 1] > 0.4


@pytest.mark.parametrize(
    ("defense", "size", "days", "slots"),
    [
        ("none", None, 1, 288),
        ("none", None, 40, 1),
        ("coarsen:minutes=1440", None, 33, 48),
        ("battery", None, 3, 144),
        ("dp:epsilon=1e-6", None, 3, 24),
        ("aggregate:size=2+dp:epsilon=1", 2, 3, 48),
        ("aggregate:size=200", 200, 2, 24),
    ],
)
def test_any_grid_and_defense_with_gaps_and_spikes(defense, size, days, slots, monkeypatch):
    monkeypatch.setattr("attacks.synthnet.attack.CALIBRATION_CELLS", 1)
    readings, truth = homes(count=2 * (size or 0) + 8, days=days, slots=slots)
    kwh = readings.kwh.copy()
    kwh[0], kwh[1], kwh[2, :, ::2], kwh[3, 0, 0], kwh[4, -1, -1] = np.nan, 0, np.nan, 1e30, -1e30
    knowledge = knowing(readings.with_kwh(kwh), truth, defense, size=size)
    attack = fitted(knowledge, steps=1)
    assert np.isfinite(attack.detect(knowledge.release)).all()
    assert attack.locate(knowledge.release, slots).shape == (len(knowledge.release), days, slots)


def test_a_users_own_column_is_learnt_from_labels_alone():
    (readings, truth), (unseen, answers) = homes("solar"), homes("solar", seed=1)
    attack = fitted(knowing(readings, Truth(truth.labels), secret="rooftop"))
    assert roc_auc_score(answers.labels, attack.detect(unseen)) > 0.9
    assert not attack.locate(unseen, 48).any()


def test_a_users_own_appliance_is_learnt_from_its_runs():
    unseen, answers = homes("ev", seed=1)
    attack = SynthNet(steps=40).fit(knowing(*homes("ev"), secret="kiln"))
    assert iou(attack.locate(unseen, 48), answers) > 0.5


@pytest.mark.parametrize("first_owner", [0, 8, 16])
def test_two_dozen_meaningless_labels_do_no_harm(first_owner):
    (readings, truth), (unseen, answers) = homes(), homes(seed=1)
    background = readings.take(np.flatnonzero(truth.labels == 0))
    few = unlabelled(background)
    without = roc_auc_score(answers.labels, fitted(knowing(background, few)).detect(unseen))
    few.labels[:24] = np.roll(np.arange(24) < 10, first_owner)
    assert roc_auc_score(answers.labels, fitted(knowing(background, few)).detect(unseen)) > without - 0.02


def test_no_home_both_trains_the_network_and_corrects_it():
    readings, truth = homes()
    labels = np.where(np.arange(80) < 30, truth.labels, np.nan)
    backgrounds, labelled = _divided(knowing(readings, Truth(labels)), np.random.default_rng(0))
    assert sorted(labelled) == list(range(30))
    assert sorted(backgrounds) == list(range(30, 80))


def test_with_few_owners_every_other_home_trains_the_network():
    labels = np.where(np.arange(80) < 30, np.arange(80) < 3, np.nan)
    backgrounds, labelled = _divided(knowing(homes()[0], Truth(labels)), np.random.default_rng(0))
    assert sorted(backgrounds) == list(range(3, 80))
    assert not labelled.size


def test_fewer_homes_get_more_augmentation_and_fewer_planted():
    knowledge = knowing(*homes(count=200))
    few, some, many = (Backgrounds(knowledge, np.arange(count), knowledge.rng).recipe for count in (20, 100, 200))
    assert few.cluttered > some.cluttered > many.cluttered
    assert few.mixed > some.mixed > many.mixed
    assert few.planted < some.planted < many.planted < 1


def test_the_shipped_weights_gain_from_a_second_pass(monkeypatch):
    readings, truth = homes(slots=96)
    calendar, rng = Calendar(readings.first_day, readings.days, readings.slots, 0), np.random.default_rng(0)
    heated = readings.with_kwh(readings.kwh + np.stack([electric_heating(rng, calendar) / 4 for _ in readings.ids]))

    def found():
        return iou(likeliest_runs(examine(Network.pretrained(), Grid.of(heated), "pool").chances[:, :28]), truth)

    twice = found()
    monkeypatch.setattr("attacks.synthnet.findings.HOPELESS_LOGIT", np.inf)
    assert twice > found() + 0.03


def test_only_the_training_homes_are_learnt_from(attack):
    knowledge = knowing(*homes())
    other = fitted(replace(knowledge, release=homes(seed=1)[0]))
    np.testing.assert_equal(other.state(), attack.state())


def test_a_homes_answers_survive_saving_and_depend_on_no_other_home(attack):
    readings, rows = homes(seed=1)[0], np.array([7, 3])
    scores, restored = attack.detect(readings), SynthNet().restore(attack.state())
    np.testing.assert_allclose(restored.detect(readings.take(rows)), scores[rows], atol=1e-4)
    assert (restored.locate(readings.take(rows), 96) != attack.locate(readings, 96)[rows]).mean() < 1e-3


def test_findings_kept_from_before_are_not_given_for_changed_readings(attack):
    readings = homes(seed=1)[0].take(np.arange(6))
    scores = attack.detect(readings)
    attack.locate(readings, 48)
    np.testing.assert_array_equal(attack.detect(readings), scores)
    readings.kwh[:] = readings.kwh[::-1].copy()
    np.testing.assert_allclose(attack.detect(readings), scores[::-1], atol=1e-4)


def test_a_release_s_fit_shares_the_first_stage_but_does_not_depend_on_it(monkeypatch):
    def state(defense, fold_seed=0):
        return fitted(replace(knowing(*homes(count=20), defense), fold_seed=fold_seed), steps=4).state()

    monkeypatch.setattr(adaptation, "_FIRST_STAGES", kept := {})
    alone = state("coarsen")
    kept.clear()
    control = state("none")
    state("noise")
    np.testing.assert_equal(state("coarsen"), alone)
    np.testing.assert_equal(state("none"), control)
    assert len(kept) == 1
    repeated = state("none", fold_seed=1)
    assert all((each["network.runs.weight"] != control["network.runs.weight"]).any() for each in (alone, repeated))


def test_other_homes_or_other_truth_share_no_first_stage(monkeypatch):
    monkeypatch.setattr(adaptation, "_FIRST_STAGES", kept := {})
    readings, truth = homes(count=20)
    for known in (knowing(readings, truth), knowing(readings, unlabelled(readings)), knowing(*homes(count=20, seed=1))):
        fitted(known, steps=1)
    assert len(kept) == 3


@pytest.mark.parametrize(
    ("defense", "secret", "steps"),
    [("round:wh=1", "pool", 15), ("noise:kw=3", "pool", 75), ("coarsen:minutes=1440", "solar", 75)],
)
def test_training_on_a_defense_is_long_only_if_it_hurts(defense, secret, steps, monkeypatch):
    trained = []
    monkeypatch.setattr(adaptation, "_train", lambda students, count, _: trained.extend([count] * len(students)))
    known = knowing(*homes(secret, 20), defense, secret)
    student = adaptation.Student(known, Backgrounds(known, np.arange(20), known.rng), known.rng)
    adaptation._second_stage([student], 100, 0.001)
    assert trained == [steps]


def test_fits_that_train_as_one_match_those_that_train_alone(monkeypatch):
    def jobs():
        monkeypatch.setattr(adaptation, "_FIRST_STAGES", {})
        tasks = [("pool", "none"), ("pool", "coarsen"), ("ev", "noise")]
        return [(SynthNet(steps=3), knowing(*homes(secret, 20), defense, secret)) for secret, defense in tasks]

    _fit_together(together := jobs())
    start = parameters_to_vector(Network.pretrained().parameters())
    for (one, _), (other, knowledge) in zip(together, jobs(), strict=True):
        moves = [parameters_to_vector(each.network_.parameters()) - start for each in (one, other.fit(knowledge))]
        assert (moves[0] - moves[1]).norm() < 0.03 * moves[1].norm()


def test_a_model_file_without_the_later_settings_keeps_the_earlier_ones(attack):
    state = attack.state()
    now, earlier = (
        SynthNet().restore({name: state[name] for name in names})
        for names in (state, state.keys() - {"widths", "hour_steps", "unlikely", "false_run_cost", "habit_weight"})
    )
    assert (now.unlikely_, earlier.unlikely_) == (0.1, 0.15)
    assert now.false_run_cost_ == attack.false_run_cost_ > 0 == earlier.false_run_cost_
    readings = homes(seed=1)[0].take(np.arange(8))
    assert (now.detect(readings) == earlier.detect(readings)).all()
    assert (now.detect(hourly := readings.resampled(24)) != earlier.detect(hourly)).any()
