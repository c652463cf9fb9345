import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import audit
from audit.publishing.refusal import ReleaseRefused

FACTS = "--from 2024-01-01 --to 2024-01-02 --interval-minutes 60"
PROVED = f"aggregate:size=10+dp:epsilon=0.6 {FACTS}"
PLUG_INS = """
import numpy as np, audit

class Blank(audit.Defense):
    def apply(self, readings, noise, groups=None):
        return readings.with_kwh(0 * readings.kwh)

class Doubled(audit.Defense):
    reach = "reading"

    def apply(self, readings, noise, groups=None):
        return readings.with_kwh(2 * readings.kwh)

class LooksTwice(audit.Defense):
    kind = "detached"

    def apply(self, readings, noise, groups=None):
        return readings

    def apply_to_fleet(self, fleet, noise, groups=None):
        first, second = (fleet.take(np.arange(len(fleet.ids))) for _ in range(2))
        yield first.with_kwh(first.kwh - second.kwh)

class Boasts(Doubled):
    def guarantee(self, fleet):
        figures = {"epsilon": 0.1, "delta": 0, "household_epsilon": 0.1, "mu": 0.01, "risk_bound": 0, "claimed": False}
        return figures | {"unit": "household", "clip_kwh": float(fleet.take(np.arange(1)).kwh.max())}

class Normalise(Doubled):
    def apply(self, readings, noise, groups=None):
        return readings.with_kwh(4 * readings.kwh / (0.001 + np.nanmax(readings.kwh)))
"""


@pytest.fixture(autouse=True)
def _inputs(meters, tmp_path):
    meters(numbers=range(30))
    (tmp_path / "mine.py").write_text(PLUG_INS)


def test_without_an_audit_or_a_proof_nothing_is_written_and_the_ways_forward_are_named(refused):
    message = refused("coarsen")
    assert [words in message for words in ("--audit", "audit plan", "--accept-risk")] == [True] * 3
    with pytest.raises(ReleaseRefused):
        audit.protect("in.parquet", defense="coarsen", out="out.csv")


@pytest.mark.parametrize("verdict", ["leaks", "inconclusive"])
def test_a_verdict_other_than_holds_is_refused_unless_the_risk_is_accepted(audited, refused, released, verdict):
    words = f"round {audited('round', verdict)}"
    assert verdict in refused(words)
    note = released(f"{words} --accept-risk 'under contract 7'")
    assert (note["verdict"], note["basis"], note["accepted_risk"]) == (verdict, None, "under contract 7")
    assert "NOT SHOWN TO BE SAFE" in released.printed


def test_an_audit_that_holds_counts_only_for_its_defense_and_its_data(audited, refused, released, meters):
    record = audited("round")
    assert "no verdict on round:wh=2" in refused(f"round:wh=2 {record}", status=2)
    assert "other homes, days" in refused(f"round {record} --to 2024-01-01")
    assert "other homes, days" in refused(f"round {record} {FACTS.replace('60', '120')}")
    meters(numbers=range(1, 31))
    assert "other homes, days" in refused(f"round {record}")
    meters(numbers=range(30))
    note = released(f"round {record}")
    assert (note["verdict"], note["basis"], note["accepted_risk"]) == ("holds", "attacks", None)


def test_the_verdict_is_tied_to_the_code(audited, refused, released):
    words = f"mine.py:Blank {audited('mine.py:Blank')}"
    Path("mine.py").write_text(PLUG_INS.replace("readings.with_kwh(0 * readings.kwh)", "readings"))
    assert "code" in refused(words)
    assert released(f"{words} --accept-risk x --groups other.npz")["verdict"] == "not audited"
    Path("mine.py").write_text(PLUG_INS)
    assert released(words)["verdict"] == "holds"


def test_the_limits_and_assumptions_travel_with_the_verdict(audited, refused, released):
    words = f"aggregate {audited('aggregate --max-risk 0.5 --public membership')}"
    assert "wider limits" in refused(f"{words} --max-risk 0.1")
    note = released(f"{words} --max-exposed 0.3")
    assert (note["max_risk"], note["max_exposed"], note["public"]) == (0.5, 0.01, ["membership"])
    assert "who is in which sum is known" in note["caution"]
    assert "risk 0.5 and exposed 0.01, with membership public" in released.printed


