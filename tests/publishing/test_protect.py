import errno
import json
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import audit
from audit.contracts import NoiseSource, NoNoise
from audit.plugins.specs import defenses_from
from audit.publishing import protect as protecting
from audit.publishing.exact_noise import ExactNoise


def protect(cli, defense, *more, out="out.parquet", source="in.parquet"):
    status, printed, errors = cli("protect", source, "--defense", defense, "--out", out, *more)
    assert status == 0, errors
    return audit.read(out), json.loads(Path(f"{out}.json").read_text()), printed


def listed(folder="."):
    return sorted(path.name for path in Path(folder).iterdir())


def key_of(path="key.csv"):
    return pd.read_csv(path, dtype=str, keep_default_na=False).set_index("household_id")["pseudonym"]


@pytest.mark.parametrize("out", ["out.parquet", "out.csv"])
@pytest.mark.parametrize("spec", ["coarsen:minutes=120", "battery+round", "fourier"])
def test_the_key_leads_back_to_what_the_audit_would_release(cli, meters, monkeypatch, spec, out):
    monkeypatch.setattr("audit.data.readings.BLOCK_CELLS", 250)
    raw = meters()
    release, note, _ = protect(cli, spec, "--key", "key.csv", out=out)
    rows = pd.Index(release.ids).get_indexer(key_of()[raw.ids])
    np.testing.assert_allclose(release.kwh[rows], defenses_from([spec])[0].apply(raw, NoNoise()).kwh, atol=1e-6)
    assert (np.diff(rows) < 0).any()
    assert Path("key.csv").stat().st_mode & 0o777 == 0o600
    assert (note["verdict"], note["guarantee"], note["households"]) == ("not audited", None, 12)
    assert note["interval_minutes"] == release.interval_minutes


def test_a_frame_from_python(meters, tmp_path):
    meters()
    note = audit.protect(pd.read_parquet(tmp_path / "in.parquet"), defense="round", out=tmp_path / "out.csv")
    assert note == json.loads((tmp_path / "out.csv.json").read_text())


@pytest.mark.parametrize("spec", ["noise", "dp", "aggregate:size=4+dp:delta=0", "fourier:epsilon=1"])
def test_two_runs_share_no_noise_and_no_pseudonym(cli, meters, spec):
    meters()
    first, second = (protect(cli, spec)[0] for _ in range(2))
    assert np.isin(first.kwh, second.kwh).mean() < 0.1
    assert not set(first.ids) & set(second.ids)


@pytest.mark.parametrize("spec", ["none", "dp", "aggregate:size=3", "aggregate:size=3,by=feeder"])
def test_no_id_is_written_and_no_key_unless_asked(cli, meters, state_folder, spec):
    ids = meters().ids
    pd.DataFrame({"household_id": ids, "feeder": np.repeat(ids[:3], 4)}).to_csv("labels.csv", index=False)
    printed = protect(cli, spec, "--labels", "labels.csv", out="new/out.csv")[2]
    assert listed() == ["in.parquet", "labels.csv", "new"]
    assert listed("new") == ["out.csv", "out.csv.json"]
    written = [*Path("new").iterdir(), *state_folder.glob("*/*")]
    assert not re.search(rb"meter-\d", b"".join(path.read_bytes() for path in written) + printed.encode())


@pytest.mark.parametrize(("delta", "sd", "by_opendp"), [(1e-5, 4 * 3.730632, 1.092), (0, 4 * 2**0.5, 1)])
def test_dp_has_the_audited_noise_on_whole_watt_hours(cli, meters, monkeypatch, delta, sd, by_opendp):
    meters(days=60)
    for sampler in ("gaussian", "laplace"):
        monkeypatch.delattr(NoiseSource, sampler)  # floating-point noise must not be used
    release, note, printed = protect(cli, f"dp:unit=reading,delta={delta}")
    assert release.kwh.var() - 0.75 == pytest.approx(sd**2, rel=0.1)  # 0.75 is the readings' own variance
    np.testing.assert_array_equal(release.kwh, release.kwh.astype(float).round(3).astype(np.float32))
    guarantee = note["guarantee"]
    assert guarantee["opendp"]["epsilon"] == pytest.approx(by_opendp, abs=1e-3)
    assert guarantee["opendp"]["household_epsilon"] >= guarantee["household_epsilon"] > 90
    assert "adds up over releases" in note["caution"]
    assert "for a whole household" in printed


