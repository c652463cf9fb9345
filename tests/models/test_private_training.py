"""`audit train` under dp-sgd: the stated guarantee is true of the file."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from randomgen import ChaCha

import audit
from audit.contracts.model_file import ModelFile
from audit.data.seeds import secure_generator
from audit.models import training
from audit.models.options import TrainOptions
from audit.models.private_case import private_case

FACTS = {"from_date": "2023-06-01", "to_date": "2023-06-14", "interval_minutes": 30}
WORDS = ["--from", "2023-06-01", "--to", "2023-06-14", "--interval-minutes", 30, "--device", "cpu", "--out", "m"]
KEEPS_AN_EXAMPLE = """
from attacks.cnn import PoolCnn

class KeepsAnExample(PoolCnn):
    def _use_network(self, knowledge):
        self.example_ = knowledge.release.kwh[0]

    def state(self):
        return super().state() | {"example": self.example_}
"""


@pytest.fixture(autouse=True)
def _no_accountant(monkeypatch):
    """It takes seconds to find the noise, whose size does not matter here."""
    monkeypatch.setattr("defenses.dp_sgd.DpSgd.noise_multiplier", lambda *_: 1.0)


def train(cli, files, attack="cnn:epochs=1", epsilon=1, words=WORDS):
    data = "--data", files / "readings.parquet", "--labels", files / "labels.csv"
    return cli("train", "--attack", attack, "--defense", f"dp-sgd:epsilon={epsilon}", *data, *words)


def test_a_subclass_inherits_no_guarantee(cli, files):
    Path("mine.py").write_text(KEEPS_AN_EXAMPLE)
    status, printed, _ = train(cli, files, "mine.py:KeepsAnExample:epochs=1")
    assert (status, "CONFIDENTIAL" in printed, "published" in printed) == (0, True, False)
    model = ModelFile.read("m")
    assert (model.guarantee, model.confidential, Path("m").stat().st_mode & 0o777) == (None, True, 0o600)
    assert audit.account()["releases"] == []


def test_the_public_facts_are_needed(cli, files):
    status, _, errors = train(cli, files, words=["--out", "m"])
    assert (status, "--from 2023-06-01 --to 2023-06-14 --interval-minutes 30" in errors) == (2, True)


@pytest.mark.parametrize(("epsilon", "words"), [(1, "finds at most 2.7%"), (8, "sets no limit")])
def test_a_private_model_states_its_bound_and_is_named_in_later_notes(cli, files, epsilon, words):
    assert words in train(cli, files, epsilon=epsilon)[1]
    assert "model: dp-sgd" in cli("releases")[1]
    note = audit.protect(files / "readings.parquet", defense="aggregate+dp:epsilon=0.6", out="sums.csv", **FACTS)
    assert (note["verdict"], note["total"]["releases"]) == ("holds", 1)
    assert [each["kind"] for each in note["outside_total"]] == ["model"]


def test_no_model_appears_if_the_account_cannot_be_saved(cli, files, monkeypatch):
    def full(*_, **__):
        raise OSError("No space left on device")

    monkeypatch.setattr("audit.publishing.ledger.write_whole", full)
    assert (train(cli, files)[0], Path("m").exists()) == (2, False)


@pytest.mark.parametrize("question", ["detect", "locate"])
def test_no_home_decides_who_is_trained_on_or_on_what_grid(files, question):
    def shape(readings, labels):
        options = TrainOptions(attack="cnn", data=readings, labels=labels, runs=runs, households=12, out="m", **FACTS)
        case = private_case(options, question)
        return case.readings.kwh.shape, case.readings.ids[case.truth.known(question)].tolist()

    frame, labels = pd.read_parquet(files / "readings.parquet"), pd.read_csv(files / "labels.csv", dtype=str)
    runs = pd.read_csv(files / "runs.csv")
    usual = shape(frame, labels)
    assert (usual[0], len(usual[1])) == ((12, 14, 48), 12)
    sampled, other = frame.household_id == usual[1][0], ~frame.household_id.isin(usual[1])
    assert shape(frame.assign(kwh=frame.kwh.mask(sampled)), labels) == usual
    assert shape(frame[~sampled | (frame.timestamp.dt.minute == 0)], labels) == usual
    assert shape(frame.assign(kwh=frame.kwh.mask(other, 100 * frame.kwh)), labels) == usual
    column = labels.columns[1]
    assert shape(frame, labels.assign(**{column: "no"})) == usual
    assert shape(frame, labels.assign(**{column: labels[column].mask(labels.household_id == usual[1][0])})) == usual


def test_one_class_of_a_column_can_be_learnt(files):
    labels = pd.read_csv(files / "labels.csv")[["household_id"]].assign(heating=["gas", "oil", "wood"] * 8)
    data = {"data": files / "readings.parquet", "labels": labels, "secret": "heating=oil"}
    case = private_case(TrainOptions(attack="cnn", out="m", **data, **FACTS), "detect")
    assert (case.secret, case.truth.labels.tolist()) == ("heating=oil", [0, 1, 0] * 8)


@pytest.mark.parametrize("attack", ["cnn:epochs=3", "pumpnet:steps=3"])
def test_the_noise_and_the_batches_come_from_the_cipher_itself(monkeypatch, tmp_path, small, attack):
    """A generator that was merely seeded from it would not show here."""
    normal, uniform = [], []

    class Watched(np.random.Generator):
        def standard_normal(self, size=None, *more, **named):
            normal.append(size)
            return super().standard_normal(size, *more, **named)

        def random(self, size=None, *more, **named):
            uniform.append(size)
            return super().random(size, *more, **named)

    assert isinstance(secure_generator().bit_generator, ChaCha)
    monkeypatch.setattr(training, "secure_generator", lambda: Watched(secure_generator().bit_generator))
    model = audit.train(attack=attack, defense="dp-sgd:epsilon=1", out=tmp_path / "m", **small)
    weights = sum(values.size for values in model.state.values())
    assert len([size for size in normal if 0.9 * weights < np.prod(size) <= weights]) == 3
    assert uniform.count(small["households"]) == 3
