"""`--require-holds` and `audit compare`."""

import copy
from pathlib import Path

import numpy as np
import pytest

import audit
from audit import Results
from audit.options import RunOptions
from audit.results.gate import GateFailed, require_holds

SMALL = ("--households", 60, "--days", 7, "--folds", 2, "--device", "cpu")
CI_RECORD = Path(__file__).parents[2] / "benchmarks/ci-results.json"


@pytest.mark.parametrize(
    ("named", "passes"),
    [(["coarsen"], True), (["coarsen", "none"], False), ([], False), (["coarsen:minutes=60/240"], False)],
)
def test_every_defense_named_must_hold(record, named, passes):
    record["defenses"][1]["verdict"] = "holds"
    try:
        require_holds(Results(record), RunOptions(defenses=named))
    except GateFailed:
        assert not passes
    else:
        assert passes


@pytest.mark.parametrize("defenses", [(), ("--defense", "noise:kw=1000")])
def test_a_weak_attack_that_finds_nothing_does_not_pass(cli, defenses):
    assert cli("run", "--attack", "all-negative", *defenses, "--require-holds", *SMALL)[0] == 1
    assert "leaks" not in Results.load("audit-out").verdicts.values()


def test_a_suite_can_set_the_gate_and_the_folder(cli):
    Path("mine.toml").write_text('attack = "mean-load"\ndefense = "coarsen"\nrequire-holds = true\nout = "there"')
    assert cli("run", "--suite", "mine.toml", *SMALL)[0] == 1
    assert Path("there/report.html").exists()


def blank_row(record):
    return next(row for row in record["results"] if row["defense"] == "Blank")


def shifted(record, by, name="auc", row=None):
    figure = (row or record["results"][0])["metrics"][name]
    figure |= {key: value + by for key, value in figure.items()}


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        (lambda record: None, 0, "**Passed:**"),
        (lambda record: shifted(record, 0.03), 0, "**Passed:**"),
        (lambda record: shifted(record, 0.25), 1, "| none | Above (detect, pool) | AUC |"),
        (lambda record: shifted(record, -0.25), 1, "| AUC |"),
        (lambda record: shifted(record, 0.4, "recall"), 1, "| recall |"),
        (lambda record: record["results"][0]["metrics"].update(risk=None), 1, "| risk |"),
        (lambda record: record["results"][0].update(error="OSError", metrics={}), 1, "failed with OSError"),
        (lambda record: record["results"].pop(), 1, "| gone | fails |"),
        (lambda record: record["defenses"].pop(), 1, "| Blank |  | verdict | inconclusive | gone | fails |"),
        (lambda record: record["defenses"][2].update(verdict="leaks"), 1, "| inconclusive | leaks | fails |"),
        (lambda record: record["defenses"][2].update(verdict="holds"), 0, "| inconclusive | holds | passes |"),
        (lambda record: record["results"].append(record["results"][0] | {"attack": "new"}), 0, "| absent |"),
        (lambda record: record["settings"].update(max_risk=0.9), 1, "| --max-risk | 0.1 | 0.9 | fails |"),
        (lambda record: record["settings"].update(max_exposed=0.02), 1, "| --max-exposed | 0.01 | 0.02 | fails |"),
        (lambda record: record["settings"].update(max_risk=0.05), 0, "| --max-risk | 0.1 | 0.05 | passes |"),
        (lambda record: record["settings"].update(public=["membership"]), 1, "| --public | none | membership | fails"),
        (lambda record: blank_row(record).update(few={"text": "5 of 5", "leaks": True}), 1, "| 5 of 5 | fails |"),
        (lambda record: record.update(effort="paper"), 2, "differ in effort"),
        (lambda record: record["data"].update(truth="labelled"), 2, "different data"),
    ],
)
def test_compare(cli, small, record, saved, change, status, words):
    change(record)
    got, *printed = cli("compare", saved(small.record, "old.json"), saved(record, "new.json"))
    assert got == status
    assert words in "".join(printed)


@pytest.mark.parametrize(
    ("change", "passes"),
    [
        (lambda record: shifted(record, 0.9, "risk", blank_row(record)), False),
        (lambda record: shifted(record, 0.9, "exposed", blank_row(record)), False),
        (lambda record: shifted(record, -0.9, "risk", blank_row(record)), True),
        (lambda record: shifted(record, 2, "risk"), True),  # the control's
        (lambda record: record["defenses"][2].update(verdict="leaks"), False),
        (lambda record: record["settings"].update(max_risk=0.2), False),
    ],
)
def test_on_other_data_only_a_change_for_the_worse_fails(small, record, change, passes):
    record["data"]["fingerprint"] = "another month"
    change(record)
    comparison = audit.compare(small, Results(record))
    assert (len(comparison.changes), comparison.passed) == (1, passes)


def test_two_months_of_one_fleet_can_be_compared(cli):
    audit.simulate(households=100, days=61, interval_minutes=60, out="homes")
    run = ("run", "--data=homes/readings.parquet", "--attack=mean-load", "--defense=dp:epsilon=0.5", "--folds=2")
    cli(*run, "--to=2023-06-30", "--out=june")
    cli(*run, "--from=2023-07-01", "--out=july")
    status, printed, _ = cli("compare", "june", "july")
    assert (status, "of different data" in printed) == (0, True)


def test_fresh_noise_is_no_regression(cli):
    audit.simulate(households=60, days=7, out="homes")
    options = {"data": "homes/readings.parquet", "labels": "homes/labels.csv", "folds": 2, "device": "cpu"}
    options |= {"attacks": "mean-load", "defenses": "noise:kw=10/20/30/40/50/60/70/80"}
    first, *others = (audit.run(seed=seed, **options) for seed in range(4))
    for other in others:
        assert [change for change in audit.compare(first, other).changes if change.fails and change.attack] == []


def test_another_seed_does_not_hide_a_broken_attack(small, record):
    shifted(record, -0.5)
    assert not audit.compare(small, Results(record | {"seed": 1})).passed


def test_markup_stays_text_in_the_table(hostile):
    gone = Results(copy.deepcopy(hostile.record) | {"results": []})
    table = str(audit.compare(hostile, gone)).splitlines()[2:]
    assert "<" not in "".join(table)
    assert {line.replace("\\|", "").count("|") for line in table} == {7}


def test_weakening_an_attack_fails_the_ci_comparison(monkeypatch):
    from attacks.morph import Morph

    def part_of_the_suite():
        return audit.run(suite="ci", attacks="morph", defenses="none")

    committed = Results.load(CI_RECORD)

    def failures(results):
        changes = audit.compare(committed, results).changes
        return [change.what for change in changes if change.fails and change.new != "gone" and change.attack]

    assert failures(part_of_the_suite()) == []
    detect = Morph.detect
    half_blind = lambda self, release: detect(self, release) * (np.arange(len(release)) % 2)  # noqa: E731
    monkeypatch.setattr(Morph, "detect", half_blind)
    assert failures(part_of_the_suite()) == ["AUC"]