def test_an_epsilon_beyond_what_opendp_can_account_for_is_still_stated(cli, meters):
    meters()
    guarantee = protect(cli, "dp:unit=reading,epsilon=1e5")[1]["guarantee"]
    assert guarantee["household_epsilon"] > 1e5
    assert guarantee["opendp"] == {"epsilon": None, "household_epsilon": None}


def test_exact_noise_leaves_gaps():
    assert np.isnan(ExactNoise().laplace(np.array([np.nan, 1]), 1)).tolist() == [True, False]


def test_under_a_guarantee_the_note_does_not_depend_on_the_readings(cli, meters):
    meters()
    frame, notes = pd.read_parquet("in.parquet"), []
    for factor in (1, 1000):
        frame.assign(kwh=frame.kwh.where(frame.household_id != "meter-0000", frame.kwh * factor)).to_parquet(
            "x.parquet"
        )
        note = protect(cli, "aggregate:size=12,rule_homes=12+dp", "--unit", "kWh", source="x.parquet")[1]
        notes.append(note | {"sums": list(note["sums"].values())})
    assert notes[0] == notes[1]


def test_sums_come_with_their_sizes_and_the_rule(cli, meters):
    raw = meters(numbers=range(31))
    release, note, _ = protect(cli, "aggregate:rule_homes=16", "--key", "key.csv")
    for name, kwh in zip(release.ids, release.kwh, strict=True):
        members = (key_of()[raw.ids] == name).to_numpy()
        np.testing.assert_allclose(kwh, raw.kwh[members].sum(0), rtol=1e-6)
        assert note["sums"][name] == {"homes": members.sum(), "passes": members.sum() == 16}


def test_sums_can_be_named_after_their_column_but_never_after_a_home(cli, meters):
    labels = pd.DataFrame({"household_id": meters().ids, "feeder": ["=A"] * 6 + ["B"] * 4 + ["C", ""]})
    labels.to_csv("labels.csv", index=False)
    words = "--labels", "labels.csv", "--name-sums"
    note = protect(cli, "aggregate:size=4,by=feeder", *words)[1]
    assert {name: each["homes"] for name, each in note["sums"].items()} == {"sum-=A": 6, "rest-and-B": 6}
    labels.replace("B", "near meter-0007.").to_csv("labels.csv", index=False)
    status, _, errors = cli(
        "protect", "in.parquet", "--defense", "aggregate:size=4,by=feeder", "--out", "x.csv", *words
    )
    assert (status, "holds a household's id" in errors) == (2, True)


