import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from audit import AuditError
from audit.contracts import model_file
from audit.contracts.model_file import ModelFile


def test_any_array_comes_back_as_it_was(saved, tmp_path):
    state = {"turned": np.arange(6.0).reshape(2, 3).T, "single": np.array(3), "empty": np.zeros(0, bool)}
    (tmp_path / "model").write_bytes(replace(ModelFile.read(saved("mean-load")), state=state).to_bytes())
    for name, values in ModelFile.read(tmp_path / "model").state.items():
        np.testing.assert_array_equal(values, state.pop(name), strict=True)
    assert not state


def test_damage_to_any_byte_and_any_cut_is_noticed(saved, tmp_path):
    whole, path = saved("mean-load").read_bytes(), tmp_path / "model"
    for at in range(len(whole)):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(AuditError, match="damaged"):
                ModelFile.read(path)


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


@pytest.mark.parametrize(
    "content",
    [pickle.dumps(Trap()), b"household_id,score\n", safetensors.numpy.save({"weights": np.ones(3)})],
    ids=["pickle", "text", "other weights"],
)
def test_other_files_are_refused_and_never_run(cli, files, content):
    Path("model").write_bytes(content)
    status, _, errors = cli("predict", "model", files / "readings.parquet", "--out", "out")
    assert (status, "not a model written by" in errors) == (2, True)
    assert [path.name for path in Path().iterdir()] == ["model"]


def test_a_newer_format_asks_for_an_upgrade_whatever_else_it_holds(tmp_path):
    safetensors.numpy.save_file({"new": np.ones(1)}, tmp_path / "model", {"meter-audit": json.dumps({"format": 2})})
    with pytest.raises(AuditError, match=r"format 2, newer .* Upgrade"):
        ModelFile.read(tmp_path / "model")


def test_a_model_too_large_to_read_is_not_written_either(saved, monkeypatch):
    path = saved("trees:trees=20")
    model = ModelFile.read(path)
    monkeypatch.setattr(model_file, "MAX_BYTES", 1000)
    for step in (model.to_bytes, lambda: ModelFile.read(path)):
        with pytest.raises(AuditError, match="larger than"):
            step()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"interval_minutes": 0}, "interval"),
        ({"run_interval_minutes": 7}, "interval"),
        ({"secret": 5}, "not text"),
        ({"questions": ["locate"]}, "cannot locate"),
        ({"questions": []}, "neither detects"),
        ({"attack": "lira", "parameters": {}}, "cannot detect"),
        ({"parameters": {"trees": 10**12}}, "at most 5000"),
        ({"parameters": {"depth": 3}}, "newer release"),
        ({"parameters": [1]}, "damaged"),
        ({"state": {}}, "is missing"),
    ],
)
def test_an_absurd_model_with_a_good_checksum_gets_a_message(cli, saved, files, change, message):
    Path("model").write_bytes(replace(ModelFile.read(saved("trees:trees=20")), **change).to_bytes())
    status, _, errors = cli("predict", "model", files / "readings.parquet", "--out", "out")
    assert (status, message in errors) == (2, True), errors


def test_trees_that_point_nowhere_get_a_message_and_write_nothing(cli, saved, files):
    model = ModelFile.read(saved("trees:trees=20"))
    model.state["children"] += 10**6
    Path("model").write_bytes(model.to_bytes())
    status, _, errors = cli("predict", "model", files / "readings.parquet", "--out", "out")
    assert (status, "damaged" in errors, list(Path().glob("out/*"))) == (2, True, [])


PLUG_IN = """
from pathlib import Path
from attacks.baselines import MeanLoad

Path("ran").touch()

class Mine(MeanLoad):
    pass
"""


def test_a_model_cannot_make_a_plug_in_run_but_the_user_can(cli, saved, files):
    Path("mine.py").write_text(PLUG_IN)
    model, words = ModelFile.read(saved("mean-load")), ["predict", "model", files / "readings.parquet", "--out", "out"]
    for name in ("mine.py:Mine", "mine:Mine", "mean-load+mine.py:Mine", "Mine"):
        Path("model").write_bytes(replace(model, attack=name).to_bytes())
        status, _, errors = cli(*words)
        assert (status, "--attack file.py:Class" in errors, Path("ran").exists()) == (2, True, False)
    assert cli("train", "--attack", "mine.py:Mine", "--households", 8, "--days", 2, "--out", "model")[0] == 0
    assert b"mine.py" not in Path("model").read_bytes()
    assert cli(*words)[0] == 2
    assert "not 'trees'" in cli(*words, "--attack", "trees")[2]
    assert cli(*words, "--attack", "mine.py:Mine")[0] == 0
    assert cli("train", "--attack", "mine.py:Mine", "--out", "mine.py")[0] == 2
