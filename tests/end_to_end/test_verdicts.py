"""Real audits of 6,000 homes: some that hold, and releases that once held although they leak."""

import json

import numpy as np
import pytest

import attacks
import audit
from audit.data.readings import load
from audit.simulator.fleets import Simulation
from tests.end_to_end import leaky

HOMES = 6000
LARGE = np.arange(18) * 300


@pytest.fixture(scope="module")
def homes():
    return load(Simulation(HOMES, days=7, slots=24))


@pytest.fixture(scope="module")
def with_premises(homes):
    """Eighteen of the meters are factories."""
    kwh = homes.kwh.copy()
    kwh[LARGE] *= 300 / np.abs(kwh[LARGE]).mean((1, 2), keepdims=True)
    return homes.with_kwh(kwh)


def detached(defense):
    return type(f"Detached{defense.__name__}", (defense,), {"kind": "detached"})


def entry(data, defense, attack, **options):
    return audit.run(data=data, attacks=[attack], defenses=[defense], device="cpu", **options).record["defenses"][1]


def test_pure_noise_holds_by_the_attacks_passes_the_gate_and_is_released(cli, tmp_path, monkeypatch):
    shorter = {"synthnet": "synthnet:steps=10", "trees": "trees:trees=50"}
    monkeypatch.setattr(attacks, "PANEL", tuple(shorter.get(spec, spec) for spec in attacks.PANEL))
    audit.simulate(out=tmp_path, households=HOMES, days=7, interval_minutes=60, secret="away", share=0.1)
    noise = "--defense=noise:kw=1e6"
    status, _, errors = cli("run", "--data=readings.parquet", noise, "--folds=2", "--device=cpu", "--require-holds")
    control, noisy = json.loads((tmp_path / "audit-out/results.json").read_text())["defenses"]
    assert status == 0, errors
    assert (control["verdict"], noisy["verdict"], noisy["basis"]) == ("leaks", "holds", "attacks")
    assert noisy["covers"]["questions"] == ["detect", "identify", "locate", "member"]
    assert cli("protect", "readings.parquet", noise, "--out=release.parquet")[0] == 1
    assert cli("protect", "readings.parquet", noise, "--out=release.parquet", "--audit=audit-out")[0] == 0
    assert json.loads((tmp_path / "release.parquet.json").read_text())["verdict"] == "holds"


@pytest.mark.parametrize(
    ("defense", "remedy"),
    [
        (leaky.NewPseudonymEachDay, 'kind = "detached"'),
        (leaky.Memoriser, 'kind = "detached"'),
        (leaky.CopiesOutliers, 'kind = "detached"'),
        (leaky.FixedSeed, "fixed seed"),
        (detached(leaky.FixedSeed), "fixed seed"),
    ],
)
def test_a_breach_of_contract_is_refused(homes, defense, remedy):
    with pytest.raises(audit.AuditError, match=remedy):
        entry(homes, defense, "presence")


@pytest.mark.parametrize("defense", [leaky.NewPseudonymEachDay, leaky.Memoriser, leaky.WholeKwh])
def test_declaring_rows_detached_hides_nothing(homes, defense):
    found = entry(homes.take(np.arange(600)), detached(defense), "presence")
    assert (found["kind"], found["verdict"]) == ("detached", "leaks")


def test_noise_in_whole_kwh_leaks(homes):
    assert entry(homes.take(np.arange(600)), leaky.WholeKwh, "uniqueness")["verdict"] == "leaks"


@pytest.mark.parametrize(
    ("defense", "attack"),
    [
        ("noise:kw=100", "uniqueness:known=all"),
        ("aggregate:size=200+coarsen:minutes=1440", "group-member"),
        (detached(leaky.CopiesOutliers), "presence"),
    ],
)
def test_a_share_does_not_hide_the_largest_premises(with_premises, defense, attack):
    found = entry(with_premises, defense, attack)
    assert found["verdict"] == "leaks"
    assert "largest premises" in found["reason"] or "copied" in found["reason"]


def test_a_dominated_sum_cannot_hold_even_where_membership_is_public(with_premises):
    found = entry(with_premises, "aggregate:size=200+coarsen:minutes=1440", "mean-load", public="membership")
    assert found["verdict"] == "inconclusive" and "over 15% of the energy" in found["reason"]
    assert "assumed to be public" in found["caveats"][0]
    drowned = entry(with_premises, "aggregate:size=200+noise:kw=1e6", "mean-load", public="membership")
    assert "15%" not in drowned["reason"]


def test_noise_that_comes_off_again_drowns_no_home(homes):
    found = entry(homes.take(np.arange(100)), "aggregate:size=2" + leaky.WholeKwh(), "mean-load", public="membership")
    assert "over 15% of the energy" in found["reason"]


def test_one_private_sum_holds_by_proof_without_the_panel():
    small = {"households": 50, "days": 2, "attacks": ["mean-load"]}
    defenses = [f"aggregate:size=50+dp:epsilon={epsilon}" for epsilon in (0.6, 1)] + ["dp:epsilon=0.6"]
    _, proved, weak, too_few_series = audit.run(defenses=defenses, **small).record["defenses"]
    assert (proved["verdict"], proved["basis"]) == ("holds", "proof")
    assert (weak["verdict"], weak["basis"]) == ("inconclusive", None) and "0.1503" in weak["reason"]
    assert too_few_series["verdict"] == "inconclusive" and "50 series" in too_few_series["reason"]


def test_a_gate_that_cannot_be_met_fails_before_any_attack(cli, tmp_path, caplog):
    status, *_ = cli("run", "--households=300", "--days=2", "--defense=aggregate:size=100", "--require-holds")
    record = json.loads((tmp_path / "audit-out/results.json").read_text())
    assert (status, record["results"]) == (1, [])
    assert "30 sums" in caplog.text and "audit plan" in caplog.text
