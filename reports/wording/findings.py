"""What one attack found, in words."""

from typing import Any

import numpy as np

from reports.record import Row, Topic, few_leak, grouped, main_score, risk_of, topic_of, worst
from reports.wording.text import number, per_hundred, sentence, words

# What owners have, and what is located.
_SECRETS = {
    "pool": ("a pool", "the pool pump runs"),
    "ev": ("an electric car", "the car charges"),
    "solar": ("solar panels", "the solar panels produce"),
    "heat-pump": ("a heat pump", "the heat pump runs"),
    "away": ("days with nobody home", "nobody is home"),
}


def _secret(secret: str | None) -> tuple[str, str]:
    return _SECRETS.get(str(secret), (f"“{secret}”", f"“{secret}” is active"))


def running_words(secret: str | None) -> str:
    return f"When {_secret(secret)[1]}"


def topic_words(topic: Topic) -> str:
    """What the attacker wants to know."""
    if topic.question == "member" and topic.secret:
        return f"Which homes a {topic.secret} model was trained on"
    return {
        "detect": f"Which homes have {_secret(topic.secret)[0]}",
        "locate": running_words(topic.secret),
        "identify": "Which series is which home",
        "member": "Which homes are in a sum" if topic.of_sums else "Which homes the release was made from",
    }[topic.question]


def precision_at(roc: dict[str, list[float]], prevalence: float) -> float:
    """The share of owners among the flagged, if the attacker flags as many homes as there are owners."""
    fpr, tpr = np.array([(0, 0), *zip(roc["fpr"], roc["tpr"], strict=False)]).T
    return float(np.interp(prevalence, prevalence * tpr + (1 - prevalence) * fpr, tpr))


def finding(row: Row, settings: dict[str, Any]) -> str:
    """What this row means for the people behind the readings."""
    fleet, few = _score_words(row, settings), few_words(row) if few_leak(row) else ""
    if only_the_few(row, settings):
        said = [few, fleet and f"The average over all homes hides them. {fleet}"]
    else:
        said = [fleet, _singled_out(row, settings), few]
    return " ".join(filter(None, [*said, half_of_fleet([row])])) or sentence(row["reason"])


def _score_words(row: Row, settings: dict[str, Any]) -> str:
    if not (score := main_score(row)):
        return ""
    value, chance, question = score["value"], row.get("chance"), row["question"]
    unit = "%" if question in ("locate", "identify") else ""
    if question == "detect" and "curves" in row:
        value, chance = precision_at(row["curves"]["roc"], settings["prevalence"]), settings["prevalence"]
        said = f"Of 100 homes flagged, {per_hundred(value)} have {_secret(row['secret'])[0]}"
    elif question == "locate":
        said = f"The times found overlap the true ones by {per_hundred(value)}%"
    elif question == "identify":
        among = f"Among {row['population']:,} series, " if "population" in row else ""
        said = f"{among}{per_hundred(value)}% of homes are found"
    else:
        said = f"Of 100 pairs of homes, one in and one out, {per_hundred(value)} are ranked right"
    return said + ("." if chance is None else f"; guessing gets {per_hundred(chance)}{unit}.")


def _above_limit(row: Row, name: str, settings: dict[str, Any]) -> bool:
    figure = row["metrics"].get(name)
    return bool(figure and figure["low"] > settings[f"max_{name}"])


def _singled_out(row: Row, settings: dict[str, Any]) -> str:
    if _above_limit(row, "risk", settings) or not _above_limit(row, "exposed", settings):
        return ""
    return f"That average hides the {per_hundred(row['metrics']['exposed']['value'])} in 100 who are singled out."


def only_the_few(row: Row, settings: dict[str, Any]) -> bool:
    """Whether the row leaks although its figures, which are of all homes, do not show it."""
    return few_leak(row) and not any(_above_limit(row, name, settings) for name in ("risk", "exposed"))


def few_words(row: Row) -> str:
    """Whom the test of a few homes concerns, and what it found."""
    return sentence(row["few"]["text"]) if row.get("few") else ""


def half_of_fleet(rows: list[Row]) -> str:
    """The warning that goes with figures for which only half of the homes were released."""
    halved = [row for row in rows if "released_households" in row and "population" in row]
    if not halved:
        return ""
    whose = "These figures"
    if len(halved) < sum(bool(row["metrics"]) for row in rows):  # a file is attacked whole, unlike its control
        whose = f"The figures under {', '.join(dict.fromkeys(row['defense'] for row in halved))}"
    released, homes = halved[0]["released_households"], halved[0]["population"]
    return f"{whose} are for a release of half of the fleet, {released:,} of {homes:,} homes."


def leaks(rows: list[Row]) -> list[Row]:
    """For each thing that leaks, the attack that shows it best; the gravest first.

    A leak without a risk, such as copied days, cannot be weighed against another, so each is listed.
    """
    leaking = [row for row in rows if row["verdict"] == "leaks"]
    strongest = [row for each in grouped(leaking, topic_of).values() if (row := worst(each))]
    unscored = [row for row in leaking if not risk_of(row)]
    return unscored + sorted(strongest, key=lambda row: (not few_leak(row), -row["metrics"]["risk"]["value"]))


def canaries(row: Row) -> str:
    count, bound = row["canaries"]["count"], row["canaries"]["epsilon_lower_bound"]
    found = f"show that ε is at least {number(bound)}" if bound > 0 else "were not picked out"
    return f"{count:,} made-up homes, planted to test the training, {found}"


def model_scores(row: Row) -> str:
    """What a private model scores at its own task."""
    shown = {name: row["metrics"].get(name) for name in ("precision", "recall", "auc", "miou")}
    return ", ".join(f"{words(name)} {number(figure['value'])}" for name, figure in shown.items() if figure)


def standing(row: Row) -> str:
    """A row's verdict, or what it is instead."""
    if "error" in row:
        return "failed"
    return "baseline" if row["guess"] and row["verdict"] != "leaks" else row["verdict"] or "not judged"
