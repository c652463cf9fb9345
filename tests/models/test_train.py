import shutil
from pathlib import Path

import pandas as pd
import pytest

import audit
from audit.contracts.model_file import ModelFile

FEW = ["--households", 24, "--days", 7]


def test_a_model_records_what_it_was_trained_on(cli):
    assert (
        cli("train", "--attack", "trees:trees=5", "--defense", "coarsen", "--secret", "ev", *FEW, "--out", "m")[0] == 0
    )
    assert ModelFile.read("m").description() == {
        "format": 1,
        "attack": "trees",
        "parameters": {"trees": 5},
        "defense": "coarsen:minutes=60",
        "secret": "ev",
        "questions": ["detect"],
        "interval_minutes": 60,
        "run_interval_minutes": 15,
        "confidential": False,
        "guarantee": None,
    }


def test_the_seed_decides_the_file(cli):
    for file, seed in (("a", 1), ("b", 1), ("c", 2)):
        cli("train", "--attack", "trees:trees=5", "--defense", "noise", *FEW, "--seed", seed, "--out", file)
    assert Path("a").read_bytes() == Path("b").read_bytes() != Path("c").read_bytes()


@pytest.mark.parametrize("labelled", [True, False])
def test_a_model_of_real_homes_is_confidential_also_where_it_replaces_a_public_file(cli, files, labelled):
    Path("m").touch(0o644)
    labels = ["--labels", files / "labels.csv"] if labelled else []
    _, output, _ = cli("train", "--attack", "mean-load", "--data", files / "readings.parquet", *labels, "--out", "m")
    assert "CONFIDENTIAL" in output
    assert (ModelFile.read("m").confidential, Path("m").stat().st_mode & 0o777) == (True, 0o600)
    assert b"sim-" not in Path("m").read_bytes()


def test_a_model_built_on_a_confidential_one_is_confidential_and_needs_it_no_longer(cli, files):
    cli("train", "--attack", "cnn:epochs=1", "--data", files / "readings.parquet", "--out", "real")
    transfer = ["train", "--attack", "cnn:epochs=1,from=real", "--secret", "ev", *FEW, "--out"]
    assert "overwritten" in cli(*transfer, "real")[2]
    assert cli(*transfer, "m")[0] == 0
    assert ModelFile.read("m").confidential
    Path("real").unlink()
    assert cli("predict", "m", files / "readings.parquet", "--out", "out")[0] == 0


def test_an_attack_that_needs_no_truth_gets_every_home_as_it_is(files, tmp_path):
    class Unsupervised(audit.Attack):
        needs_truth = False

        def fit(self, knowledge):
            self.seen_ = {"kwh": knowledge.release.kwh[knowledge.rows], "known": knowledge.truth.known("detect")}
            return self

        def state(self):
            return self.seen_

        def restore(self, state, device):
            return self

    data = files / "readings.parquet"
    pd.read_csv(files / "labels.csv")[:10].to_csv(tmp_path / "some.csv", index=False)
    for labels, known in ((None, 0), (tmp_path / "some.csv", 10)):
        state = audit.train(attack=Unsupervised, data=data, labels=labels, out=tmp_path / "m").state
        assert (state["kwh"] == audit.read(data).kwh).all()
        assert len(state["known"]) == known


@pytest.mark.parametrize(("truth", "questions"), [("labels", ["detect", "locate"]), ("runs", ["locate"])])
def test_a_model_answers_what_its_truth_allows(files, tmp_path, truth, questions):
    data = files / "readings.parquet"
    model = audit.train(attack="morph", data=data, out=tmp_path / "m", **{truth: files / f"{truth}.csv"})
    assert model.questions == questions
    assert 0 < audit.predict(tmp_path / "m", data, out=tmp_path)["flagged"] < 24


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "--attack is required"),
        ("--attack panel", "one attack"),
        ("--attack trees --attack morph", "one attack"),
        ("--attack trees --defense coarsen:minutes=60/120", "one defense"),
        ("--attack lira", "neither detects nor locates"),
        ("--attack trees --defense dp-sgd:epsilon=1", "not trained by gradient steps"),
        ("--attack trees --secret pool --secret ev --households 8 --days 2", "one secret"),
        ("--attack trees --households 2 --days 2", "two homes"),
        ("--attack threshold --data readings.parquet --labels labels.csv", "give --runs"),
        ("--attack trees --data readings.parquet --runs runs.csv", "give --labels"),
        ("--attack threshold --data readings.parquet --runs strangers.csv", "no home"),
        ("--attack trees --data readings.parquet --labels labels.csv --out labels.csv", "overwritten"),
    ],
)
def test_what_cannot_give_a_model_is_refused(cli, files, words, message):
    shutil.copytree(files, ".", dirs_exist_ok=True)
    pd.read_csv("runs.csv").assign(household_id="nobody").to_csv("strangers.csv", index=False)
    status, _, errors = cli("train", "--out", "m", *words.split())
    assert (status, message in errors, Path("m").exists()) == (2, True, False), errors
