import errno
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import audit
from audit.contracts.model_file import ModelFile
from audit.models import plot, prediction


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_every_result_is_private_and_the_summary_names_no_home(cli, saved, files):
    status, output, _ = cli("predict", saved("morph"), files / "readings.parquet", "--out", "out")
    written = contents("out")
    assert (status, sorted(written)) == (0, sorted(prediction.OUTPUTS))
    assert {path.stat().st_mode & 0o777 for path in Path("out").iterdir()} == {0o600}
    assert written["load-curve.png"].startswith(b"\x89PNG")
    assert "sim-" not in output + written["summary.json"].decode()
    ratios = json.loads(written["summary.json"])["load_curve"]["peak_to_average"]
    assert 1 < ratios["after"] < ratios["before"]
    assert f"ratio {ratios['after']:.2f}" in output
    runs = pd.read_csv("out/runs.csv", parse_dates=["start", "end"])
    hours = (runs["end"] - runs["start"]).groupby(runs["household_id"]).sum() / pd.Timedelta(hours=1)
    assert hours.to_dict() == pd.read_csv("out/usage.csv", index_col=0).query("hours > 0")["hours"].to_dict()


def test_finer_readings_are_summed_to_the_models_interval(saved, homes, frame, tmp_path, caplog):
    for slots in (48, 96, 24):
        assert "spread evenly" not in caplog.text
        audit.predict(saved("trees:trees=20"), frame(homes.resampled(slots)), out=tmp_path / str(slots))
    assert contents(tmp_path / "96")["scores.csv"] == contents(tmp_path / "48")["scores.csv"]
    assert "coarsen:minutes=60" in caplog.text


def test_homes_left_out_are_named_and_no_run_lies_in_a_gap(cli, saved, homes, frame):
    kwh = homes.kwh.copy()
    kwh[2].flat[40:], kwh[0, 4] = np.nan, np.nan
    frame(homes.with_kwh(kwh)).to_parquet("gaps.parquet")
    _, output, _ = cli("predict", saved("usual-hours"), "gaps.parquet", "--out", "out")
    assert "Left out 1 homes" in output
    assert pd.read_csv("out/left-out.csv").to_numpy().tolist() == [[homes.ids[2], prediction.TOO_FEW_READINGS]]
    assert pd.read_csv("out/scores.csv")["household_id"].tolist() == np.delete(homes.ids, 2).tolist()
    starts = pd.read_csv("out/runs.csv", index_col=0)["start"].str
    assert set(starts.startswith("2023-06-05").loc[lambda on: on].index) == set(np.delete(homes.ids, [0, 2]))


def test_without_a_home_to_score_nothing_is_written(cli, saved, homes, frame):
    frame(homes).groupby("household_id").head(40).to_parquet("short.parquet")
    status, _, errors = cli("predict", saved("morph"), "short.parquet", "--out", "out")
    assert (status, "No home can be scored" in errors, contents("out")) == (2, True, {})


def test_the_size_of_blocks_changes_nothing(saved, homes, frame, tmp_path, monkeypatch):
    whole = audit.predict(saved("morph"), frame(homes), out=tmp_path / "whole")
    monkeypatch.setattr(prediction, "BLOCK_CELLS", 3 * homes.days * homes.slots)
    assert audit.predict(saved("morph"), frame(homes), out=tmp_path / "blocks") == whole
    for name in ("scores.csv", "runs.csv", "usage.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "whole" / name), pd.read_csv(tmp_path / "blocks" / name))


def test_a_new_prediction_leaves_nothing_of_the_last_and_a_failed_one_all(cli, saved, files, monkeypatch):
    def full_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    for attack in ("morph", "mean-load"):
        assert cli("predict", saved(attack), files / "readings.parquet", "--out", "out")[0] == 0
    before = contents("out")
    assert sorted(before) == ["left-out.csv", "scores.csv", "summary.json"]
    monkeypatch.setattr(plot, "draw_load_curve", full_disk)
    assert cli("predict", saved("morph"), files / "readings.parquet", "--out", "out")[0] == 2
    assert contents("out") == before


@pytest.mark.parametrize("attack", ["morph", "mean-load"])
def test_true_run_times_in_the_folder_are_not_lost(cli, saved, files, attack):
    shutil.copytree(files, "data")
    status, _, errors = cli("predict", saved(attack), "data/readings.parquet", "--out", "data")
    assert (status, "would be lost" in errors, contents("data")) == (2, True, contents(files))


def test_text_from_the_model_and_the_ids_stays_text(cli, saved, homes, frame):
    Path("m").write_bytes(replace(ModelFile.read(saved("morph")), secret="\x1b[2J$^$", defense="\x1b[2J").to_bytes())
    frame(homes).replace({"household_id": {homes.ids[0]: "=1+1"}}).to_parquet("odd.parquet")
    status, output, _ = cli("predict", "m", "odd.parquet", "--out", "out")
    assert (status, "\x1b" in output) == (0, False)
    assert "'=1+1" in pd.read_csv("out/scores.csv")["household_id"].tolist()


def test_days_away_have_hours_but_no_power_to_shift(small, homes, frame, tmp_path):
    audit.train(attack="usual-hours", secret="away", out=tmp_path / "m", **small)
    assert audit.predict(tmp_path / "m", frame(homes), out=tmp_path)["load_curve"] is None
    used = pd.read_csv(tmp_path / "usage.csv")
    assert (used["hours"] > 0).all()
    assert used["power_kw"].isna().all()


def test_a_cluster_writes_the_same_files(saved, homes, frame, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(prediction, "BLOCK_CELLS", 3 * homes.days * homes.slots)
    audit.predict(saved("threshold"), frame(homes), out=tmp_path / "here", device="cpu")
    with distributed.LocalCluster(
        n_workers=2, processes=False, protocol="tcp://", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        there = {"out": tmp_path / "there", "scheduler": cluster.scheduler_address}
        audit.predict(saved("threshold"), frame(homes), device="cpu", **there)
    assert contents(tmp_path / "there") == contents(tmp_path / "here")
