import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch

import audit
import audit.study.loading
from audit.data.readings import load
from audit.options import RunOptions
from audit.plugins.specs import defenses_from
from audit.releases.audited import make_release
from audit.study.loading import prepare_study
from audit.study.splits import group_folds, home_folds


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return audit.simulate(out=tmp_path_factory.mktemp("homes"), households=60, days=20, interval_minutes=30)


def test_the_main_command(cli, tmp_path):
    status, out, _ = cli("run", "--attack=cnn:epochs=1", "--defense=coarsen", "--households=20", "--days=10")
    record = json.loads((tmp_path / "audit-out/results.json").read_text())
    assert status == 0 and "coarsen" in out
    assert sorted(path.name for path in (tmp_path / "audit-out").iterdir()) == ["report.html", "results.json"]
    assert [entry["defense"] for entry in record["defenses"]] == ["none", "coarsen:minutes=60"]
    names = {row["attack"].partition(":")[0] for row in record["results"]}
    assert names == {"cnn", "all-positive", "all-negative", "mean-load"}
    assert record["data"] | {"households": 20, "days": 10, "truth": "simulated"} == record["data"]


def test_a_row_depends_on_its_seed_and_not_on_the_other_rows():
    def row(seed, *others):
        options = {"households": 24, "days": 10, "folds": 2, "seed": seed, "device": "cpu"}
        rows = audit.run(attacks=["cnn:epochs=2"], defenses=[*others, "noise"], **options).record["results"]
        return next(each for each in rows if each["defense"] == "noise:kw=0.5")

    assert row(0) == row(0, "noise:kw=2", "aggregate:size=4") != row(1)


def test_without_labels_pumps_are_planted_and_ragged_homes_are_counted(files):
    table = pd.read_parquet(files[0])
    ragged = table[(table.household_id != "sim-01") | (table.index < 5)]
    record = audit.run(attacks=["morph"], data=ragged).record
    assert (record["data"]["truth"], record["data"]["households"]) == ("planted", 59)
    assert record["data"]["left_out"] == {"less than a day of readings": 1}
    assert "sim-" not in json.dumps(record)


def test_runs_alone_answer_locate_and_labels_alone_detect(files):
    for truth, question, lacking in (
        ({"runs": files[2]}, "locate", "detect"),
        ({"labels": files[1]}, "detect", "locate"),
    ):
        record = audit.run(attacks=["morph"], data=files[0], **truth).record
        assert {row["question"] for row in record["results"] if "error" not in row} == {question}
        assert [(skip["question"], skip["blocks"]) for skip in record["skipped"]] == [(lacking, True)]


def test_shuffled_labels_are_inconclusive(shared):
    labels = pd.read_csv(shared / "data/swiss_labels.csv", dtype=str)[["household_id", "has_heat_pump"]]
    labels["has_heat_pump"] = np.random.default_rng(0).permutation(labels["has_heat_pump"])
    options = {"data": shared / "data/swiss.parquet", "labels": labels, "folds": 2}
    record = audit.run(attacks=["cnn:epochs=8", "morph"], defenses=["coarsen"], **options).record
    assert {each["verdict"] for each in record["results"] + record["defenses"]} == {"inconclusive"}


class Spy(audit.Attack):
    """Checks what it is shown."""

    def fit(self, knowledge):
        assert all(name.startswith("row-") for name in knowledge.release.ids)
        self.seen_ = set(knowledge.release.ids[knowledge.rows])
        return self

    def detect(self, release):
        assert self.seen_ and not self.seen_ & set(release.ids)
        return np.array([float(name[4:]) for name in release.ids])


def test_no_row_is_on_both_sides_and_the_order_says_nothing(files):
    labels = pd.DataFrame({"household_id": [f"sim-{n:02}" for n in range(1, 61)], "x": ["0"] * 30 + ["1"] * 30})
    rows = audit.run(attacks=[Spy], defenses=["aggregate:size=7"], data=files[0], labels=labels).record["results"]
    spied = [row for row in rows if row["attack"] == "Spy"]
    assert [row["sample"]["groups"] for row in spied] == [60, 8]
    assert 0.3 < spied[0]["metrics"]["auc"]["value"] < 0.7


