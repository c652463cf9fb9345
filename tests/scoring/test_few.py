import json

import numpy as np
import pytest

from audit.scoring.few import ERROR_RATE, few_found, few_identified, nested_sizes, surest_found
from audit.scoring.verdicts import Limits

FEW = {"largest": np.arange(60), "most unusual": np.arange(40, 100)}


def trials(rng, chance_of_home):
    return lambda homes, _: (rng.random(len(homes)) < chance_of_home[homes]).astype(float)


def test_the_sets_grow_from_a_handful():
    assert nested_sizes(60) == [5, 8, 12, 18, 27, 41, 60]
    assert nested_sizes(2) == [2]


def test_the_words_say_whom_it_concerns():
    credit = np.zeros(6000)
    credit[:18], credit[4] = 1, 0
    found = few_identified([credit], FEW, 1 / 6000, Limits())
    assert found["leaks"] and found["text"] == "17 of the 18 largest premises are re-identified"
    assert json.loads(json.dumps(found)) == found


@pytest.mark.parametrize("exposed", [1, 3, 18])
def test_homes_that_are_always_found_decide_however_few(exposed):
    chance = np.where(np.arange(100) < exposed, 1, 0.5)
    for seed in range(20):
        assert few_found(trials(np.random.default_rng(seed), chance), FEW, Limits(), "the release")["leaks"]


def test_an_attack_that_just_keeps_to_the_limits_is_seldom_called_a_leak():
    rng, limits, runs = np.random.default_rng(0), Limits(), 1000
    member = [few_found(trials(rng, np.full(100, 0.55)), FEW, limits, "it")["leaks"] for _ in range(runs)]
    identify = [few_identified([1.0 * (rng.random(100) < 0.01)], FEW, 0, limits)["leaks"] for _ in range(runs)]
    margins = rng.normal(0.1777, np.sqrt(2), (runs, 6000))  # the best attack on the largest μ that holds
    surest = [surest_found(each, each > 0, limits)["leaks"] for each in margins]
    assert max(map(np.mean, (member, identify, surest))) <= ERROR_RATE


def test_thirty_exposed_homes_of_any_sort_decide():
    margins = np.random.default_rng(0).normal(size=6000)
    margins[100:130] = 50
    assert surest_found(margins, margins > 0, Limits())["leaks"]
