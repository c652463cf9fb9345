import numpy as np
import pytest

from audit.harness.games.redraws import exposed_over_draws
from audit.scoring.rows import Skip
from audit.scoring.verdicts import Limits, attack_verdict, defense_verdict

LIMITS = Limits()


def row(risk=(0, -0.05, 0.05), exposed=(0, -0.005, 0.005), groups=1000, positives=500, **fields):
    figures = {"auc": risk, "risk": risk, "exposed": exposed}
    return {
        "attack": "trees",
        "question": "detect",
        "secret": "pool",
        "guess": False,
        "metrics": {
            name: each and dict(zip(("value", "low", "high"), each, strict=True)) for name, each in figures.items()
        },
        "sample": {"households": 1000, "groups": groups, "positives": positives},
    } | fields


LEAKING = row(risk=(0.8, 0.7, 0.9))


@pytest.mark.parametrize(
    ("attacked", "control", "verdict", "words"),
    [
        (LEAKING, LEAKING, "leaks", "risk is at least 0.700"),
        (row(exposed=(0.03, 0.02, 0.04)), None, "leaks", "exposed is at least 0.020"),
        (row(risk=(0.8, 0.7, 0.9), groups=5), None, "leaks", "risk"),
        (row(), LEAKING, "holds", "within the limits"),
        (row(), row(), "inconclusive", "no leak on its control"),
        (row(), None, "inconclusive", "no leak on its control"),
        (row(risk=(0, -0.05, 0.2)), LEAKING, "inconclusive", "about 4,400 homes would decide"),
        (row(exposed=(0, -0.01, 0.02)), LEAKING, "inconclusive", "exposed spans"),
        (row(risk=(-0.5, -0.6, -0.4)), LEAKING, "inconclusive", "below chance"),
        (row(groups=10), LEAKING, "inconclusive", "at least 3,000 homes"),
        (row(positives=19), LEAKING, "inconclusive", "too hopeful"),
        (row(risk=None), LEAKING, "inconclusive", "undefined"),
        (row(metrics={}, error="MemoryError"), LEAKING, "inconclusive", "MemoryError"),
        (row(guess=True), LEAKING, "inconclusive", "guessing"),
    ],
)
def test_an_attacks_verdict(attacked, control, verdict, words):
    given, reason = attack_verdict(attacked, control, LIMITS)
    assert given == verdict and words in reason


def judged(attacked, control=LEAKING):
    return attacked | {"verdict": attack_verdict(attacked, control, LIMITS)[0]}


HOLDING = judged(row())
SKIP = Skip("morph", "coarsen", "no truth", "locate")


@pytest.mark.parametrize(
    ("rows", "skipped", "whole_panel", "verdict"),
    [
        ([HOLDING], [], True, "holds"),
        ([HOLDING], [], False, "inconclusive"),
        ([HOLDING, judged(LEAKING)], [], False, "leaks"),
        ([HOLDING], [SKIP], True, "holds"),
        ([HOLDING], [SKIP._replace(blocks=True)], True, "inconclusive"),
        ([HOLDING, judged(row(metrics={}, error="ValueError"))], [], True, "inconclusive"),
        ([HOLDING, judged(row(risk=(0.05, 0, 0.15)))], [], True, "inconclusive"),
        ([HOLDING, judged(row(), control=row())], [], True, "holds"),
        ([HOLDING, judged(row(secret="ev"), control=row())], [], True, "inconclusive"),
        ([HOLDING, judged(row(question="member"), control=None)], [], True, "inconclusive"),
        ([judged(row(guess=True))], [], True, "inconclusive"),
        ([], [], True, "inconclusive"),
    ],
)
def test_a_defenses_verdict(rows, skipped, whole_panel, verdict):
    assert defense_verdict(rows, skipped, whole_panel, LIMITS)[0] == verdict


def redrawn(labels, scores_of_draw):
    return exposed_over_draws(labels, scores_of_draw(0), np.arange(len(labels)), scores_of_draw, 0)


def test_fresh_noise_decides_what_one_draw_cannot_and_hides_no_exposed_home():
    labels = np.arange(6000) % 2 == 0

    def noise(draw):
        return np.random.default_rng(draw).random(6000)

    hidden = redrawn(labels, noise)
    assert hidden["high"] - hidden["value"] < 0.004 and hidden["high"] < LIMITS.exposed
    assert redrawn(labels, lambda draw: noise(draw) + labels * (np.arange(6000) < 180))["low"] > LIMITS.exposed
    assert redrawn(labels, lambda draw: None if draw else noise(0)) is None
