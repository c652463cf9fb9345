"""Lower bounds on ε from an attacker's success. One above the claimed ε points to a bug; a low one proves nothing."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import betaincinv, expit
from scipy.stats import binom

from audit.data.readings import Bools, Floats

MAX_EPSILON = 30.0  # no sample of a feasible size can show more
GUESSED_SHARES = (0.05, 0.2, 0.5, 1.0)


def clopper_pearson_epsilon(
    *, false_positives: int, negatives: int, false_negatives: int, positives: int, delta: float, alpha: float = 0.05
) -> float:
    """The bound from independent trials on each of two neighbours, with a threshold chosen beforehand."""
    rates = [
        float(betaincinv(errors + 1, trials - errors, 1 - alpha / 2)) if errors < trials else 1.0
        for errors, trials in ((false_positives, negatives), (false_negatives, positives))
    ]
    return float(np.log(max(1, (1 - delta - rates[0]) / rates[1], (1 - delta - rates[1]) / rates[0])))


def one_run_epsilon(*, correct: int, guesses: int, canaries: int, delta: float, alpha: float = 0.05) -> float:
    """The bound from one run that took in each canary by a fair coin (Steinke, Nasr and Jagielski, 2023)."""
    shortfalls = np.arange(1, correct + 1)

    def p_value(epsilon: float) -> float:
        chance = expit(epsilon)
        near_misses = np.cumsum(binom.pmf(correct - shortfalls, guesses, chance)) / shortfalls
        return binom.sf(correct - 1, guesses, chance) + 2 * canaries * delta * near_misses.max(initial=0)

    return 0.0 if p_value(0) >= alpha else brentq(lambda epsilon: p_value(epsilon) - alpha, 0, MAX_EPSILON)


def epsilon_from_canaries(scores: Floats, included: Bools, *, delta: float, alpha: float = 0.05) -> float:
    """The best one-run bound from guessing "in" for the highest scores and "out" for the lowest.

    A few numbers of guesses are tried, and share the significance level. The canaries' order breaks ties, so it
    must not depend on their coins.
    """
    ranked, bounds = included[np.argsort(scores, kind="stable")], []
    for share in GUESSED_SHARES:
        each_end = int(share * len(ranked) / 2)
        correct = int((~ranked[:each_end]).sum() + ranked[::-1][:each_end].sum())
        level = alpha / len(GUESSED_SHARES)
        bounds.append(
            one_run_epsilon(correct=correct, guesses=2 * each_end, canaries=len(ranked), delta=delta, alpha=level)
        )
    return max(bounds)
