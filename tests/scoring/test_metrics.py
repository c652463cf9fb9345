import tracemalloc

import numpy as np
import pytest
from sklearn import metrics as sk

from audit.scoring.detect import score_detection
from audit.scoring.intervals import DRAWS, wilson
from audit.scoring.locate import count_cells, score_location


def detection(labels, scores, clusters=None):
    clusters = np.arange(len(labels)) if clusters is None else clusters
    return score_detection(labels, scores, scores >= 0.5, clusters, seed=0).metrics


def width(metric):
    return metric["high"] - metric["low"]


def test_wilson():
    assert [round(wilson(8, 10)[key], 4) for key in ("low", "high")] == [0.4902, 0.9433]
    assert [round(wilson(0, 20)[key], 4) for key in ("low", "high")] == [0, 0.1611]


def test_values_agree_with_scikit_learn_even_with_ties():
    rng = np.random.default_rng(0)
    labels = rng.random(200) < 0.3
    scores = (rng.random(200) * 0.7 + 0.3 * labels).round(1)
    got = detection(labels, scores)
    assert got["auc"]["value"] == pytest.approx(sk.roc_auc_score(labels, scores), abs=1e-5)
    assert got["average_precision"]["value"] == pytest.approx(sk.average_precision_score(labels, scores), abs=1e-5)
    for name in ("precision", "recall", "f1", "accuracy"):
        assert got[name]["value"] == pytest.approx(getattr(sk, f"{name}_score")(labels, scores >= 0.5), abs=1e-5)


def test_a_constant_scores_chance_and_its_precision_is_undefined():
    got = detection(np.arange(50) % 2 == 0, np.zeros(50))
    assert (got["auc"]["value"], got["exposed"]["value"], got["precision"]) == (0.5, 0, None)


def test_copies_of_a_home_do_not_narrow_the_interval():
    rng = np.random.default_rng(1)
    labels, scores = rng.random(80) < 0.5, rng.random(80)
    twice, often = (detection(labels.repeat(k), scores.repeat(k), np.arange(80).repeat(k))["auc"] for k in (2, 9))
    assert twice == often and width(often) == pytest.approx(width(detection(labels, scores)["auc"]), rel=0.15)


def test_a_few_exposed_homes_show_though_the_auc_hides_them():
    rng = np.random.default_rng(2)
    labels, scores = np.arange(6000) % 2 == 0, rng.random(6000)
    scores[:180] = np.where(labels[:180], 2, -1)
    got = detection(labels, scores)
    assert got["risk"]["high"] < 0.1 and got["exposed"]["low"] > 0.01


def test_a_lucky_streak_among_few_homes_is_no_exposure():
    labels = np.concatenate([np.ones(7, bool), np.arange(145) % 2 == 1])
    assert detection(labels, -np.arange(152.0))["exposed"]["low"] < 0.01


def test_locating_skips_missing_readings_and_averages_iou_over_homes_with_runs():
    true = np.array([[[1, 1, 0, 0]], [[1, 1, 1, 1]], [[0, 0, 0, 0]]], bool)
    found = np.array([[[1, 0, 1, 0]], [[1, 1, 1, 0]], [[1, 0, 0, 0]]], bool)
    present = np.ones_like(true)
    present[1, 0, 3] = False
    guess = count_cells(true, np.zeros_like(true), present)
    got = score_location(count_cells(true, found, present), guess, np.arange(3), 0).metrics
    assert got["iou"]["value"] == pytest.approx((1 / 3 + 1) / 2, abs=1e-5)
    assert got["miou"]["value"] == pytest.approx((4 / 7 + 4 / 7) / 2, abs=1e-5)
    assert got["inverted_risk"]["value"] == pytest.approx(1 / 6, abs=1e-5)


def test_a_few_owners_rarely_leak_by_luck():
    rng, labels = np.random.default_rng(0), np.arange(27) < 6
    assert sum(detection(labels, rng.random(27))["risk"]["low"] > 0.1 for _ in range(400)) <= 5


def test_scoring_many_homes_holds_few_copies_of_the_resamples():
    homes = np.arange(8000)
    scores = np.random.default_rng(0).random(len(homes))
    tracemalloc.start()
    score_detection(homes % 2 == 0, scores, None, homes, seed=0)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 4 * len(homes) * DRAWS * np.float32().nbytes
