import numpy as np
import pandas as pd
import pytest

import audit

pytestmark = pytest.mark.gpu

ATTACKS = [
    "cnn:epochs=3",
    "cnn-knn:epochs=3,classifier=logistic",
    "morph",
    "pumpnet:steps=30",
    "nilm-rectangles:steps=30",
    "single-load:steps=30",
    "synthnet:steps=5",
]


@pytest.mark.parametrize("trained_on", ["cpu", "cuda"])
@pytest.mark.parametrize("attack", ATTACKS)
def test_a_model_from_either_device_gives_the_same_scores_on_both(attack, trained_on, tmp_path):
    readings = audit.simulate(out=tmp_path / "homes", households=10, days=28, seed=1)[0]
    audit.train(attack=attack, households=40, days=28, device=trained_on, out=tmp_path / "model")
    for device in ("cpu", "cuda"):
        audit.predict(tmp_path / "model", readings, device=device, out=tmp_path / device)
    on_cpu, on_gpu = (pd.read_csv(tmp_path / device / "scores.csv")["score"] for device in ("cpu", "cuda"))
    np.testing.assert_allclose(on_gpu, on_cpu, atol=0.03)
