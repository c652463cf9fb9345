import shlex

import pandas as pd
import pytest

import audit
from audit.options import RunOptions
from audit.plugins.specs import defenses_from
from audit.releases.guarantee import stated_guarantee
from audit.results.recommendation import recommend
from audit.simulator.fleets import Simulation

OPTIONS = RunOptions(households=40, days=21)
FLEET = Simulation(40, days=21)
FACTS = "--from 2023-06-01 --to 2023-06-21 --interval-minutes 15"


def recommended(options, verdicts, rows=()):
    defenses = defenses_from(verdicts)
    entries = [
        {"defense": defense.spec, "label": label, "verdict": verdict, "reason": "", "utility_loss": loss}
        | {"guarantee": stated_guarantee(defense, FLEET), "basis": "proof" if defense.name == "dp" else "attacks"}
        for defense, (label, (verdict, loss)) in zip(defenses, verdicts.items(), strict=True)
    ]
    return recommend(options, FLEET, defenses, entries, rows)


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
    assert found["holds"][2]["command"].startswith(f"audit train --unit Wh {FACTS} --defense dp-sgd:")


def test_a_command_never_spells_out_a_frame():
    found = recommended(RunOptions(data=pd.DataFrame({"household_id": ["secret"]})), {"dp": ("holds", 1)})
    assert found["holds"][0]["command"].startswith(f"audit protect READINGS {FACTS} --defense dp:")


def test_where_none_holds_it_says_what_each_leaks():
    leak = {"attack": "cnn", "question": "detect", "secret": "pool"}
    rows = [leak | {"defense": "round:wh=100", "verdict": "leaks"}]
    found = recommended(OPTIONS, {"none": ("leaks", 0), "round": ("leaks", 0.1)}, rows)
    assert found["holds"] == []
    assert found["text"].startswith("None of the defenses tried holds")
    assert [each["leaks"] for each in found["others"]] == [[leak]]


def test_after_a_simulated_audit_the_command_asks_for_what_only_real_data_can_give():
    proved, attacked = recommended(OPTIONS, {"dp": ("holds", 0.1), "noise": ("holds", 0.2)})["holds"]
    assert "READINGS --from FIRST_DAY --to LAST_DAY --interval-minutes MINUTES " in proved["command"]
    assert "--audit" not in proved["command"]
    assert "--audit RESULTS" in attacked["command"]


@pytest.mark.parametrize("out", ["audit-out", None])
def test_the_command_for_a_proof_writes_a_release_that_holds_at_the_same_limits(cli, out):
    audit.simulate(households=30, days=2, interval_minutes=60, out="my homes")
    results = audit.run(
        data="my homes/readings.parquet", attack="mean-load", defense="aggregate+dp", max_risk=0.16, folds=2, out=out
    )
    status, printed, errors = cli(*shlex.split(results.record["recommendation"]["holds"][0]["command"])[1:])
    assert status == 0, errors
    assert "Verdict: holds, at the limits of risk 0.16" in printed


def test_a_data_set_goes_by_its_name():
    verdicts = {"aggregate:by=heating_type": ("holds", 0.1), "dp-sgd:epsilon=1": ("holds", None)}
    sums, model = (each["command"] for each in recommended(RunOptions(dataset="swiss"), verdicts)["holds"])
    assert sums.startswith("audit protect --dataset swiss --defense aggregate")
    assert model.startswith(f"audit train --dataset swiss {FACTS} --defense dp-sgd")
    assert "/" not in sums + model
