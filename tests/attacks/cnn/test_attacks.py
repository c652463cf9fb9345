import numpy as np
import pytest
import torch
from scipy import ndimage
from sklearn.neighbors import KNeighborsClassifier

import attacks.cnn.attack
import audit
from attacks.arrays.neighbours import vote
from attacks.cnn.attack import PoolCnn
from attacks.cnn.stem import pooled_convolution
from attacks.member.models import likelihood_ratio
from attacks.morph import _opened
from audit.contracts.model_file import ModelFile

SMALL = {"days": 40, "interval_minutes": 60, "folds": 2, "device": "cpu"}


def rows(**options):
    found = audit.run(**SMALL | options).record["results"]
    return {(row["attack"].partition(":")[0], row["question"], row["defense"].partition(":")[0]): row for row in found}


def test_the_noam_schedule_peaks_after_fifteen_epochs():
    rates = PoolCnn().at_effort("paper")._rates(200)
    assert rates.argmax() == 28 and rates[28] == rates[29] == pytest.approx(1000**-0.5 * 15**-0.5)
    assert (rates[0], rates[-1]) == pytest.approx((1000**-0.5 * 15**-1.5, 1000**-0.5 / 10))


def test_the_three_attacks_find_pools_and_share_one_network(monkeypatch):
    trained, train = [], attacks.cnn.attack.train
    monkeypatch.setattr(
        attacks.cnn.attack, "train", lambda maps, lessons, *rest: trained.extend(lessons) or train(maps, lessons, *rest)
    )
    found = rows(attacks=["cnn", "cnn-knn:classifier=knn/forest", "morph"], households=320)
    assert len(trained) == 2
    for name in ("cnn", "cnn-knn", "morph"):
        assert found[name, "detect", "none"]["verdict"] == "leaks", found[name, "detect", "none"]["metrics"]
    assert found["morph", "locate", "none"]["metrics"]["iou"]["value"] > 0.5


def test_transfer_keeps_the_feature_layers(tmp_path):
    options = {"households": 40, "interval_minutes": 60, "device": "cpu"}
    audit.train(attack="cnn:epochs=2", out=tmp_path / "pool", days=30, **options)
    audit.train(attack=f"cnn:epochs=2,from={tmp_path / 'pool'}", out=tmp_path / "ev", days=130, secret="ev", **options)
    pool, ev = (ModelFile.read(tmp_path / name).state for name in ("pool", "ev"))
    for name in ("conv1", "norm1", "conv4", "norm4", "norm4.running"):
        np.testing.assert_equal(ev[name], pool[name])
    assert not np.array_equal(ev["out"], pool["out"])


def test_private_training_hides_the_members_that_plain_training_shows():
    attack = "cnn:epochs=20,shift=false"
    found = rows(attacks=[attack, "cnn-knn", "lira:shadows=4"], defenses=["dp-sgd:epsilon=1"], households=128, days=31)
    assert found["cnn", "detect", "dp-sgd"]["verdict"] is None and ("cnn-knn", "detect", "dp-sgd") not in found
    plain, private = (found["lira", "member", defense] for defense in ("none", "dp-sgd"))
    assert plain["verdict"] == "leaks" and private["verdict"] == "inconclusive"
    assert private["canaries"]["epsilon_lower_bound"] <= 1 < plain["canaries"]["epsilon_lower_bound"]


def test_the_likelihood_ratio():
    half_sd = 0.5**0.5  # two shadows a side, with a variance of 1
    shadows, inside = np.array([[2 - half_sd], [2 + half_sd], [-half_sd], [half_sd]]), np.arange(4)[:, None] < 2
    assert likelihood_ratio(np.array([2.0]), shadows, inside) == pytest.approx([2])


@pytest.mark.parametrize("length", [1, 3, 7])
def test_opening_agrees_with_scipy(length):
    values = torch.rand(3, 40, generator=torch.Generator().manual_seed(0))
    want = ndimage.grey_opening(values, (1, length), mode="constant", cval=-np.inf)
    np.testing.assert_equal(_opened(values, length).numpy(), want)


def test_neighbours_agree_with_scikit_learn():
    known, asked = torch.randn(2, 90, 4, generator=torch.Generator().manual_seed(0))
    labels = known[:, 0] + known[:, 1] ** 2 > 1
    want = KNeighborsClassifier(5).fit(known, labels).predict(asked)
    assert (vote(known, labels, asked, 5) >= 0.5).tolist() == want.tolist()
    assert vote(known * 0, labels, asked * 0, 5).unique().numel() == 1


def test_a_large_release_trains_from_half_the_memory_to_nearly_the_same_scores(monkeypatch):
    full, held, train = rows(attacks=["cnn:epochs=2"], households=100), [], attacks.cnn.attack.train
    monkeypatch.setattr(attacks.cnn.attack, "MAX_FLOAT32_PIXELS", 0)
    monkeypatch.setattr(
        attacks.cnn.attack, "train", lambda maps, *rest: held.append(maps.images.element_size()) or train(maps, *rest)
    )
    half = rows(attacks=["cnn:epochs=2"], households=100)
    assert held == [2]
    aucs = [each["cnn", "detect", "none"]["metrics"]["auc"]["value"] for each in (full, half)]
    assert aucs[1] == pytest.approx(aucs[0], abs=0.05)


def test_heatmaps_in_bfloat16_give_the_first_block_of_their_values():
    images, filters = torch.rand(5, 96, 100).bfloat16(), torch.randn(2, 16, 26)
    picks = torch.tensor([[[4, 0, 0], [1, 7, 9]], [[0, 3, 50], [4, 95, 1]], [[2, 0, 0], [2, 0, 0]]])
    assert torch.equal(pooled_convolution(images, picks, filters), pooled_convolution(images.float(), picks, filters))