def test_named_sums_need_an_audit_that_took_membership_as_public(audited, refused, released, meters):
    pd.DataFrame({"household_id": meters(numbers=range(30)).ids, "feeder": ["a", "b"] * 15}).to_csv("feeders.csv")
    defense = "aggregate:by=feeder --labels feeders.csv"
    assert "--public membership" in refused(f"{defense} --name-sums {audited(defense)}")
    note = released(f"{defense} --name-sums {audited(f'{defense} --public membership')}")
    assert sorted(note["sums"]) == ["sum-a", "sum-b"]


def test_an_audit_covers_only_the_first_release_of_a_homes_days(audited, refused, released, meters):
    words = f"noise {audited('noise')}"
    first = released(words)
    assert first["id"] in refused(words)
    meters(numbers=range(30), first_day="2024-01-03")
    note = released(f"noise {audited('noise')}")
    assert (note["verdict"], [each["id"] for each in note["outside_total"]]) == ("holds", [first["id"]])


def test_the_real_groups_must_have_no_dominant_home(audited, refused, meters):
    meters(numbers=range(30), change=lambda kwh: np.multiply(kwh[7], 5, out=kwh[7]))
    assert "over 15% of a sum's energy" in refused(f"aggregate {audited('aggregate')}")


def test_a_proof_needs_no_audit_and_keeps_to_the_limits(refused, released):
    assert "bounds risk only by 0.1503" in refused(f"aggregate+dp:epsilon=1 {FACTS}")
    assert "exposed among 30 series" in refused(f"dp:epsilon=0.6 {FACTS}")
    note = released(f"aggregate+dp:epsilon=1 {FACTS} --max-risk 0.16")
    assert (note["verdict"], note["basis"], note["max_risk"]) == ("holds", "proof", 0.16)


def test_an_audit_that_held_by_proof_cannot_stand_in_for_the_total(audited, refused, released, meters):
    released(PROVED)
    meters(numbers=range(30), first_day="2024-01-03")
    record = audited(PROVED.split()[0], basis="proof")
    assert "one release alone" in refused(f"{PROVED} --from 2024-01-03 --to 2024-01-04 {record}")


@pytest.mark.parametrize("period", ["", "--to 2024-01-05"])
def test_a_leak_on_the_same_readings_overrides_a_proof(audited, refused, period):
    assert "it leaks" in refused(f"{PROVED} {period} {audited(PROVED.split()[0], 'leaks')}")


def test_an_earlier_versions_record_can_only_leak(audited, refused):
    def as_format_1(words):
        record = json.loads(Path("audit-out/results.json").read_text())
        del record["settings"]["public"]
        for entry in record["defenses"]:
            del entry["kind"], entry["basis"], entry["code"]
        Path("audit-out/results.json").write_text(json.dumps(record))
        return words

    assert "code" in refused(as_format_1(f"round {audited('round')}"))
    assert "it leaks" in refused(as_format_1(f"{PROVED} {audited(PROVED.split()[0], 'leaks')}"))


@pytest.mark.parametrize("defense", ["mine.py:Doubled+aggregate+dp:epsilon=0.1", "mine.py:Boasts"])
def test_a_guarantee_that_rests_on_a_plug_in_is_claimed_and_proves_nothing(refused, released, defense):
    assert "only claimed" in refused(f"{defense} {FACTS}")
    note = released(f"{defense} {FACTS} --accept-risk x")
    assert (note["guarantee"]["claimed"], note["guarantee"]["risk_bound"], note["total"]) == (True, None, None)
    assert "clip_kwh" not in note["guarantee"]
    assert "proves nothing" in released.printed


def test_a_plug_in_after_the_private_step_keeps_the_proof(released):
    assert released(f"aggregate+dp:epsilon=0.6+mine.py:Doubled {FACTS}")["basis"] == "proof"


def test_a_step_after_the_private_one_gets_one_draw_of_its_noise(released):
    assert released(f"dp:epsilon=0.6+mine.py:LooksTwice {FACTS}")["basis"] == "proof"
    assert not pd.read_parquet("out.parquet")["kwh"].any()


def test_a_breach_of_the_contract_is_never_accepted(refused):
    assert "mixes rows" in refused(f"mine.py:Normalise+dp {FACTS} --accept-risk x", status=2)


@pytest.mark.parametrize("defense", ["dp:delta=0.9", "dp:epsilon=1000000", "dp:epsilon=1000000,delta=0"])
def test_a_worthless_guarantee_is_no_reassurance(refused, released, cli, defense):
    assert "bounds risk only by" in refused(f"{defense} {FACTS}")
    assert released(f"{defense} {FACTS} --accept-risk x")["guarantee"]["risk_bound"] > 0.98
    assert "next to no protection" in released.printed
    assert "next to no protection" in cli("releases")[1]
