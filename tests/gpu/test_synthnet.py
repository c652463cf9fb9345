import pytest

import audit

pytestmark = pytest.mark.gpu


def test_graphed_training_adapts_to_a_defense():
    results = audit.run(
        attacks=["synthnet:steps=1/150"], defenses=["aggregate:size=2"], households=160, days=28, device="cuda"
    )
    table = results.to_frame()
    table = table[table["attack"].str.startswith("synthnet") & (table["question"] == "locate")]
    iou = table.set_index([table["defense"] == "none", table["attack"].str.contains("steps=150")])["iou"]
    assert iou[True, True] > 0.7
    assert iou[False, True] > iou[False, False]
