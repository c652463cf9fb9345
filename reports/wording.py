"""The record in plain words, for the page and the terminal alike."""

from typing import Any

import numpy as np

from reports.labels import Labels
from reports.record import Figure, Record, Row, grouped, main_score, topic_of, worst

# What owners have, and what is located.
_SECRETS = {
    "pool": ("a pool", "the pool pump runs"),
    "ev": ("an electric car", "the car charges"),
    "solar": ("solar panels", "the solar panels produce"),
    "heat-pump": ("a heat pump", "the heat pump runs"),
    "away": ("days with nobody home", "nobody is home"),
}
_METRICS = {
    "auc": "AUC",
    "iou": "IoU",
    "miou": "mIoU",
    "f1": "F1",
    "top1": "top-1",
    "nearest_top1": "nearest top-1",
    "nearest_top5": "nearest top-5",
}
_GUARANTEE = ("epsilon", "delta", "unit", "household_epsilon")
_TRUTH = {
    "simulated": "simulated homes",
    "planted": "real homes with simulated appliances planted in them",
    "labelled": "real homes with their own labels",
}


def printable(text: str) -> str:
    """Control characters spelt out, so that users' text cannot move a cursor or reverse a line."""
    return text if text.isprintable() else "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def words(name: str) -> str:
    """A key of the record, as it is read."""
    return _METRICS.get(name, name.replace("_", " "))


def number(value: float, digits: int = 2) -> str:
    return f"{round(value, digits) + 0.0:.{digits}f}"


def with_interval(figure: Figure | None, digits: int = 2) -> str:
    if not figure:
        return "–"
    return "{} [{}, {}]".format(*(number(figure[key], digits) for key in ("value", "low", "high")))


def per_hundred(share: float) -> str:
    """Never rounded to none or to all, unless it is."""
    count = 100 * share
    if 0 < abs(count) < 0.1 or 99.5 <= count < 100:
        return f"{count:.1g}" if count < 1 else f"{min(count, 99.9):.1f}"
    return f"{count:,.0f}" if abs(count) >= 9.95 else f"{count + 0.0:.1f}".removesuffix(".0")


def plain(value: Any) -> str:
    """Any JSON value on one line."""
    if isinstance(value, dict):
        return "; ".join(f"{words(key)} {plain(each)}" for key, each in value.items()) or "none"
    if isinstance(value, list):
        return ", ".join(map(plain, value)) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,}" if isinstance(value, int) else f"{value:,.0f}" if abs(value) >= 1e4 else f"{value:.4g}"
    return "unknown" if value is None else value


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _secret(secret: str | None) -> tuple[str, str]:
    return _SECRETS.get(str(secret), (f"“{secret}”", f"“{secret}” is active"))


def topic_words(topic: tuple[str, str | None]) -> str:
    """What the attacker wants to know."""
    question, secret = topic
    return {
        "detect": f"Which homes have {_secret(secret)[0]}",
        "locate": f"When {_secret(secret)[1]}",
        "identify": "Which series is which home",
        "member": f"Which homes a {secret} model was trained on" if secret else "Which homes are in a sum",
    }[question]


def population(record: Record) -> str:
    data = record["data"]
    return (
        f"{data['households']:,} {_TRUTH[data['truth']]}, {counted(data['days'], 'day')} "
        f"of readings every {data['interval_minutes']} minutes"
    )


def precision_at(roc: dict[str, list[float]], prevalence: float) -> float:
    """The share of owners among the flagged, if the attacker flags as many homes as there are owners."""
    fpr, tpr = np.array([(0, 0), *zip(roc["fpr"], roc["tpr"], strict=False)]).T
    return float(np.interp(prevalence, prevalence * tpr + (1 - prevalence) * fpr, tpr))


def finding(row: Row, settings: dict[str, Any]) -> str:
    """What this row's score means for the people behind the readings."""
    score, exposed, question = main_score(row), row["metrics"].get("exposed"), row["question"]
    if not score:
        return ""
    value, chance = score["value"], row.get("chance")
    unit = "%" if question in ("locate", "identify") else ""
    if question == "detect" and "curves" in row:
        value, chance = precision_at(row["curves"]["roc"], settings["prevalence"]), settings["prevalence"]
        sentence = f"Of 100 homes flagged, {per_hundred(value)} have {_secret(row['secret'])[0]}"
    elif question == "locate":
        sentence = f"The times found overlap the true ones by {per_hundred(value)}%"
    elif question == "identify":
        among = f"Among {row['population']:,} series, " if "population" in row else ""
        sentence = f"{among}{per_hundred(value)}% of homes are found"
    else:
        sentence = f"Of 100 pairs of homes, one in and one out, {per_hundred(value)} are ranked right"
    sentence += "." if chance is None else f"; guessing gets {per_hundred(chance)}{unit}."
    if exposed and exposed["low"] > settings["max_exposed"] and row["metrics"]["risk"]["low"] <= settings["max_risk"]:
        sentence += f" That average hides the {per_hundred(exposed['value'])} in 100 who are singled out."
    return sentence


def leaks(rows: list[Row]) -> list[Row]:
    """For each thing that leaks, the attack that shows it best; the gravest first."""
    leaking = grouped((row for row in rows if row["verdict"] == "leaks"), topic_of)
    strongest = [row for each in leaking.values() if (row := worst(each))]
    return sorted(strongest, key=lambda row: -row["metrics"]["risk"]["value"])


