"""Judging the few by themselves, so that a share of the fleet cannot hide them.

Each test is a one-sided binomial test of whether the attack succeeds on a set of homes more often than the limit
allows. The sets are fixed before the attack, and split one error rate among them. A test can only show a leak.
"""

import math
from collections.abc import Callable, Iterable, Mapping

import numpy as np
from scipy.special import bdtrc, expit, logit

from audit.data.readings import Bools, Floats, Ints
from audit.scoring.rows import Few
from audit.scoring.verdicts import Limits

ERROR_RATE = 0.01  # of a row
MEMBER_TESTS = 3  # of sets, of single homes, and of the homes that the attack is surest of
HANDFUL = 5
GROWTH = 1.5  # from one set to the next
ROUNDS = 4  # in which each of the few is drawn in and out
MAX_ROUNDS = 30
SUREST_SHARE = 0.01
MIN_SUREST = 27
# Among the surest 1% of trials, an attack that just keeps to the limit of risk has this many times its usual log odds.
SUREST_ODDS = 3.5
_NOUNS = {"largest": "largest premises", "most unusual": "most unusual homes"}


def nested_sizes(count: int) -> list[int]:
    """From a handful of homes up to all of them."""
    sizes = [min(HANDFUL, count)]
    while sizes[-1] < count:
        sizes.append(min(math.ceil(GROWTH * sizes[-1]), count))
    return sizes


def gravest(findings: Iterable[Few | None]) -> Few | None:
    return min(filter(None, findings), key=lambda each: each["p_value"], default=None)


def _nested_test(wins: Floats, trials: Floats, rate: float, tests: int) -> tuple[int, float]:
    """The size of the set that tells most, and the p-value of all the sets, corrected for their number."""
    hits = np.floor(np.cumsum(wins) + 1e-6).astype(int)
    p_values = bdtrc(hits - 1, np.cumsum(trials).astype(int), min(rate, 1))
    sizes = np.array(nested_sizes(len(wins)))
    # The words may name any set, since the decision rests on the nested ones alone.
    telling = int(sizes[0] + p_values[sizes[0] - 1 :].argmin())
    return telling, min(1.0, tests * len(sizes) * float(p_values[sizes - 1].min()))


def _finding(text: str, whom: str, homes: int, found: int, p_value: float) -> Few:
    return Few(
        text=text, whom=whom, homes=homes, found=found, p_value=float(f"{p_value:.2g}"), leaks=p_value < ERROR_RATE
    )


def few_identified(matchings: Iterable[Floats], few: Mapping[str, Ints], chance: float, limits: Limits) -> Few | None:
    """Each matching has every home's credit, and `few` holds places in it."""
    matchings, findings = list(matchings), []
    for whom, homes in few.items():
        for credit in matchings if len(homes) else ():
            tests = len(few) * len(matchings)
            size, p_value = _nested_test(credit[homes], np.ones(len(homes)), chance + limits.exposed, tests)
            found = round(float(credit[homes[:size]].sum()))
            text = f"{found} of the {size} {_NOUNS[whom]} are re-identified"
            findings.append(_finding(text, whom, size, found, p_value))
    return gravest(findings)


def few_found(trial: Callable[[Ints, int], Floats], few: Mapping[str, Ints], limits: Limits, where: str) -> Few | None:
    """Whether the few score higher as members than as outsiders.

    `trial(homes, round)` draws these homes' sides afresh, and gives 1 for each that scores higher as a member, 0 for
    each that does not, and NaN for each that was not tried.
    """
    homes = np.unique(np.concatenate(list(few.values())))
    if not homes.size:
        return None
    rate, findings = (1 + limits.risk) / 2, []
    outcomes = np.stack([trial(homes, number) for number in range(ROUNDS)], 1)
    wins, trials = np.nansum(outcomes, 1), (~np.isnan(outcomes)).sum(1)
    for whom, own in few.items():
        at = np.searchsorted(homes, own)
        size, p_value = _nested_test(wins[at], trials[at], rate, MEMBER_TESTS * len(few))
        at = at[:size]
        found = int(((wins[at] == trials[at]) & (trials[at] > 0)).sum())
        text = (
            f"{found} of the {size} {_NOUNS[whom]} are found in {where} every time, "
            f"and together they are found in {wins[at].sum():.0f} of {trials[at].sum()} trials"
        )
        findings.append(_finding(text, whom, size, found, p_value))
    if not any(each["leaks"] for each in findings):
        handful = np.searchsorted(homes, np.unique(np.concatenate([own[:HANDFUL] for own in few.values()])))
        return gravest([*findings, _one_found(trial, homes[handful], outcomes[handful], rate, where)])
    return gravest(findings)


def _one_found(
    trial: Callable[[Ints, int], Floats], homes: Ints, outcomes: Floats, rate: float, where: str
) -> Few | None:
    """One home alone can decide by never being missed. Stopping at a miss only makes the test stricter."""
    tests = MEMBER_TESTS * len(homes)
    wins, unbeaten = np.nansum(outcomes, 1), ~(outcomes == 0).any(1)
    for number in range(ROUNDS, MAX_ROUNDS):
        if not unbeaten.any():
            break
        outcome = trial(homes[unbeaten], number)
        wins[unbeaten] += outcome == 1
        unbeaten[unbeaten] = outcome != 0
        most = int(wins.max(initial=0, where=unbeaten))
        if (p_value := tests * rate**most) < ERROR_RATE:
            found = int((wins[unbeaten] == most).sum())
            text = f"{found} of the {len(homes)} most extreme homes can be found in {where}, in {most} of {most} trials"
            return _finding(text, "most extreme", len(homes), found, p_value)
    return None


def surest_found(margins: Floats, won: Bools, limits: Limits) -> Few:
    """The homes whose two scores lie furthest apart. That choice is blind to which of the two was the member's."""
    count = max(MIN_SUREST, int(SUREST_SHARE * len(won)))
    wins = won[np.argsort(-np.abs(margins), kind="stable")[:count]].astype(float)
    rate = float(expit(SUREST_ODDS * logit((1 + limits.risk) / 2)))
    size, p_value = _nested_test(wins, np.ones(len(wins)), rate, MEMBER_TESTS)
    found = int(wins[:size].sum())
    text = f"{found} of the {size} homes that the attack is surest of are found in the release"
    return _finding(text, "surest", size, found, p_value)


def member_wins(margins: Floats, rng: np.random.Generator) -> Bools:
    """Whether each score as a member beats that as an outsider. A coin breaks ties."""
    return np.where(margins == 0, rng.random(len(margins)) < 0.5, margins > 0)
