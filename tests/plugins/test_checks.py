"""Each check catches the fault that it is for, and the adapters learn."""

import threading

import numpy as np
import pytest
from sklearn.svm import LinearSVC
from torch import nn

import audit
from audit import Attack, ClassifierAttack, Defense, ModuleAttack, check_attack, check_defense


def made(base, **members):
    return type("Faulty", (base,), members)


def mean_kw(self, release):
    return release.filled_kw().mean((1, 2))


def unseeded(self, knowledge):
    self.shift_ = np.random.default_rng().random() * 1e3
    return self


def in_place(self, readings, *_):
    readings.kwh[:] *= 2
    return readings


@pytest.mark.parametrize(
    ("members", "rule"),
    [
        ({"detect": mean_kw, "fit": lambda self, knowledge: None}, "return self"),
        ({"detect": lambda self, release: release.kwh.mean((1, 2))}, "finite"),
        ({"detect": lambda self, release: release.filled_kw().mean(1)}, "one score for each row"),
        ({"detect": lambda self, release: np.arange(len(release))}, "neither on its place"),
        ({"detect": lambda self, release: mean_kw(self, release) + self.shift_, "fit": unseeded}, "knowledge.rng"),
        ({"detect": lambda self, release: mean_kw(self, in_place(self, release))}, "untouched"),
        ({"questions": ("locate",), "locate": lambda self, release, slots: release.kwh > 1}, "`slots` a day"),
        ({"questions": "detect"}, "questions must be a tuple"),
        ({"detect": mean_kw, "lock": threading.Lock()}, "picklable"),
    ],
)
def test_a_faulty_attack_is_caught(members, rule):
    with pytest.raises(AssertionError, match=rule):
        check_attack(made(Attack, **members))


@pytest.mark.parametrize(
    ("apply", "rule"),
    [
        (in_place, "untouched"),
        (lambda self, readings, *_: readings.kwh, "must give Readings"),
        (lambda self, readings, *_: readings.between(0, 7), "same days"),
        (lambda self, readings, *_: readings.with_kwh(readings.kwh + np.inf), "infinities"),
        (lambda self, readings, *_: readings.with_kwh(np.random.default_rng().normal(readings.kwh)), "noise source"),
        (lambda self, readings, *_: readings.with_kwh(readings.kwh - np.nanmean(readings.kwh)), "only on its own"),
    ],
)
def test_a_faulty_defense_is_caught(apply, rule):
    with pytest.raises(AssertionError, match=rule):
        check_defense(made(Defense, apply=apply))


class Margin(ClassifierAttack):
    def classifier(self):
        return LinearSVC()


class Profile(ModuleAttack):
    def module(self, days, slots):
        return nn.Sequential(nn.AvgPool2d((days, 1)), nn.Flatten(), nn.Dropout(0.1), nn.Linear(slots, 1))


@pytest.mark.parametrize("attack", [Margin(), Profile(learning_rate=0.02)], ids=repr)
def test_an_adapter_keeps_the_contract_and_finds_solar_panels(attack):
    check_attack(attack)
    row = audit.run(attacks=[attack], secrets=["solar"], households=80, days=14, folds=2).record["results"][0]
    assert row["verdict"] == "leaks"
    assert row["metrics"]["accuracy"]["low"] > 0.6