def test_sums_keep_nearly_the_split_of_the_other_rows():
    options = RunOptions(households=310, days=2)
    study = prepare_study(options)
    case = study.cases["pool"]
    release, usual = make_release(study, case, defenses_from(["aggregate"])[0]), home_folds(case, 5, 0)
    assert np.bincount(usual, case.truth.labels).tolist() == [31] * 5
    assert (group_folds(release.row_of_home, usual, 5) == usual).mean() > 0.9
    assert np.bincount(release.row_of_home, case.truth.labels).std() > 1  # the groups are not balanced too


def test_sums_of_a_sample_come_from_the_whole_fleet(monkeypatch):
    monkeypatch.setattr(audit.study.loading, "MAX_SAMPLE_CELLS", 10 * 2 * 96)
    options = RunOptions(households=200, days=2)
    study = prepare_study(options)
    assert study.facts()["left_out"] == {"not sampled": 190}
    release = make_release(study, study.plain, defenses_from(["aggregate:size=50"])[0])
    members = release.row_of_member == release.row_of_home[0]
    assert members.sum() == 50 and members[study.plain.rows[0]]
    want = load(study.plain.fleet).kwh[members].sum(0)
    np.testing.assert_allclose(release.readings.kwh[release.row_of_home[0]], want, rtol=1e-5)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--data nowhere.csv", "nowhere.csv"),
        ("--attack cnnn", "Did you mean cnn"),
        ("--attack cnn:epoch=3", "epochs"),
        ("--defense coarsen:minutes=20", "does not fit"),
        ("--data READINGS --labels strangers.csv", "match"),
        ("--data READINGS --labels all_yes.csv", "one class"),
        ("--labels all_yes.csv", "--data"),
        ("--households 4", "Too few homes"),
        ("--secret sauna", "needs --labels"),
        ("--folds 1", "at least 2"),
        ("--speed 9", "--speed"),
        pytest.param("--device cuda", "GPU", marks=pytest.mark.skipif(torch.cuda.is_available(), reason="has a GPU")),
    ],
)
def test_bad_input_gets_one_message_before_any_training(cli, files, tmp_path, monkeypatch, words, message):
    monkeypatch.setattr("audit.harness.run.Grid", None)
    (tmp_path / "strangers.csv").write_text("household_id,has_pool\na,1\nb,0\n")
    (tmp_path / "all_yes.csv").write_text("household_id,has_pool\nsim-01,1\nsim-02,1\nsim-03,\n")
    small = [] if "--data" in words else ["--days=3"]
    status, out, err = cli("run", "--attack=cnn", *small, *words.replace("READINGS", str(files[0])).split())
    assert (status, out, err.count("\n")) == (2, "", 1) and message in err
    assert not (tmp_path / "audit-out").exists()


def test_help_imports_nothing_heavy():
    code = """
import contextlib, sys
from audit.cli import COMMANDS, main
for words in [["--help"], *([name, "--help"] for name in COMMANDS)]:
    with contextlib.suppress(SystemExit):
        main(words)
assert not {"torch", "numpy", "pandas"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True, stdout=subprocess.DEVNULL)


def test_a_plain_run_imports_only_what_it_uses():
    code = """
import sys, audit
audit.run(attacks=["mean-load"], households=20, days=3)
assert not {"torch", "numba", "scipy.stats", "scipy.optimize", "audit.readers"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_list_names_everything_with_its_parameters(cli):
    status, out, _ = cli("list")
    assert status == 0
    for word in ("cnn-knn", "epochs=30 (paper: 100)", "minutes=60", "epsilon (required)", "pool-paper"):
        assert word in out


def test_the_first_leak_is_told_before_pytorch_is_loaded():
    script = """
import logging, os, sys, audit

class Told(logging.Handler):
    def emit(self, record):
        if " leaks to " in record.getMessage():
            print("torch" in sys.modules, flush=True)
            os._exit(0)

logging.getLogger("audit").addHandler(Told())
logging.getLogger("audit").setLevel(logging.INFO)
audit.run(households=60, days=14, defenses=["coarsen"], device="cpu")
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "False\n"
