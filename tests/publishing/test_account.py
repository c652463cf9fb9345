import json
import math
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import audit
from audit.contracts.privacy import largest_shift, pure_shift, smallest_epsilon
from audit.data.readings import numbered
from audit.publishing import storage
from audit.publishing.entry import Entry
from audit.publishing.ledger import Ledger, ledger_at, ledger_path
from audit.scoring.proof import largest_mu
from audit.scoring.verdicts import Limits

FACTS = "--from 2024-01-01 --to 2024-01-02 --interval-minutes 60"
FORMAT_1 = Path(__file__).with_name("format-1")  # see its README


def members():
    return pd.read_csv("key.csv").groupby("pseudonym")["household_id"].agg(frozenset).to_dict()


def test_the_same_days_again_and_again_add_up(meters, released, refused):
    meters()
    words = f"aggregate:size=12+dp:epsilon=1 {FACTS} --max-risk 0.16"
    assert released(words)["total"]["epsilon"] == 1
    assert "over the 2 releases of these homes" in refused(words)
    for _ in range(24):
        note = released(f"{words} --accept-risk x")
    assert (note["guarantee"]["epsilon"], note["total"]["releases"]) == (1, 25)
    assert note["total"]["mu"] == pytest.approx(5 * 0.2681, abs=1e-3)
    assert note["total"]["epsilon"] == pytest.approx(6.17, abs=0.05)
    assert "over 25 releases" in released.printed


def test_twelve_months_hold_under_the_same_names_and_a_thirteenth_is_refused(meters, released, refused):
    def month(number):
        """Each month one home leaves and another comes."""
        day = (pd.Timestamp("2024-01-01") + pd.DateOffset(months=number)).date()
        meters(numbers=[*range(number, 12), *range(20, 80 + number)], days=1, first_day=day)
        return f"aggregate:size=20+dp:epsilon={epsilon} --from {day} --to {day} --interval-minutes 60 --key key.csv"

    epsilon = 0.999 * smallest_epsilon(shift=largest_mu(Limits()) / math.sqrt(12), delta=1e-5)
    months = []
    for number in range(12):
        note = released(month(number))
        assert (note["basis"], note["total"]["releases"], note["households"]) == ("proof", number + 1, 72)
        months.append(members())
    assert 0.099 < note["total"]["risk_bound"] <= 0.1
    assert all(each.keys() == months[0].keys() for each in months)
    assert all(len(homes & months[0][name]) > 10 for name, homes in months[1].items())
    assert "over the 13 releases" in refused(month(12))


