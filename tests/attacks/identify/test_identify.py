import numpy as np
import pytest

import audit
from audit.contracts.identify import Identifier, Search, View
from audit.data.readings import load
from audit.harness.games import identify
from audit.simulator.fleets import Simulation

HOMES = 120
SMALL = {"households": HOMES, "days": 8, "interval_minutes": 60}
ALL = ["linkage:first_half=released/raw", "uniqueness:known=readings/week/all"]


def altered(change):
    class Altered(audit.Defense):
        def apply(self, readings, noise, groups=None):
            return readings.with_kwh(change(readings.kwh, noise.rng))

    return Altered


def rows(attacks, defense, **options):
    record = audit.run(attacks=attacks, defenses=[defense], **(options or SMALL)).record
    return [row for row in record["results"] if row["defense"] == record["defenses"][-1]["defense"]]


def top1(row):
    return row["metrics"]["top1"]["value"]


def per_home(kwh, rng):
    return rng.lognormal(0, 2, (len(kwh), 1, 1))


def test_every_attacker_breaks_unprotected_readings():
    found = rows(ALL, "none", **SMALL | {"days": 28})
    assert [(row["verdict"], row["population"]) for row in found] == [("leaks", HOMES)] * 5
    assert min(map(top1, found)) > 0.85


def test_a_constant_release_scores_chance():
    for row in rows(ALL, altered(lambda kwh, rng: np.ones_like(kwh))):
        assert top1(row) == pytest.approx(1 / HOMES, abs=1e-6)


def test_pure_noise_does_not_leak():
    assert all(top1(row) < 0.05 and row["verdict"] != "leaks" for row in rows(ALL, "noise:kw=1e6"))


@pytest.mark.parametrize(
    "defense",
    [
        altered(lambda kwh, rng: kwh[:, ::-1, ::-1]),
        altered(lambda kwh, rng: 100 - 1000 * kwh),
        altered(lambda kwh, rng: kwh * per_home(kwh, rng) + per_home(kwh, rng)),
        altered(lambda kwh, rng: rng.permuted(kwh, axis=2)),
        altered(lambda kwh, rng: np.where(rng.random(kwh.shape) < 0.7, np.nan, kwh)),
        altered(lambda kwh, rng: kwh + 1e4 * (rng.random(kwh.shape) < 0.01)),
        "battery",
        "fourier",
        "round:wh=500",
    ],
    ids=["reversed", "negated", "scaled", "shuffled", "thinned", "spiked", "battery", "fourier", "round"],
)
def test_disguises_are_seen_through(defense):
    assert top1(rows(["uniqueness:known=all"], defense)[0]) > 0.8


@pytest.mark.parametrize(("step", "known"), [(1, "readings"), (0.25, "week"), (0.37, "all"), (0.013, "all")])
def test_noise_in_whole_steps_leaves_the_digits(step, known):
    stepped = altered(lambda kwh, rng: kwh + step * np.rint(rng.normal(0, 200 / step, kwh.shape)))
    (row,) = rows([f"uniqueness:known={known}"], stepped)
    assert top1(row) > 0.9 and row["matching"].startswith("digits")


def test_a_few_exposed_homes_leak():
    exposed = altered(lambda kwh, rng: kwh + 1e6 * rng.normal(size=kwh.shape) * (rng.random((len(kwh), 1, 1)) > 0.03))
    assert rows(["uniqueness"], exposed, **SMALL | {"households": 1000})[0]["verdict"] == "leaks"


def test_gaps_give_homes_away_under_any_noise():
    readings = load(Simulation(HOMES, days=8, slots=24))
    readings.kwh[np.random.default_rng(0).random(readings.kwh.shape) < 0.03] = np.nan
    (row,) = rows(["uniqueness:known=all"], "noise:kw=1e6", data=readings)
    assert top1(row) > 0.95 and row["matching"].startswith("gaps")
    assert rows(["uniqueness:known=all"], "dp:epsilon=0.1", data=readings)[0]["verdict"] != "leaks"


def test_homes_that_join_late_do_not_thin_out_the_risk():
    readings = load(Simulation(HOMES, days=28, slots=24))
    readings.kwh[30:, :14] = np.nan
    (row,) = rows(["linkage"], "none", data=readings)
    assert (row["sample"]["households"], row["population"]) == (HOMES, HOMES)
    assert top1(row) > 0.7


def test_a_sample_of_homes_is_looked_for_among_all_rows(monkeypatch):
    monkeypatch.setattr(identify, "MAX_TARGETS", 40)
    monkeypatch.setattr("attacks.identify.linkage.MAX_FIT_HOMES", 80)
    for row in rows(["linkage", "uniqueness"], "none", **SMALL | {"days": 28}):
        assert (row["sample"]["households"], row["population"]) == (40, HOMES)
        assert top1(row) > 0.8


def test_neither_order_nor_names_nor_unknown_slots_betray_a_home():
    class Peeker(Identifier):
        def searches(self, days, slots, rng):
            return [Search(range(1), range(1), range(3), from_release=each) for each in (False, True)]

        def views(self, knowledge):
            sides = knowledge.known, knowledge.release
            yield View("order", *(np.arange(len(side))[:, None] for side in sides))
            yield View("names", *(np.array([[int(name[-3:])] for name in side.ids]) for side in sides))
            yield View("beyond", *(np.nan_to_num(side.kwh[:, 0, 3:]) for side in sides))

    assert top1(rows([Peeker], "none")[0]) < 0.05


def test_what_cannot_apply_is_skipped_with_its_reason():
    record = audit.run(attacks=["linkage", "uniqueness"], defenses=["aggregate"], **SMALL | {"days": 1}).record
    assert [(skip["reason"], skip["blocks"]) for skip in record["skipped"]] == [
        ("a single day has no two halves", False),
        ("it takes a series for each home, and this defense releases sums", False),
        ("it takes a series for each home, and this defense releases sums", False),
    ]


@pytest.mark.parametrize("days", [2, 3])
def test_one_reading_a_day_still_works(days):
    assert all("error" not in row for row in rows(ALL, "coarsen:minutes=1440", **SMALL | {"days": days}))


def test_linkage_matches_the_swiss_homes(shared):
    record = audit.run(attacks=["linkage"], defenses=["coarsen:minutes=60"], data=shared / "data/swiss.parquet").record
    assert [(top1(row) > 0.96, row["population"]) for row in record["results"]] == [(True, 537)] * 2
