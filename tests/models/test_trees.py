from datetime import timedelta

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import RidgeCV
from sklearn.metrics import roc_auc_score

import audit
from attacks.trees import ensemble, examples, features, ridge
from attacks.trees.attack import Trees
from attacks.trees.features import describe
from audit.contracts import Knowledge, NoNoise
from audit.data.readings import Readings, Truth
from audit.simulator.fleets import Simulation
from defenses.aggregate import Aggregate
from defenses.none import NoDefense


def held_out_scores(readings, labels):
    """Trained on the even homes, for the odd ones."""
    train = np.arange(0, len(labels), 2)
    truth, rng = Truth(labels[train].astype(np.float32)), np.random.default_rng(0)
    knowledge = Knowledge(readings, train, readings.take(train), truth, NoDefense(), "any", rng)
    return Trees(trees=60).fit(knowledge).detect(readings.take(train + 1))


def auc(**options):
    rows = audit.run(attacks=["trees:trees=60"], **options).record["results"]
    return [row["metrics"]["auc"]["value"] for row in rows if row["attack"].startswith("trees")][-1]


@pytest.mark.parametrize(
    ("secret", "least"), [("pool", 0.7), ("ev", 0.9), ("solar", 0.9), ("heat-pump", 0.9), ("away", 0.8)]
)
def test_it_finds_each_secret_despite_gaps_and_spikes(secret, least):
    readings, truths = Simulation(160, days=20, slots=48, secrets=[secret]).take_with_truth(np.arange(160))
    chance = np.random.default_rng(0).random(readings.kwh.shape)
    kwh = np.select([chance < 0.05, chance > 0.999], [np.nan, 500], readings.kwh)
    kwh[::5, :6] = np.nan
    labels = truths[secret].labels
    assert roc_auc_score(labels[1::2], held_out_scores(readings.with_kwh(kwh), labels)) > least


def test_it_adds_up_evidence_that_noise_hides_in_any_one_day():
    rng = np.random.default_rng(0)
    labels, kw = rng.random(200) < 0.5, rng.normal(1, 8, (200, 200, 24))
    kw[labels, :, 9:15] += 0.6  # the best possible AUC is 0.97
    blank = Simulation(200, days=1).take(np.arange(200))
    assert roc_auc_score(labels[1::2], held_out_scores(blank.with_kwh(kw), labels)) > 0.88


def test_it_singles_out_the_few_homes_that_a_release_leaves_exposed():
    rng = np.random.default_rng(0)
    readings, truths = Simulation(2000, days=4, slots=24, secrets=["solar"]).take_with_truth(np.arange(2000))
    exposed, labels = rng.random(2000) < 0.03, truths["solar"].labels == 1
    kwh = np.where(exposed[:, None, None], readings.kwh, rng.normal(0.4, 0.3, readings.kwh.shape))
    scores, exposed, labels = held_out_scores(readings.with_kwh(kwh), labels), exposed[1::2], labels[1::2]
    assert (scores[exposed & labels] > np.quantile(scores[~labels], 0.99)).mean() > 0.75


def test_it_learns_from_a_handful_of_sums():
    readings, truths = Simulation(1260, days=14, slots=24, secrets=["ev"]).take_with_truth(np.arange(1260))
    defense, truth, train = Aggregate(size=10), truths["ev"], np.arange(60)
    sums, rng = defense.apply(readings, NoNoise(), np.arange(1260) // 10), np.random.default_rng(0)
    knowledge = Knowledge(
        sums, train // 10, readings.take(train), truth.take(train), defense, "ev", rng, np.full(126, 10)
    )
    scores = Trees(trees=60).fit(knowledge).detect(sums)
    assert np.corrcoef(scores[6:], truth.labels.reshape(-1, 10).mean(1)[6:])[0, 1] > 0.65


@pytest.mark.parametrize("value", [0, 0.3, np.nan])
def test_a_release_that_tells_nothing_scores_even_odds_whatever_the_share_of_owners(homes, value):
    for labels in (np.arange(8) < 2, np.arange(8) < 6):
        assert set(held_out_scores(homes.with_kwh(np.full_like(homes.kwh, value)), labels)) == {0.5}


@pytest.mark.parametrize("slots", [1, 2, 5, 12, 32, 96, 1440])
def test_any_interval_and_length_gives_the_same_columns(homes, slots):
    readings = homes.resampled(slots)
    assert len({describe(readings.between(0, days), np.arange(2)).shape for days in (1, 2, 10)}) == 1


def test_a_home_is_described_alike_whatever_else_is_in_the_file(homes):
    kwh = np.pad(homes.kwh, ((0, 0), (9, 30), (0, 0)), constant_values=np.nan)
    padded = Readings(kwh, homes.ids, homes.first_day - timedelta(9))
    alone, among = describe(padded, np.array([3]))[0], describe(homes, np.arange(8))[3]
    np.testing.assert_allclose(alone, among, rtol=1e-3, atol=1e-3)


def test_folds_share_the_features_of_their_release(monkeypatch, small):
    described = []
    monkeypatch.setattr(
        features, "describe", lambda release, rows: described.append(len(rows)) or describe(release, rows)
    )
    auc(**small, folds=4)
    assert described == [small["households"]]


def test_the_arrays_predict_as_scikit_learns_forest_does(monkeypatch):
    forests, fit = [], ExtraTreesRegressor.fit
    monkeypatch.setattr(ExtraTreesRegressor, "fit", lambda self, *data: forests.append(self) or fit(self, *data))
    monkeypatch.setattr(ensemble, "FOREST_WEIGHT", 1)
    rng = np.random.default_rng(0)
    table, asked = rng.standard_normal((2, 200, 6))
    fitted = ensemble.Ensemble.fitted(examples.TrainingTable(table, rng.random(200), np.ones(200), slice(None)), 9, rng)
    np.testing.assert_allclose(fitted.predict(asked), forests[0].predict(ensemble._normal_scores(asked, fitted.knots)))


def test_it_tells_heat_pumps_from_electric_heating_in_real_homes(shared):
    assert auc(data=shared / "data/swiss.parquet", labels=shared / "data/swiss_labels.csv") > 0.88


@pytest.mark.parametrize("rows", [30, 400])
def test_the_ridge_is_scikit_learn_s(rows):
    rng = np.random.default_rng(0)
    table, weights = rng.normal(1, 1, (rows, 60)), rng.uniform(0.2, 3, rows)
    targets = table[:, :20].sum(1) + rng.normal(0, 8, rows)
    stock = RidgeCV(ridge.PENALTIES).fit(table, targets, weights)
    np.testing.assert_allclose(ridge.ridge_weights(table, targets, weights), [*stock.coef_, stock.intercept_], 1e-5)


def test_rows_that_were_described_for_fitting_are_not_described_again(monkeypatch):
    readings, rows = Simulation(12, days=7).take(np.arange(12)), np.arange(12)
    truth, rng = Truth(np.float32(rows % 2)), np.random.default_rng(0)
    attack = Trees(trees=5).fit(Knowledge(readings, rows, readings, truth, NoDefense(), "any", rng))
    changed = readings.take(rows[::-1])
    changed.kwh[3, 0, 0] += 1
    expected, asked = Trees().restore(attack.state()).detect(changed), []
    monkeypatch.setattr(features, "describe", lambda homes, new: asked.extend(new) or describe(homes, new))
    np.testing.assert_allclose(attack.detect(changed), expected, atol=1e-4)
    assert asked == [3]
