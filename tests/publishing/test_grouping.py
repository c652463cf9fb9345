from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from audit import AuditError
from audit.publishing.entry import Entry
from audit.publishing.grouping import with_groups
from audit.publishing.ledger import Ledger
from defenses.aggregate import Aggregate


def groups(ledger, homes, size=5, start=0, days=10, column=None, mu=None):
    """The groups of a release, as sets of homes."""
    homes = np.array(list(homes))
    columns = {"feeder": np.array([str(column(home)) for home in homes], object)} if column else {}
    places = ledger.admit(homes)
    days = {"start_day": start, "stop_day": start + days}
    new = Entry(defense="", kind="sums", **days, guarantee=mu and {"mu": mu}, groups=ledger.spread(places))
    ledger.entries.append(with_groups(new, ledger, Aggregate(size=size, by=column and "feeder"), places, columns))
    found = ledger.entries[-1].groups[places]
    return {frozenset(homes[found == group].tolist()) for group in set(found) - {-1}}


@pytest.fixture
def ledger():
    return Ledger(b"salt")


def test_groups_are_reused_for_the_same_days_and_for_later_ones(ledger):
    first = groups(ledger, range(43))
    assert sorted(map(len, first)) == [5] * 5 + [6] * 3
    assert groups(ledger, reversed(range(43))) == groups(ledger, range(43), start=10) == first
    assert groups(Ledger(b"other salt"), range(43)) != first


def test_a_few_newcomers_wait_and_enough_form_their_own_group(ledger):
    first = groups(ledger, range(40))
    assert groups(ledger, range(44)) == first
    assert groups(ledger, range(45)) == first | {frozenset(range(40, 45))}


def test_a_leaver_takes_only_its_group_out_of_days_already_released(ledger):
    first = groups(ledger, range(40))
    assert groups(ledger, range(1, 40), start=5) == {group for group in first if 0 not in group}


def test_on_later_days_nobody_is_withheld_and_whole_groups_stay(ledger):
    first, later = groups(ledger, range(40)), groups(ledger, range(1, 43), start=10)
    assert set().union(*later) == set(range(1, 43))
    assert len(first & later) == 7


def test_another_size_joins_or_splits_the_earlier_groups(ledger):
    first, larger, smaller = (groups(ledger, range(70), size) for size in (10, 15, 5))
    assert sorted(map(len, larger)) == [20, 20, 30]
    for fine, coarse in ((first, larger), (smaller, first)):
        assert all(any(part <= whole for whole in coarse) for part in fine)
    assert groups(ledger, range(70), 15) == larger


def test_groups_that_cut_across_earlier_ones_are_refused(ledger):
    groups(ledger, range(40), column=lambda home: home % 8)
    with pytest.raises(AuditError, match="released before in other groups"):
        groups(ledger, range(40), column=lambda home: home // 5)


def test_sums_whose_noise_drowns_a_home_are_not_bound_by_other_groups_and_bind_none(ledger):
    across, along = (lambda home: home % 8), (lambda home: home // 5)
    assert len(groups(ledger, range(40), column=along, mu=0.2)) == 8
    assert len(groups(ledger, range(40), column=across)) == 8
    assert set().union(*groups(ledger, range(1, 42), column=along, mu=0.2)) == set(range(1, 42))
    with pytest.raises(AuditError, match="released before in other groups"):
        groups(ledger, range(40), column=along, mu=5)


releases = st.tuples(
    st.sets(st.integers(0, 29), max_size=5), st.integers(3, 8), st.integers(0, 3), st.integers(1, 3), st.integers(0, 4)
)


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(st.lists(releases, min_size=2, max_size=6))
def test_no_series_of_releases_can_be_solved_for_fewer_homes_than_a_group(series):
    ledger, sums_of_day = Ledger(b"salt"), {}
    for absent, size, start, days, width in series:
        column = (lambda home, width=width: home // (3 * width)) if width > 2 else None
        try:
            released = groups(ledger, sorted(set(range(30)) - absent), size, start, days, column)
        except AuditError:
            continue
        assert min(map(len, released)) >= size
        for day in range(start, start + days):
            sums_of_day.setdefault(day, []).extend([home in group for home in range(30)] for group in released)
    for sums in map(np.array, sums_of_day.values()):
        _, alike = np.unique(sums[:, sums.any(0)], axis=1, return_counts=True)
        assert alike.min() >= min(size for _, size, *_ in series)


def test_releases_to_different_folders_share_an_owner_only_file(cli, meters, state_folder):
    meters(numbers=range(40))
    members = []
    for folder in "ab":
        words = f"in.parquet --defense aggregate:size=4 --out {folder}/out.csv --key {folder}/key.csv --accept-risk x"
        assert cli("protect", *words.split())[0] == 0
        members.append(set(pd.read_csv(f"{folder}/key.csv").groupby("pseudonym")["household_id"].agg(frozenset)))
    assert members[0] == members[1]
    assert (state_folder / "meter-audit/groups.npz").stat().st_mode & 0o777 == 0o600


def test_a_withheld_home_is_reported_and_in_no_sum(cli, meters, caplog):
    words = [
        "in.parquet",
        "--defense",
        "aggregate:size=4",
        "--out",
        "out.csv",
        "--key",
        "key.csv",
        "--accept-risk",
        "x",
    ]
    energy = meters().kwh.sum()
    cli("protect", *words)
    meters(numbers=range(13))
    assert cli("protect", *words)[0] == 0
    assert "1 of 13 homes are withheld" in caplog.text
    assert pd.read_csv("out.csv")["kwh"].sum() == pytest.approx(energy)
    assert Path("key.csv").read_text().endswith("meter-0012,\n")


@pytest.mark.parametrize("content", [b"", b"household_id,group\n", b"PK\x03\x04 cut short"])
def test_a_damaged_file_of_groups_is_never_replaced(cli, meters, content):
    meters()
    Path("groups").write_bytes(content)
    status, _, errors = cli(
        "protect", *["in.parquet", "--defense", "aggregate:size=4", "--out", "x.csv", "--groups", "groups"]
    )
    assert (status, "is damaged" in errors, Path("groups").read_bytes()) == (2, True, content)
