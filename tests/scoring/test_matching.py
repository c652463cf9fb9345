import tracemalloc

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from audit.scoring import matching
from audit.scoring.identify import score_identification
from audit.scoring.intervals import wilson
from audit.scoring.matching import match


def test_ties_are_split_evenly():
    points = np.array([[1.0, 2], [1, 2], [1, 3], [4, 2]])
    found = match(points, points, np.arange(4))
    assert found.nearest.tolist() == found.one_to_one.tolist() == [0.5, 0.5, 1, 1]


def test_a_constant_release_scores_chance():
    found = match(np.random.default_rng(0).random((20, 3)), np.zeros((20, 3)), np.arange(20))
    assert found.nearest == pytest.approx(1 / 20)
    assert found.top5 == pytest.approx(5 / 20)
    assert found.one_to_one.max() <= 1 / 20


@pytest.mark.parametrize("block_pairs", [100, 10**6])
def test_blocks_agree_with_the_dense_solution(block_pairs, monkeypatch):
    monkeypatch.setattr(matching, "BLOCK_PAIRS", block_pairs)
    rng = np.random.default_rng(1)
    known, true_rows = rng.normal(size=(40, 30)), rng.permutation(40)
    released = (known + rng.normal(0, 2.5, known.shape))[np.argsort(true_rows)]
    distances, found = cdist(known, released, "sqeuclidean"), match(known, released, true_rows)
    assert (found.nearest == (distances.argmin(1) == true_rows)).all()
    assert (found.top5 == (distances.argsort(1)[:, :5] == true_rows[:, None]).any(1)).all()
    assert (found.one_to_one == (linear_sum_assignment(distances)[1] == true_rows)).all()
    assert found.nearest.sum() < found.one_to_one.sum() < 40


def test_products_in_pytorch_give_the_same_credits(monkeypatch):
    monkeypatch.setattr("audit.scoring.matching.MIN_GPU_PRODUCTS", 0)
    rng = np.random.default_rng(3)
    known = rng.normal(size=(60, 200))
    released = known + rng.normal(0, 6, known.shape)
    ours, theirs = (match(known, released, np.arange(60), device) for device in ("cpu", "cpu:0"))
    np.testing.assert_equal(vars(ours), vars(theirs))
    assert 0 < ours.nearest.mean() < 1


def test_a_fleet_is_searched_without_a_full_matrix():
    released = np.random.default_rng(2).random((50_000, 4))
    match(released[:2], released[:2], np.arange(2))
    tracemalloc.start()
    found = match(released[:4000], released, np.arange(4000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.nearest.all()
    assert peak < 4000 * 50_000 * 8 / 4


def test_coordinates_that_are_not_finite_are_an_error():
    with pytest.raises(ValueError, match="not finite"):
        match(np.zeros((2, 1)), np.array([[0], [np.nan]]), np.arange(2))


def test_the_best_matching_counts_and_pays_for_being_chosen():
    def credits(nearest, one_to_one):
        return np.arange(100) < np.array([[nearest], [50], [one_to_one]])

    scored = score_identification({"a": credits(10, 5), "b": credits(8, 30)}, population=200, seed=0)
    top1 = scored.metrics["top1"]
    assert (scored.extras["matching"], scored.extras["population"]) == ("b, one to one", 200)
    assert (top1["value"], top1["high"]) == (0.3, wilson(30, 100)["high"])
    assert top1["low"] == pytest.approx(0.2007, abs=1e-3)  # Wilson's, at a quarter of 2.5%
    assert scored.metrics["nearest_top1"]["value"] == 0.1
    assert scored.metrics["exposed"]["value"] == pytest.approx(0.3 - 1 / 200)