def candidates(record: Record) -> list[dict[str, Any]]:
    """The defenses on trial: all but the control."""
    return [entry for entry in record["defenses"] if entry["defense"] != "none"]


def headline(record: Record) -> tuple[str, str]:
    """The verdict that sums the audit up, and the sentence that says it."""
    verdicts = [entry["verdict"] for entry in candidates(record) or record["defenses"]]
    overall = next((each for each in ("holds", "inconclusive", "leaks") if each in verdicts), "inconclusive")
    count, holding = len(verdicts), verdicts.count("holds")
    if count > 1:
        none, every = ("Neither defense", "Both") if count == 2 else (f"None of the {count} defenses", f"All {count}")
        return overall, {
            "holds": f"{holding} of the {count} defenses {'holds' if holding == 1 else 'hold'}.",
            "inconclusive": f"{none} is shown to be safe.",
            "leaks": f"{every} defenses leak.",
        }[overall]
    subject = "The defense" if candidates(record) else "The unprotected release"
    return overall, f"{subject} {'is not shown to be safe' if overall == 'inconclusive' else overall}."


def advice(record: Record) -> str:
    """What to do about it."""
    overall = headline(record)[0]
    if overall == "holds":
        best = record["recommendation"].get("text", "")
        return f"{best} A verdict covers only the secrets and the kind of homes that were tested.".strip()
    if not candidates(record):
        return "Do not release these readings as they are. Try defenses with --defense, or with --suite release."
    if overall == "leaks":
        return "Do not release under any defense tried here. Audit stronger ones, such as --suite release."
    return "Do not release yet. Inconclusive does not mean safe: each such defense says what is missing."


def error_words(error: float | None) -> str:
    return "not available" if error is None else f"{per_hundred(round(error, 4))}%"


def assurances(entry: dict[str, Any], rows: list[Row]) -> list[tuple[str, str]]:
    """What can be said of a defense without attacking it, each under a title."""
    said = []
    if entry["defense"] != "none" and any(row.get("price") for row in rows):
        said.append(("A model, not readings", "This verdict is about a trained model. The readings stay unprotected."))
    if given := entry["guarantee"]:
        epsilon, delta, unit, household = (plain(given.get(key)) for key in _GUARANTEE)
        whole = "" if unit == "household" else f" For a whole household, ε = {household}."
        said.append(("Guarantee", f"Differential privacy with ε = {epsilon} and δ = {delta} for each {unit}.{whole}"))
    if rule := entry.get("group_rule"):
        said.append(
            (f"{rule['name']} rule", f"{rule['passing']:,} of {rule['groups']:,} sums meet it. It is no guarantee.")
        )
    return said


def canaries(row: Row) -> str:
    found = row["canaries"]
    return f"{found['count']:,} canaries show that ε is at least {number(found['epsilon_lower_bound'])}"


def price(row: Row) -> str:
    """What a private model still scores."""
    shown = {name: row["metrics"].get(name) for name in ("precision", "recall", "auc", "miou")}
    return ", ".join(f"{words(name)} {number(figure['value'])}" for name, figure in shown.items() if figure)


def standing(row: Row) -> str:
    """A row's verdict, or what it is instead."""
    if "error" in row:
        return "failed"
    return "baseline" if row["guess"] and row["verdict"] != "leaks" else row["verdict"] or "price"


def standing_reason(entry: dict[str, Any]) -> str:
    """Why a defense has its verdict and, if it holds, for what."""
    reason, covers = f"Why: {entry['reason']}." if entry["reason"] else "", entry.get("covers")
    if entry["verdict"] != "holds" or not covers:
        return reason
    secrets = f" about {', '.join(covers['secrets'])}" if covers["secrets"] else ""
    return f"{reason} It covers {', '.join(covers['questions'])}{secrets}, on {covers['households']:,} homes."


def recommended(record: Record) -> list[dict[str, Any]]:
    """The defenses that hold, the most useful first, each with the command that makes its release."""
    holding = {entry["defense"] for entry in record["defenses"] if entry["verdict"] == "holds"}
    return [each for each in record["recommendation"]["holds"] if each["defense"] in holding]


def skipped(record: Record, labels: Labels) -> list[tuple[str, str, str]]:
    """Attacks, defenses and the reason, with like skips on one line."""
    lines = []
    for reason, skips in grouped(record["skipped"], lambda skip: skip["reason"]).items():
        for attack, own in grouped(skips, lambda skip: labels.attacks[skip["attack"]]).items():
            lines.append((attack, ", ".join(dict.fromkeys(labels.defenses[skip["defense"]] for skip in own)), reason))
    return [(", ".join(line[0] for line in like), *key) for key, like in grouped(lines, lambda line: line[1:]).items()]


def uses(record: Record) -> dict[str, str]:
    """The uses of the data for which some defense has an error, with their titles."""
    return {use: each["title"] for entry in candidates(record) for use, each in entry["utility"].items()}


def data_facts(record: Record) -> list[tuple[str, Any]]:
    data = record["data"]
    facts = {name: value for name, value in data.items() if name not in ("fingerprint", "quality") and value != {}}
    return list((facts | data.get("quality", {})).items())
