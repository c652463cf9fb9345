"""From intervals to `leaks`, `holds` or `inconclusive`. Rows are those of results.json."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from audit.scoring.rows import Row, Skip

Verdict = tuple[str, str]  # the word, and the reason

MIN_GROUPS = 30
MIN_POSITIVES = 20
HOMES_TO_SPARE = 1.1


@dataclass(frozen=True)
class Limits:
    """The highest figures that still hold."""

    risk: float = 0.1
    exposed: float = 0.01

    def figures(self, row: Row) -> list[tuple[str, dict[str, float], float]]:
        """The figures that decide a row, each with its interval and limit."""
        limits = {"risk": self.risk, "exposed": self.exposed}
        return [(name, figure, limit) for name, limit in limits.items() if (figure := row["metrics"].get(name))]


def leak(row: Row, limits: Limits) -> str | None:
    """Why this row leaks, if it does."""
    for name, figure, limit in limits.figures(row):
        if figure["low"] > limit:
            return f"{name} is at least {figure['low']:.3f}, above the limit of {limit:g}"
    return row["few"]["text"] if _few_leak(row) else None


def doubt(row: Row, limits: Limits) -> str | None:
    """Why this row's intervals cannot be said to lie within the limits, if they cannot."""
    if "error" in row:
        return f"the attack failed with {row['error']}"
    metrics, sample = row["metrics"], row["sample"]
    if not (risk := metrics.get("risk")):
        return "the risk is undefined on these homes"
    if sample["groups"] < MIN_GROUPS or sample["positives"] < MIN_POSITIVES:
        growth = max(MIN_GROUPS / max(sample["groups"], 1), MIN_POSITIVES / max(sample["positives"], 1))
        return (
            f"intervals from {sample['groups']} groups and {sample['positives']} positives are too hopeful; it takes "
            f"{MIN_GROUPS} and {MIN_POSITIVES}, so at least {math.ceil(growth * sample['households']):,} homes"
        )
    for name, figure, limit in limits.figures(row):
        if figure["high"] > limit:
            needed = _homes_to_decide(figure, limit, sample["households"])
            return f"the interval of {name} spans its limit of {limit:g}{needed}"
    inverted = metrics.get("inverted_risk")
    if (inverted and inverted["high"] > limits.risk) or ("auc" in metrics and risk["low"] < -limits.risk):
        needed = "" if inverted else _homes_to_decide(risk, -limits.risk, sample["households"])
        return f"the score may be far below chance, which is a signal too{needed}"
    return None


def _homes_to_decide(figure: dict[str, float], limit: float, households: int) -> str:
    """Intervals narrow with the root of the number of homes, if the estimate stays where it is."""
    gap = limit - figure["value"]
    reach = figure["high" if gap > 0 else "low"] - figure["value"]
    if not gap or not 1 < reach / gap < 100:
        return ""
    needed = math.ceil(HOMES_TO_SPARE * households * (reach / gap) ** 2)
    to_two_digits = round(needed, 2 - len(str(needed)))
    return f"; about {to_two_digits:,} homes would decide"


def attack_verdict(row: Row, control: Row | None, limits: Limits) -> Verdict:
    if reason := leak(row, limits):
        return "leaks", reason
    if "few" in row and not row["metrics"]:  # a search for copies, which can only find a leak
        return "inconclusive", row["few"]["text"]
    if row["guess"]:
        return "inconclusive", "a guessing baseline, shown for comparison"
    if "error" not in row and (control is None or not leak(control, limits)):
        return "inconclusive", "the attack shows no leak on its control, so its failure proves nothing" + (
            f"; {reason}" if (reason := doubt(row, limits)) else ""
        )
    if reason := doubt(row, limits):
        return "inconclusive", reason
    return "holds", "within the limits, though the same attack leaks on its control"


class Ruling(NamedTuple):
    """A defense's verdict."""

    verdict: str
    reason: str
    basis: str | None = None  # of `holds`: proof or attacks
    next_step: str | None = None  # what could change an inconclusive verdict


def defense_verdict(rows: Sequence[Row], skipped: Sequence[Skip], whole_panel: bool, limits: Limits) -> Ruling:
    """By the attacks alone. `rows` are this defense's judged rows, and `skipped` its skipped attacks."""
    if leaking := [row for row in rows if row["verdict"] == "leaks"]:
        reason = "leaks to " + ", ".join(dict.fromkeys(_short(row["attack"], row["question"]) for row in leaking))
        return Ruling("leaks", ": ".join([reason, *_about_the_few(leaking)]))
    attacks = [row for row in rows if not row["guess"]]
    doubts = [(row, why) for row in attacks if (why := doubt(row, limits))]
    step = _step_for(doubts)
    if not whole_panel:
        # Where even these attacks cannot decide, more of them would not help.
        reason = "only the whole default panel can show that a defense holds"
        return inconclusive(reason, f"{step}, then add --attack panel" if step else "add --attack panel")
    for skip in skipped:
        if skip.blocks:
            reason = f"{_short(skip.attack, skip.question)} could not run: {skip.reason}"
            return inconclusive(reason, "give that attack what it lacks")
    for row, reason in doubts:
        return inconclusive(f"{_short(row['attack'], row['question'])}: {reason}", step)
    asked = {(row["question"], row["secret"]) for row in attacks}
    answered = {(row["question"], row["secret"]) for row in attacks if row["verdict"] == "holds"}
    if not asked:
        return inconclusive("no attack applies to this release", "add --attack panel")
    if unanswered := sorted(asked - answered, key=str):
        questions = ", ".join(" ".join(filter(None, pair)) for pair in unanswered)
        step = "audit a longer period or more homes, so that the attacks have something to find"
        return inconclusive(f"no attack leaks on its control for: {questions}", step)
    return Ruling("holds", "every attack of the default panel stays within the limits", "attacks")


def inconclusive(reason: str, next_step: str) -> Ruling:
    return Ruling("inconclusive", f"{reason}; {next_step}", None, next_step)


def _about_the_few(leaking: Sequence[Row]) -> list[str]:
    """The gravest finding in words, with re-identification first since it is the plainest."""
    found = [
        (row["question"] != "identify", row["few"]["p_value"], row["few"]["text"]) for row in leaking if _few_leak(row)
    ]
    return [min(found)[2]] if found else []


def _few_leak(row: Row) -> bool:
    return "few" in row and row["few"]["leaks"]


def _step_for(doubts: Sequence[tuple[Row, str]]) -> str:
    if not doubts:
        return ""
    if any("error" in row for row, _ in doubts):
        return "fix what failed, which AUDIT_DEBUG=1 shows in full"
    return "audit more homes"


def _short(attack: str, question: str | None) -> str:
    name = attack.partition(":")[0]
    return f"{name} ({question})" if question else name
