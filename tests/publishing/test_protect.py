import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import audit
from audit.contracts import NoiseSource, NoNoise
from audit.plugins.specs import defenses_from
from audit.publishing.exact_noise import ExactNoise

FACTS = "--from 2024-01-01 --to 2024-01-02 --interval-minutes 60"
ANYWAY = ["--accept-risk", "a test", *FACTS.split()]


def protect(cli, defense, *more, out="out.parquet", source="in.parquet"):
    status, printed, errors = cli("protect", source, "--defense", defense, "--out", out, *ANYWAY, *more)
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
    note = audit.protect(
        pd.read_parquet(tmp_path / "in.parquet"), defense="round", out=tmp_path / "out.csv", accept_risk="a test"
    )
    assert note == json.loads((tmp_path / "out.csv.json").read_text())


@pytest.mark.parametrize("spec", ["noise", "dp", "aggregate:size=4+dp:delta=0", "fourier:epsilon=1"])
def test_two_runs_share_no_noise_and_only_sums_keep_their_names(cli, meters, spec):
    meters()
    first, second = (protect(cli, spec)[0] for _ in range(2))
    assert np.isin(first.kwh, second.kwh).mean() < 0.1
    assert len(set(first.ids) & set(second.ids)) == (3 if "aggregate" in spec else 0)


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
    release, note, printed = protect(cli, f"dp:unit=reading,delta={delta}", "--to", "2024-02-29")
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


def test_whole_fleet_sums_keep_their_error_bars_and_lead_back_through_the_key(cli, meters, monkeypatch):
    monkeypatch.setattr("audit.publishing.blocks.ExactNoise", NoNoise)
    raw = meters(numbers=range(30), change=lambda kwh: np.multiply(kwh[:10], 3, out=kwh[:10]))
    pd.DataFrame({"household_id": raw.ids, "feeder": ["a"] * 10 + ["b"] * 20}).to_csv("labels.csv")
    protect(cli, "dp-sums:epsilon=10000,by=feeder", "--labels", "labels.csv", "--key", "key.csv", out="out.csv")
    frame = pd.read_csv("out.csv")
    assert (frame["margin"] > 0).all()
    totals = frame.groupby("household_id")["kwh"].sum()[key_of()[raw.ids[[0, 10]]]]
    np.testing.assert_allclose(totals, [raw.kwh[:10].sum(), raw.kwh[10:].sum()], rtol=0.1)


def test_synthetic_homes_hold_by_proof_in_any_number(cli, meters):
    meters()
    release, note, _ = protect(cli, "dp-synthetic:homes=20")
    assert (len(release), note["households"], note["basis"], note["accepted_risk"]) == (20, 12, "proof", None)


DETACHED = """
import numpy as np, audit

class FirstDays(audit.Defense):
    kind = "detached"

    def apply(self, readings, noise, groups=None):
        assert not any("meter" in home for home in readings.ids)
        kwh = np.sort(readings.kwh[:, :1], 0).repeat(2, 0)
        return audit.Readings(kwh, [f"meter-{row:04}" for row in range(len(kwh))], readings.first_day)

class Empty(FirstDays):
    def apply(self, readings, noise, groups=None):
        return readings.take(np.arange(0))

class Exits(FirstDays):
    def apply(self, readings, noise, groups=None):
        raise SystemExit(0)
"""


def test_detached_rows_are_shuffled_and_renamed_and_have_no_key(cli, meters, refused):
    raw = meters()
    Path("mine.py").write_text(DETACHED)
    _, note, _ = protect(cli, "mine.py:FirstDays", out="out.csv")
    assert (note["kind"], note["households"], note["days"]) == ("detached", 12, 1)
    rows = pd.read_csv("out.csv").groupby("household_id", sort=False)["kwh"].first()
    np.testing.assert_allclose(sorted(rows), sorted(raw.kwh[:, 0, 0].repeat(2)))
    assert not rows.is_monotonic_increasing
    assert not rows.index.str.contains("meter").any()
    assert "no key" in refused("mine.py:FirstDays --accept-risk x --key key.csv", status=2)


@pytest.mark.parametrize(("name", "message"), [("Empty", "gave no rows"), ("Exits", "failed: SystemExit")])
def test_a_plug_in_that_fails_is_neither_a_success_nor_a_refusal(meters, refused, name, message):
    meters()
    Path("mine.py").write_text(DETACHED)
    assert message in refused(f"mine.py:{name} --accept-risk x", status=2)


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
        ("--defense dp --out x.csv", f"These files look like: {FACTS}"),
        ("--defense dp --out x.csv --from 2024-01-01 --to 2024-01-02", "needs --from, --to and --interval-minutes"),
        ("--defense dp --out x.csv --interval-minutes 60", "needs --from and --to"),
        (f"--defense dp --out x.csv {FACTS}7", "must divide a day"),
        ("--defense none --out x.csv --accept-risk=", "needs a reason"),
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
