import numpy as np
import pytest

import audit
from audit.scoring.matching import match

pytestmark = pytest.mark.gpu


def test_matching_finds_the_same_homes_on_both_devices(monkeypatch):
    monkeypatch.setattr("audit.scoring.matching.MIN_GPU_PRODUCTS", 0)
    known, noise = np.random.default_rng(0).standard_normal((2, 300, 200), np.float32)
    on_cpu, on_gpu = (match(known, known + 2.5 * noise, np.arange(300), device) for device in ("cpu", "cuda"))
    assert 0.2 < on_cpu.nearest.mean() < 0.95
    np.testing.assert_array_equal(on_gpu.nearest, on_cpu.nearest)
    np.testing.assert_array_equal(on_gpu.one_to_one, on_cpu.one_to_one)


def test_secrets_and_defenses_train_in_one_batch():
    options = {"attacks": ["synthnet:steps=40"], "defenses": ["coarsen", "aggregate:size=2"], "secrets": ["pool", "ev"]}
    rows = audit.run(**options, households=80, days=40, device="cuda").record["results"]
    assert not any("error" in row for row in rows)
    found = [row for row in rows if row["attack"].startswith("synthnet") and row["question"] == "detect"]
    assert len(found) == 6
    assert all(row["metrics"]["auc"]["value"] > 0.7 for row in found if not row["defense"].startswith("aggregate"))
