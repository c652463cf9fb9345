"""The contracts as tests, for authors of attacks and defenses. Each raises `AssertionError` at the first breach."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from audit.contracts import Attack, Component, Defense, Knowledge, NoiseSource
from audit.data.readings import Ints, Readings, Truth, numbered
from audit.data.seeds import generator
from audit.errors import NotApplicable
from audit.harness.run import run
from audit.plugins.specs import attacks_from, defenses_from
from audit.releases.blocks import Block, draw_groups
from audit.releases.contract import ContractBreach, enforce_contract
from audit.simulator.fleets import Simulation

DAYS = 28


def check_attack(attack: Any, *, households: int = 16) -> None:
    """Try an attack (a class, an instance or its text) on a few simulated homes, some with gaps."""
    for each in attacks_from([attack]):
        _check_component(each)
        if isinstance(each, Attack):
            _check_fitting(each, households)
            _check_other_releases(each, households)
        else:
            _check_in_an_audit(each)


def check_defense(defense: Any, *, households: int = 40) -> None:
    """Try a defense (a class, an instance or its text) on a few simulated homes, some with gaps."""
    for each in defenses_from([defense]):
        _check_component(each)
        _check_releasing(each, households)


def _require(component: Component, kept: Any, rule: str) -> None:
    if not kept:
        raise AssertionError(f"{component.spec}: {rule}.")


def _same(one: Any, other: Any) -> bool:
    return np.shape(one) == np.shape(other) and np.allclose(one, other, rtol=1e-3, atol=1e-4, equal_nan=True)


@contextmanager
def _untouched(component: Component, *inputs: Readings) -> Iterator[None]:
    spec, copies = component.spec, [each.kwh.copy() for each in inputs]
    yield
    for each, copy in zip(inputs, copies, strict=True):
        _require(component, np.array_equal(each.kwh, copy, equal_nan=True), "it must leave its input untouched")
    _require(component, component.spec == spec, "it must not change its parameters")


def _homes(count: int) -> tuple[Readings, Truth]:
    readings, truths = Simulation(count, days=DAYS).take_with_truth(np.arange(count))
    readings.kwh[0, :3], readings.kwh[1, 5, 10:14], readings.kwh[-1, -2:] = np.nan, np.nan, np.nan
    return readings, truths["pool"]


def _check_component(component: Component) -> None:
    import cloudpickle

    _require(component, component.clone().spec == component.spec, "a clone must have the same parameters")
    try:
        pickle.loads(cloudpickle.dumps(component))
    except Exception as error:
        raise AssertionError(f"{component.spec}: it must be picklable, to reach a worker.") from error


def _released(defense: Defense, homes: Readings, groups: Ints | None, seed: int = 0) -> Readings:
    return Block(np.arange(len(homes)), groups).released(homes, defense, NoiseSource(generator(seed)))


def _check_releasing(defense: Defense, households: int) -> None:
    homes = _homes(households)[0]
    columns = {name: numbered(2)[np.arange(households) % 2] for name in defense.group_columns}
    groups = draw_groups(defense, np.arange(households), columns)
    _require(defense, groups is None or set(groups) == set(range(groups.max() + 1)), "groups must count from 0")
    try:
        with _untouched(defense):
            enforce_contract(defense, homes, built_in_too=True)
    except ContractBreach as breach:
        raise AssertionError(str(breach)) from None
    release = defense.apply(homes, NoiseSource(generator(0)), groups)
    _require(defense, not np.isinf(release.kwh).any(), "the release must hold no infinities")
    _require(defense, groups is None or not set(release.ids) & set(homes.ids), "a sum must not bear a home's id")
    if (guarantee := defense.guarantee(homes)) is not None:
        keys = {"epsilon", "delta", "unit", "household_epsilon"}
        _require(defense, keys <= guarantee.keys(), f"a guarantee must hold {', '.join(sorted(keys))}")


def _knowledge(households: int, spec: str = "none") -> Callable[[], Knowledge]:
    """Gives fresh copies of what an attacker knows, with the last quarter of the homes held out."""
    (homes, truth), defense = _homes(households), defenses_from([spec])[0]
    groups = draw_groups(defense, np.arange(households), {})
    release, train = _released(defense, homes, groups), np.arange(households * 3 // 4)
    rows, sizes = (train, None) if groups is None else (groups[train], np.bincount(groups))
    return lambda: Knowledge(release, rows, homes.take(train), truth.take(train), defense, "pool", generator(0), sizes)


def _answers(attack: Attack, release: Readings) -> np.ndarray:
    """All that the attack says of each row, side by side."""
    parts = []
    if "detect" in attack.questions:
        scores = np.asarray(attack.detect(release))
        _require(attack, scores.shape == (len(release),), "detect() must give one score for each row")
        _require(attack, np.isfinite(scores).all(), "scores must be finite, also where readings are missing")
        parts.append(scores[:, None])
    if "locate" in attack.questions:
        on = np.asarray(attack.locate(release, 96))
        fits = on.shape == (len(release), release.days, 96) and on.dtype == bool
        _require(attack, fits, "locate() must give booleans as row × day × slot, with `slots` a day")
        parts.append(on.mean(1))
    return np.hstack(parts)


def _check_fitting(attack: Attack, households: int) -> None:
    asked = set(attack.questions)
    _require(attack, asked and asked <= {"detect", "locate"}, "questions must be a tuple of detect, locate or both")
    knowledge = _knowledge(households)
    release, fitted = knowledge().release, attack.clone()
    with _untouched(fitted, release):
        _require(attack, fitted.fit(knowledge()) is fitted, "fit() must return self")
        answers = _answers(fitted, release)
    some = np.arange(len(release))[::-3]
    rule = "a row's answer must depend neither on its place nor on the other rows"
    _require(attack, _same(answers[some], _answers(fitted, release.take(some))), rule)
    rule = "fit() must forget earlier fits, and take all its randomness from knowledge.rng"
    _require(attack, _same(answers, _answers(fitted.fit(knowledge()), release)), rule)
    if type(attack).state is not Attack.state:
        restored = attack.clone().restore(fitted.state())
        _require(attack, _same(answers, _answers(restored, release)), "restore(state()) must give the same answers")


def _check_other_releases(attack: Attack, households: int) -> None:
    knowledge = _knowledge(households, "aggregate:size=2+coarsen:minutes=60")()
    try:
        attack.check(knowledge.release, knowledge.secret)
    except NotApplicable:
        return
    _answers(attack.clone().fit(knowledge), knowledge.release)


def _check_in_an_audit(attack: Component) -> None:
    """Attacks that identify homes or find members have contracts of their own, which their games enforce."""
    options = {"attacks": [attack], "defenses": ["aggregate"], "households": 60, "days": DAYS, "device": "cpu"}
    first, second = (run(**options).record["results"] for _ in range(2))
    for row in first:
        _require(attack, "error" not in row, f"it failed with {row.get('error')} under {row['defense']}")
    _require(attack, first == second, "all its randomness must come from knowledge.rng")
