import numpy as np
import pytest
import torch

import audit
from tests.attacks.cnn.reference import errors, setting, trained_alone_and_together

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize(("grid", "models", "places"), [((96, 396), 3, 8), ((95, 131), 1, 5)])
def test_the_kernels_match_the_plain_network(grid, models, places):
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        found = errors(*setting(grid, models, places, "cuda"))
    assert max(found.values()) < 2e-3, found


def test_bfloat16_stays_near_the_plain_network():
    found = errors(*setting((96, 396), 2, 32, "cuda", dtype=torch.bfloat16))
    assert found["output"] < 0.03 and found["running"] < 0.01, found
    # Rounding moves some maxima to a neighbour, which on images of pure noise turns the gradient a little.
    assert found["gradient"] < 0.4, found


def test_a_model_does_not_feel_those_it_trains_with():
    assert torch.equal(*trained_alone_and_together("cuda"))


def test_an_audit_finds_pools_and_repeats_exactly():
    options = {"attacks": ["cnn", "cnn-knn", "morph"], "defenses": ["coarsen"], "days": 100, "device": "cuda"}
    first, second = (audit.run(**options).record["results"] for _ in range(2))
    assert first == second
    aucs = [row["metrics"]["auc"]["value"] for row in first if row["question"] == "detect" and not row["guess"]]
    assert np.sort(aucs)[2] > 0.75, aucs  # all but mean-load's two
