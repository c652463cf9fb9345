from contextlib import suppress
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from audit.contracts import NoNoise
from audit.data.readings import Readings, numbered
from audit.plugins.specs import defenses_from
from audit.publishing import subtraction
from audit.publishing.entry import Entry
from audit.publishing.ledger import Ledger
from audit.publishing.refusal import ReleaseRefused
from audit.publishing.rows import sum_rows

HOME = "meter-0007"


@pytest.fixture
def sums(released):
    """The exact sums of in.parquet as sum × day, in kWh and NaN where withheld, and the sum that has HOME."""

    def run(words):
        run.note = released(f"{words} --accept-risk x --key key.csv")
        frame = pd.read_parquet("out.parquet")
        daily = frame.groupby(["household_id", frame.timestamp.dt.day])["kwh"].sum().unstack()
        return daily, pd.read_csv("key.csv", index_col=0)["pseudonym"].get(HOME)

    return run


def gap(kwh):
    kwh[7, 1, 5] = np.nan


def one_watt_hour_more(kwh):
    kwh[7, 1, 5] += 0.001


def two_readings_swapped(kwh):
    kwh[7, 1, 5:7] = kwh[7, 1, 6:4:-1].copy()


def missing(daily):
    return [(name, day) for (name, day), kwh in daily.stack(future_stack=True).items() if np.isnan(kwh)]


@pytest.mark.parametrize("change", [gap, one_watt_hour_more, two_readings_swapped])
@pytest.mark.parametrize("defense", ["aggregate:size=4", "aggregate:size=4+coarsen:minutes=120+round:wh=1"])
def test_a_day_whose_readings_have_changed_is_withheld_from_its_sum_and_nothing_else(meters, sums, change, defense):
    meters(days=3, change=change)
    first, own = sums(defense)
    meters(days=3)
    for _ in range(2):
        again, _ = sums(defense)
        assert missing(again) == [(own, 2)]
        pd.testing.assert_frame_equal(again.fillna(first), first)
    assert sums.note["sums"][own]["withheld_days"] == ["2024-01-02"]


@pytest.mark.parametrize("order", [1, -1])
def test_another_recipe_is_withheld_where_a_home_has_a_gap(meters, sums, order):
    meters(change=gap)
    first, second = ["aggregate:size=4+coarsen:minutes=120", "coarsen:minutes=120+aggregate:size=4"][::order]
    _, own = sums(first)
    assert missing(sums(second)[0]) == [(own, 2)]


def test_joined_sums_do_not_show_what_a_quorum_withheld(meters, sums):
    """Twelve readings less the two sums of four that were released would be the one home that is left of the third."""
    raw = meters()
    sums("aggregate:size=4")
    key = pd.read_csv("key.csv", index_col=0)["pseudonym"]
    others = np.flatnonzero((key == key[HOME]) & (raw.ids != HOME))
    meters(first_day="2024-01-03", change=lambda kwh: kwh.__setitem__((others, 1, 5), np.nan))
    sums("aggregate:size=4")
    assert list(sums("aggregate:size=12")[0]) == [3]


def test_the_same_sums_can_be_written_again_and_over_a_longer_period(meters, sums):
    meters(days=4, change=gap)
    first, _ = sums("aggregate:size=4 --from 2024-01-02 --to 2024-01-03")
    whole, _ = sums("aggregate:size=4")
    assert not missing(whole)
    pd.testing.assert_frame_equal(whole[[2, 3]], first)


def test_a_leaver_costs_no_other_sum(meters, sums):
    meters(days=3)
    first, own = sums("aggregate:size=4")
    meters(days=3, numbers=[number for number in range(12) if number != 7])
    pd.testing.assert_frame_equal(sums("aggregate:size=4")[0], first.drop(own))


CAP = """
import audit

class Cap(audit.Defense):
    def apply(self, readings, noise, groups=None):
        return readings.with_kwh(readings.kwh.clip(max=5))
"""


@pytest.mark.parametrize("other", ["cap.py:Cap+aggregate:size=4", "battery+aggregate:size=4"])
def test_a_step_that_may_change_one_home_alone_withholds_every_day_released_before(meters, sums, refused, other):
    Path("cap.py").write_text(CAP)
    meters(days=3, change=lambda kwh: np.add(kwh[7], 9, out=kwh[7]))
    sums("aggregate:size=4 --to 2024-01-02")
    assert "Even --accept-risk" in refused(f"{other} --to 2024-01-02 --accept-risk x")
    assert list(sums(other)[0]) == [3]


def test_an_edited_plug_in_is_another_recipe(meters, sums, refused):
    meters()
    Path("cap.py").write_text(CAP)
    assert not missing(sums("cap.py:Cap+aggregate:size=4")[0]) + missing(sums("cap.py:Cap+aggregate:size=4")[0])
    Path("cap.py").write_text(CAP.replace("5", "2.99"))
    assert "released before" in refused("cap.py:Cap+aggregate:size=4 --accept-risk x")


