"""Merging the repeats of a row."""

import numpy as np
import pytest

import audit
from audit.scoring.repeats import merge_repeats
from audit.scoring.verdicts import Limits, leak

LIMITS = Limits()


def repeat(risk, reach=0.05, **more):
    return {"metrics": {"risk": {"value": risk, "low": risk - reach, "high": risk + reach}}} | more


def merged(*rows, limits=LIMITS):
    return merge_repeats(rows, limits)


def test_repeats_that_disagree_widen_the_interval_up_to_their_own():
    risk = merged(*(repeat(value, 0.02) for value in (0.6, 0.7, 0.8)))["metrics"]["risk"]
    assert risk == {"value": 0.7, "low": 0.58, "high": 0.82, "sd": 0.1}


def test_many_repeats_pin_the_mean_down():
    risk = merged(*(repeat(value) for value in (0.6, 0.8) * 10))["metrics"]["risk"]
    assert 0.62 < risk["low"] < 0.65


@pytest.mark.parametrize(
    "other", [repeat(0.3), repeat(0), {"metrics": {"risk": None}}, {"metrics": {}, "error": "MemoryError"}]
)
def test_a_clear_leak_stays_a_leak_whatever_the_other_repeat(other):
    for rows in ([repeat(0.8), other], [other, repeat(0.8)]):
        assert leak(merged(*rows), LIMITS)


def test_one_leaking_repeat_is_not_averaged_into_the_limits():
    row = merged(*[repeat(0, 0.01)] * 49, repeat(0.5))
    assert row["strongest_repeat"]
    assert 0.4 < row["metrics"]["risk"]["low"] < 0.45


def test_one_repeat_is_held_to_the_limits_that_were_set():
    assert "strongest_repeat" not in merged(repeat(0.3), repeat(0), limits=Limits(risk=0.5))


def test_a_crash_shows_where_nothing_leaks():
    assert "error" in merged(repeat(0), {"metrics": {}, "error": "MemoryError"})


@pytest.mark.parametrize("repeats", [2, 10])
def test_repeats_at_the_limit_rarely_leak_by_luck(repeats):
    draws = np.random.default_rng(0).normal(LIMITS.risk, 0.05 / 1.96, (1000, repeats))
    assert sum(bool(leak(merged(*map(repeat, each)), LIMITS)) for each in draws) <= 40


@pytest.mark.parametrize(("p_value", "leaks"), [(0.004, True), (0.006, False)])
def test_the_few_leak_in_any_repeat_at_a_split_error_rate(p_value, leaks):
    missed = repeat(0, few={"text": "0 of 5", "p_value": 1, "leaks": False})
    found = repeat(0, few={"text": "5 of 5", "p_value": p_value, "leaks": True})
    assert merged(missed, found)["few"] == {"text": "5 of 5", "p_value": 2 * p_value, "leaks": leaks}


def test_two_repeats_give_possible_intervals_and_keep_a_leak():
    options = {"attacks": "mean-load", "defenses": "noise:kw=1/4/16", "households": 120, "days": 7, "folds": 2}
    once, twice = (audit.run(repeats=repeats, **options) for repeats in (1, 2))
    assert once.verdicts["noise:kw=1"] == twice.verdicts["noise:kw=1"] == "leaks"
    for row in twice.record["results"]:
        for name, figure in filter(lambda pair: pair[1], row["metrics"].items()):
            assert {"risk": -1, "exposed": -0.01}.get(name, 0) <= figure["low"] <= figure["high"] <= 1
    assert twice.differences()[["low", "high"]].abs().max().max() <= 1