def test_a_verdict_is_only_for_the_defense_and_the_data_that_were_audited(cli, meters):
    meters(numbers=range(30))
    meters("other.parquet", range(1, 31))
    assert cli("run", "--data", "in.parquet", "--attack", "mean-load", "--defense", "round:wh=1")[0] == 0
    words = "--audit", "audit-out/results.json"
    assert protect(cli, "round:wh=1", *words)[1]["verdict"] == audit.Results.load(words[1]).verdicts["round:wh=1"]
    assert protect(cli, "round:wh=1", *words, source="other.parquet")[1]["verdict"] == "not audited"
    assert protect(cli, "round:wh=1", *words, "--to", "2024-01-01")[1]["verdict"] == "not audited"
    status, _, errors = cli("protect", "in.parquet", "--defense", "round:wh=2", "--out", "x.csv", *words)
    assert (status, "no verdict on round:wh=2" in errors) == (2, True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--defense dp:epsilon=0 --out x.csv", "above 0"),
        ("--defense dp:delta=1 --out x.csv", "below 1"),
        ("--defense aggregate --out x.csv", "there are only 12"),
        ("--defense coarsen:minutes=90 --out x.csv", "does not fit"),
        ("--defense round:wh=1/2 --out x.csv", "no sweep"),
        ("--defense dp-sgd:epsilon=1 --out x.csv", "audit train"),
        ("--defense dp --out x.csv --seed 1", "--seed"),
        ("--defense none --out x.txt", ".parquet or .csv"),
        ("--defense none --out in.parquet", "among the inputs"),
        ("--defense none --out x.csv --key in.parquet", "among the inputs"),
        ("--defense none --out x.csv --key ./x.csv", "different files"),
        ("--defense aggregate:size=3 --out x.csv --groups x.csv.json", "different files"),
        ("--defense aggregate:size=3,by=feeder --out x.csv", "--labels"),
        ("--defense none --out x.csv --name-sums", "groups by a column"),
        ("--defense none --out x.csv --audit missing.json", "no file"),
        ("--defense none --out x.csv --audit in.parquet", "in.parquet"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(cli, meters, words, message):
    meters()
    status, _, errors = cli("protect", "in.parquet", *words.split())
    assert (status, errors.count("\n"), listed()) == (2, 1, ["in.parquet"])
    assert message in errors


def test_a_full_disk_leaves_the_old_release_and_groups(cli, meters, monkeypatch, state_folder):
    def fill_up(file, rows):
        raise OSError(errno.ENOSPC, "No space left on device")

    def contents():
        return {path: path.read_bytes() for path in [*Path().iterdir(), *state_folder.glob("*/*")]}

    meters()
    protect(cli, "aggregate:size=3", "--key", "key.csv")
    before = contents()
    monkeypatch.setattr(protecting, "write_rows", fill_up)
    words = "in.parquet --defense aggregate:size=6 --out out.parquet --key key.csv"
    assert cli("protect", *words.split())[::2] == (2, "audit: [Errno 28] No space left on device\n")
    assert contents() == before


def started(*words):
    return subprocess.Popen([sys.executable, "-m", "audit", "protect", "in.parquet", *words], stdout=subprocess.DEVNULL)


def test_a_kill_leaves_no_partial_release(cli, meters):
    meters(days=60)
    Path("stall.py").write_text(
        "import itertools, pathlib, time, audit\n"
        "audit.data.readings.BLOCK_CELLS, calls = 1, itertools.count()\n"
        "class Stall(audit.Defense):\n"
        "    def apply(self, readings, noise, groups=None):\n"
        "        if next(calls) == 11:\n"
        "            pathlib.Path('stalled').touch()\n"
        "            time.sleep(600)\n"
        "        return readings\n"
    )
    with started("--defense", "stall.py:Stall", "--out", "new/out.csv", "--key", "new/key.csv") as process:
        while not Path("stalled").exists() and process.poll() is None:
            time.sleep(0.05)
        process.kill()
    assert Path("stalled").exists()
    assert listed("new") == []


def test_two_runs_at_once_leave_one_whole_release(cli, meters):
    meters()
    words = "--out", "out.csv", "--key", "key.csv"
    processes = [started("--defense", f"aggregate:size={size}", *words) for size in (3, 6)]
    assert [process.wait() for process in processes] == [0, 0]
    assert set(audit.read("out.csv").ids) == set(key_of()) == set(json.loads(Path("out.csv.json").read_text())["sums"])


def test_blocks_on_a_cluster_give_the_same_release(cli, meters, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr("audit.data.readings.BLOCK_CELLS", 200)
    meters()
    with distributed.LocalCluster(
        n_workers=2, processes=False, protocol="tcp", dashboard_address=None, host="127.0.0.1"
    ) as cluster:
        there = protect(cli, "aggregate:size=3", "--scheduler", cluster.scheduler_address)[0]
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) > 2
    np.testing.assert_array_equal(np.sort(there.kwh, 0), np.sort(protect(cli, "aggregate:size=3")[0].kwh, 0))