def test_a_recipe_that_carries_over_days_loses_the_whole_sum(meters, sums):
    meters(change=gap)
    first, own = sums("battery+aggregate:size=4")
    meters()
    again, name = sums("battery+aggregate:size=4")
    pd.testing.assert_frame_equal(again, first.drop(own))
    assert (pd.isna(name), sums.note["households"]) == (True, 8)


@pytest.mark.parametrize(("epsilon", "status"), [(1, 0), (1000, 1)])
def test_exact_sums_after_private_ones_are_withheld_only_if_those_had_next_to_no_noise(
    cli, meters, sums, epsilon, status
):
    meters()
    sums(f"aggregate:size=4+dp:epsilon={epsilon} --from 2024-01-01 --to 2024-01-02 --interval-minutes 60")
    assert cli("protect", "in.parquet", "--defense=aggregate:size=4", "--accept-risk=x", "--out=x.csv")[0] == status


def test_sums_that_share_a_digest_are_withheld_together(meters, sums, monkeypatch):
    monkeypatch.setattr(subtraction, "MAX_DIGESTS", 2 * 3)
    monkeypatch.setattr("audit.data.readings.BLOCK_CELLS", 250)
    meters(numbers=range(24), change=gap)
    _, own = sums("aggregate:size=4")
    meters(numbers=range(24))
    withheld = missing(sums("aggregate:size=4")[0])
    assert (own, 2) in withheld
    assert [day for _, day in withheld] == [2, 2]


def test_series_of_all_but_one_of_its_homes_withhold_a_sum(meters, sums, released):
    meters(numbers=[number for number in range(12) if number != 7])
    released("none --to 2024-01-01 --accept-risk 'they agreed'")
    meters()
    daily, own = sums("aggregate:size=4")
    assert missing(daily) == [(own, 1)]


def test_after_a_sum_such_series_are_refused(meters, sums, released, refused):
    meters()
    sums("aggregate:size=12")
    meters(numbers=range(9))
    released("round --accept-risk x")
    meters(numbers=[9, 10])
    assert "a home that is not among them" in refused("round --accept-risk x")
    meters()
    released("round --accept-risk x")


RECIPES = ["aggregate:size={}", "aggregate:size={}+coarsen:minutes=1440", "coarsen:minutes=1440+aggregate:size={}"]


def equations(ledger, spec, kwh, homes):
    """Release one day of two readings a home. Gives each published value as its weight on every home's readings."""
    (defense,), fleet = defenses_from([spec]), Readings(kwh[homes, None], numbered(len(kwh))[homes], date.min)
    places = ledger.admit(fleet.ids)
    new = Entry(defense=spec, kind="sums", start_day=1, stop_day=2, groups=ledger.spread(places))
    new, rows = sum_rows(new, ledger, defense, fleet, places, {})
    ledger.entries.append(new)
    weights = []
    for reading in np.eye(kwh.size).reshape(-1, *kwh.shape):
        alone = fleet.with_kwh((reading + 0 * kwh)[homes, None]).take(rows.order)
        weights.append(defense.apply(alone, NoNoise(), rows.row_of_home[rows.order]).kwh.ravel())
    return np.transpose(weights)[~np.isnan(weights[0])]


def solvable(seed):
    """Whether some combination of a few releases depends on one home alone. A changed reading is a new unknown."""
    rng, ledger, homes, releases = np.random.default_rng(seed), Ledger(b"salt"), 12, 4
    kwh, version = rng.random((homes, 2)), np.zeros(2 * homes, int)
    kwh[rng.random(kwh.shape) < rng.choice([0, 0.05, 0.3])] = np.nan
    system = [np.zeros((1, 2 * homes, releases))]
    for number in range(releases):
        if number and rng.random() < 0.4:
            at = rng.integers(kwh.size)
            kwh.flat[at], version[at] = rng.choice([rng.random(), np.nan]), number
        spec = rng.choice(RECIPES).format(rng.choice([3, 3, 6, 9]))
        with suppress(ReleaseRefused):
            weights = equations(ledger, spec, kwh, np.sort(rng.permutation(homes)[int(rng.random() < 0.2) :]))
            system.append(weights[:, :, None] * np.eye(releases)[version])
    unknowns = np.concatenate(system).reshape(-1, homes, 2 * releases)
    ranks = [np.linalg.matrix_rank(np.delete(unknowns, home, 1).reshape(len(unknowns), -1)) for home in range(homes)]
    return min(ranks) < np.linalg.matrix_rank(unknowns.reshape(len(unknowns), -1))


def test_no_series_of_releases_can_be_solved_for_one_home(monkeypatch):
    assert not any(map(solvable, range(60)))
    monkeypatch.setattr(subtraction, "_subtractable", lambda *_: False)
    assert any(map(solvable, range(60)))
