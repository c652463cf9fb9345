import shlex

import pandas as pd

from audit.options import RunOptions
from audit.plugins.specs import defenses_from
from audit.results.recommendation import recommend

OPTIONS = RunOptions(households=40, days=21)


def recommended(options, verdicts, rows=()):
    defenses = defenses_from(verdicts)
    entries = [
        {"defense": defense.spec, "label": label, "verdict": verdict, "reason": "", "utility_loss": loss}
        for defense, (label, (verdict, loss)) in zip(defenses, verdicts.items(), strict=True)
    ]
    return recommend(options, defenses, entries, rows)


def test_those_that_hold_are_ranked_by_utility_with_their_commands():
    options = RunOptions(data="my homes.csv", labels="labels.csv", unit="Wh", to="2024-01-31", out="audit-out")
    verdicts = {
        "dp-sgd:epsilon=1": ("holds", None),
        "dp": ("holds", 0.9),
        "aggregate:by=feeder": ("holds", 0.4),
        "round": ("inconclusive", 0.0),
    }
    found = recommended(options, verdicts)
    assert [each["label"] for each in found["holds"]] == ["aggregate:by=feeder", "dp", "dp-sgd:epsilon=1"]
    assert found["holds"][0]["command"] == (
        "audit protect 'my homes.csv' --unit Wh --to 2024-01-31 --defense aggregate:size=15,by=feeder "
        "--labels labels.csv --audit audit-out/results.json --out release.parquet"
    )
    assert shlex.split(found["holds"][2]["command"])[:2] == ["audit", "train"]


def test_a_command_never_spells_out_a_frame():
    found = recommended(RunOptions(data=pd.DataFrame({"household_id": ["secret"]})), {"dp": ("holds", 1)})
    assert found["holds"][0]["command"].startswith("audit protect READINGS --defense dp:")


def test_where_none_holds_it_says_what_each_leaks():
    leak = {"attack": "cnn", "question": "detect", "secret": "pool"}
    rows = [leak | {"defense": "round:wh=100", "verdict": "leaks"}]
    found = recommended(OPTIONS, {"none": ("leaks", 0), "round": ("leaks", 0.1)}, rows)
    assert found["holds"] == []
    assert found["text"].startswith("None of the defenses tried holds")
    assert [each["leaks"] for each in found["others"]] == [[leak]]
