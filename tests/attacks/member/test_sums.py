import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d
from sklearn.metrics import roc_auc_score

import audit
from attacks.member.sums import GroupMember
from audit.contracts.member import SumAttack, SumKnowledge
from audit.data.readings import Readings, load, numbered
from audit.harness.games.group_member import trials
from audit.simulator.fleets import FIRST_DAY, Simulation
from defenses.aggregate import Aggregate

SMALL = {"households": 150, "days": 14, "interval_minutes": 60}
BOTH = "group-member:knows=everyone/target"


def rows(attack, defense, **options):
    record = audit.run(attacks=[attack], defenses=[defense], **(options or SMALL)).record
    return [row for row in record["results"] if row["defense"] == record["defenses"][-1]["defense"]]


def auc(row):
    return row["metrics"]["auc"]["value"]


def test_least_squares_recovers_every_member():
    rng = np.random.default_rng(0)
    homes, groups = Readings(rng.gamma(2, size=(200, 14, 24)), numbered(200), FIRST_DAY), np.arange(200) % 13
    sums = Aggregate().apply(homes, audit.NoiseSource(rng), groups)
    scores = GroupMember().scores(SumKnowledge(homes, sums, np.bincount(groups), Aggregate(), rng))
    inside = groups[:, None] == np.arange(13)
    assert scores[inside].min() > 3 > 0 > scores[~inside].max()


def test_the_game_adds_exact_sums_of_15_as_its_control():
    record = audit.run(attacks=[BOTH], **SMALL).record
    assert [(row["defense"], row["verdict"]) for row in record["results"]] == [("aggregate:size=15", "leaks")] * 2
    assert auc(record["results"][0]) == 1
    assert [(skip["defense"], skip["blocks"]) for skip in record["skipped"]] == [("none", False)] * 2


@pytest.mark.parametrize("then", ["noise:kw=1", "round:wh=3000", "battery", "dp:epsilon=1e4,clip_kw=0.3"])
def test_lightly_protected_sums_leak_to_both_attackers(then):
    assert [row["verdict"] for row in rows(BOTH, f"aggregate+{then}")] == ["leaks", "leaks"]


def test_sums_under_pure_noise_score_chance():
    assert [auc(row) for row in rows(BOTH, "aggregate+noise:kw=1e6")] == pytest.approx([0.5, 0.5], abs=0.1)


@pytest.mark.parametrize(
    "patterned",
    [
        lambda wild, rng: 100 * np.rint(wild / 100),
        lambda wild, rng: wild * (rng.random(wild.shape) < 0.5),
        lambda wild, rng: gaussian_filter1d(wild, 3, axis=2),
        lambda wild, rng: np.repeat(wild[..., ::2], 2, 2) * np.tile([1, -1], 12),
        lambda wild, rng: wild - wild.mean(2, keepdims=True),
        lambda wild, rng: wild[:, :1],
    ],
    ids=["steps", "half of the cells", "smooth", "pairs that cancel", "cancels over the day", "repeated daily"],
)
def test_noise_with_a_pattern_is_taken_off_the_sums(patterned):
    homes, rng = load(Simulation(150, days=28, slots=24)), np.random.default_rng(0)
    groups = np.arange(150) % 10
    sums = Aggregate().apply(homes, audit.NoiseSource(rng), groups)
    sums = sums.with_kwh(sums.kwh + patterned(rng.normal(0, 2000, sums.kwh.shape), rng))
    scores = GroupMember().scores(SumKnowledge(homes, sums, np.bincount(groups), Aggregate(), rng))
    assert roc_auc_score((groups[:, None] == np.arange(10)).ravel(), scores.ravel()) > 0.6


def test_a_few_exact_sums_among_noise_leak():
    class FewExact(Aggregate):
        def apply_to_group(self, parts, noise):
            total = super().apply_to_group(parts, noise)
            return total.with_kwh(total.kwh + noise.rng.normal(0, 1e6, total.kwh.shape) * (noise.rng.random() > 0.1))

    assert rows("group-member", FewExact, **SMALL | {"households": 1500})[0]["verdict"] == "leaks"


def test_withheld_values_give_members_away_under_any_noise():
    readings = load(Simulation(150, days=14, slots=24))
    readings.kwh[np.random.default_rng(0).random(readings.kwh.shape) < 0.1] = np.nan
    assert rows("group-member", "aggregate:size=5,quorum=5+noise:kw=1e6", data=readings)[0]["verdict"] == "leaks"


def test_the_target_attacker_uses_no_other_home():
    homes, rng = load(Simulation(60, days=7, slots=24)), np.random.default_rng(0)
    sums = Aggregate().apply(homes, audit.NoiseSource(rng), np.arange(60) % 4)
    among_all, alone = (
        GroupMember(knows="target").scores(SumKnowledge(known, sums, np.full(4, 15), Aggregate(), rng))[0]
        for known in (homes, homes.take(np.arange(1)))
    )
    assert alone == pytest.approx(among_all, abs=1e-3)


@pytest.mark.parametrize("sizes", [[15, 15], [5, 40, 7, 20], [90, 6, 4]])
def test_every_home_and_sum_is_as_often_in_as_out(sizes):
    own = np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes))
    homes, sums = trials(own)
    inside = own[homes] == sums
    assert inside.sum() == min(sum(sizes), 2 * (sum(sizes) - max(sizes)))
    assert sorted(homes[inside]) == sorted(homes[~inside]) and sorted(sums[inside]) == sorted(sums[~inside])


def test_order_betrays_nothing():
    class Peeker(SumAttack):
        def scores(self, knowledge):
            return -np.abs(np.arange(len(knowledge.candidates))[:, None] / 15 - np.arange(len(knowledge.sums)))

    assert auc(rows(Peeker, "aggregate")[0]) == pytest.approx(0.5, abs=0.1)


def test_large_sums_are_built_from_the_whole_fleet():
    rng = np.random.default_rng(0)
    fleet = Readings(rng.gamma(2, 0.2, (8000, 2, 24)), numbered(8000), FIRST_DAY)
    (row,) = rows("group-member", "aggregate:size=2000+dp", data=fleet, households=100)
    assert (row["population"], row["group_size"], row["sample"]["groups"]) == (8000, 2000, 4)
    assert auc(row) == pytest.approx(0.5, abs=0.03)
    assert "at least 60,000 homes" in row["reason"]


def test_a_single_sum_blocks_the_verdict():
    record = audit.run(attacks=["group-member"], defenses=["aggregate:size=100"], **SMALL).record
    assert [skip["blocks"] for skip in record["skipped"]] == [False, True]