def test_a_feeder_keeps_its_name_when_others_come_and_go(meters, released):
    names = []
    for day, numbers in (("2024-01-01", range(12)), ("2024-02-01", range(3, 20))):
        ids = meters(numbers=numbers, first_day=day).ids
        pd.DataFrame({"household_id": ids, "feeder": [9 - number // 4 for number in numbers]}).to_csv("feeders.csv")
        released("aggregate:size=4,by=feeder --labels feeders.csv --key key.csv --accept-risk x")
        names.append(pd.read_csv("key.csv", index_col=0)["pseudonym"])
    assert names[0]["meter-0004":].equals(names[1]["meter-0004":"meter-0011"])
    assert names[0]["meter-0000"] not in set(names[1])


def test_each_home_has_a_total_of_its_own(meters, released, refused):
    words = f"aggregate:size=6+dp:epsilon=0.6 {FACTS}"
    meters()
    released(words)
    meters(numbers=range(12, 24))
    assert released(words)["total"]["releases"] == 1
    meters(numbers=range(23, 40))
    assert "leave an epsilon of at most 0.18." in refused(words)
    assert released(words.replace("0.6", "0.18"))["verdict"] == "holds"


def test_a_pure_epsilon_counts_as_its_shift_beside_others(meters, released):
    meters()
    assert released(f"aggregate:size=6+dp:epsilon=0.1,delta=0 {FACTS}")["total"]["risk_bound"] == math.tanh(0.05)
    total = released(f"aggregate:size=6+dp:epsilon=0.3 {FACTS}")["total"]
    assert total["mu"] == pytest.approx(math.hypot(pure_shift(0.1), largest_shift(epsilon=0.3, delta=1e-5)))


def test_later_sums_may_not_break_the_proof_of_earlier_series(meters, released, refused):
    meters()
    released(f"dp:epsilon=0.1 {FACTS}")
    assert "exposed among 12 series" in refused(f"aggregate:size=6+dp:epsilon=0.5 {FACTS}")


def test_releases_without_a_guarantee_are_named_and_stay_out_of_the_total(meters, released):
    meters()
    first = released("coarsen --accept-risk x")
    note = released(f"aggregate:size=6+dp:epsilon=0.6 {FACTS}")
    assert (note["verdict"], note["total"]["releases"]) == ("holds", 1)
    assert note["outside_total"] == [{key: first[key] for key in ("id", "defense", "kind", "first_day", "days")}]
    assert "comes on top" in note["caution"]


def test_the_account_is_shown_and_a_forgotten_release_frees_what_it_spent(cli, meters, released):
    assert cli("releases")[1].startswith("Releases: 0,")
    meters()
    words = f"aggregate:size=6+dp:epsilon=0.6 {FACTS}"
    exact, private = released("coarsen --accept-risk 'odd\x1b[2J'"), released(words)
    shown = cli("releases")[1]
    assert f"{private['id']}  2024-01-01 to 2024-01-02, 12 homes, sums: aggregate:size=6+dp" in shown
    assert "risk accepted: odd\\x1b[2J" in shown
    found = json.loads(cli("releases", "--json")[1])
    assert found == audit.account()
    assert (found["total"], found["outside_total"]) == (private["total"], [exact["id"]])
    assert [cli("releases", "--forget", private["id"])[0] for _ in range(2)] == [0, 2]
    assert released(words)["total"] == private["total"]
    assert cli("releases", "--groups", "typo.npz")[0] == 2


def test_the_account_is_where_it_has_always_been(monkeypatch, tmp_path):
    monkeypatch.delenv("XDG_STATE_HOME")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert ledger_path(None) == tmp_path / ".local/state/meter-audit/groups.npz"


def test_a_file_of_format_1_keeps_its_groups_and_its_days_can_be_released_with_a_warning(meters, released, caplog):
    shutil.copy(FORMAT_1 / "groups.npz", "groups.npz")
    before = audit.account(groups="groups.npz")["releases"]
    assert [(each["first_day"], each["households"]) for each in before] == [("2024-01-01", 24), ("2024-02-01", 30)]
    assert Path("groups.npz").read_bytes() == (FORMAT_1 / "groups.npz").read_bytes()
    shutil.copy(FORMAT_1 / "january-key.csv", "key.csv")
    groups = set(members().values())
    meters(numbers=range(24))
    note = released("aggregate:size=4 --groups groups.npz --key key.csv --accept-risk x")
    assert set(members().values()) == groups
    assert "kept no digests" in caplog.text
    assert len(note["outside_total"]) == 2
    assert audit.account(groups="groups.npz")["releases"][:2] == before

    meters(numbers=range(30), first_day="2024-02-01")
    released("aggregate:size=5 --groups groups.npz --key key.csv --accept-risk x")
    assert all(len({int(home[-2:]) % 3 for home in homes}) == 1 for homes in members().values())  # within feeders


def test_a_newer_file_is_left_alone(cli):
    np.savez("groups.npz", format=storage.FORMAT + 1)
    assert "newer meter-audit" in cli("releases", "--groups", "groups.npz", "--forget", "x")[2]


def test_a_release_costs_the_file_little_more_than_the_homes_that_changed_groups(tmp_path):
    homes, path = 20_000, tmp_path / "groups.npz"
    ids, first = numbered(homes + 300), Entry(defense="", kind="sums", start_day=1, stop_day=2, groups=np.empty(0))
    with ledger_at(path) as ledger:
        for month in range(30):
            own = np.arange(10 * month, homes + 10 * month)
            size = (15, 1000)[month % 2]
            groups = ledger.spread(ledger.admit(ids[own]), own // size)
            ledger.entries.append(replace(first, grouping=f"size={size}", groups=groups))
    assert path.stat().st_size < 25 * homes
    for saved, read in zip(ledger.entries, Ledger.read(path).entries, strict=True):
        np.testing.assert_array_equal(read.groups, saved.groups)
    np.testing.assert_array_equal(ledger.entries[0].groups[ledger.admit(ids[:homes])], np.arange(homes) // 15)
