"""The whole audit in words: its answer, and what it was made of."""

from datetime import date, timedelta
from typing import Any

from reports.labels import Labels
from reports.record import FILE, Entry, Record, candidates, grouped
from reports.wording.text import counted
from reports.wording.verdicts import next_step

_MEMBERSHIP = "Who is in which sum was declared public, so no verdict here covers it."
_TRUTH = {
    "simulated": "simulated homes",
    "planted": "real homes with simulated appliances planted in them",
    "labelled": "real homes with their own labels",
}


def is_planted(record: Record) -> bool:
    """Nothing is planted for a file that another tool made, so its record has no secrets."""
    return record["data"]["truth"] == "planted" and record["data"].get("secrets") != {}


def population(record: Record) -> str:
    data = record["data"]
    homes = "real homes" if data["truth"] == "planted" and not is_planted(record) else _TRUTH[data["truth"]]
    return (
        f"{data['households']:,} {homes}, {counted(data['days'], 'day')} "
        f"of readings every {data['interval_minutes']} minutes"
    )


def day_words(record: Record, day: int) -> str:
    """The date of the day with this index, or its number if the record has no dates."""
    try:
        when = date.fromisoformat(record["data"]["first_day"]) + timedelta(day)
    except (KeyError, TypeError, ValueError, OverflowError):
        return f"day {day + 1}"
    return f"{when.day} {when:%b %Y}"


def signed_data(record: Record) -> str:
    """Which data a signature is for."""
    data = record["data"]
    said = [f"{population(record)}, from {day_words(record, 0)} to {day_words(record, data['days'] - 1)}."]
    if isinstance(fleet := data.get("population"), int) and fleet > data["households"]:
        said.append(f"They were taken from a fleet of {fleet:,}.")
    if is_planted(record):
        said.append("The appliances were planted for the test alone.")
    if "fingerprint" in data:
        said.append(f"The data’s fingerprint is {data['fingerprint']}.")
    return " ".join([*said, "The verdicts carry over to no other data, settings or limits."])


def _is_of_a_file(record: Record) -> bool:
    return [entry["defense"] for entry in candidates(record)] == [FILE]


def headline(record: Record) -> tuple[str, str]:
    """The verdict that sums the audit up, and the sentence that says it."""
    entries = candidates(record) or record["defenses"]
    verdicts = [entry["verdict"] for entry in entries]
    overall = next((each for each in ("holds", "inconclusive", "leaks") if each in verdicts), "inconclusive")
    count, holding = len(verdicts), verdicts.count("holds")
    if count > 1:
        none, every = ("Neither defense", "Both") if count == 2 else (f"None of the {count} defenses", f"All {count}")
        return overall, {
            "holds": f"{holding} of the {count} defenses {'holds' if holding == 1 else 'hold'}.",
            "inconclusive": f"{none} is shown to be safe.",
            "leaks": f"{every} defenses leak.",
        }[overall]
    if not candidates(record):
        subject = "The unprotected release"
    elif _is_of_a_file(record):
        subject = "The file"
    else:
        subject = "The private model" if entries[0].get("kind") == "model" else "The defense"
    return overall, f"{subject} {'is not shown to be safe' if overall == 'inconclusive' else overall}."


def advice(record: Record) -> str:
    """What to do about it."""
    overall = headline(record)[0]
    if overall == "holds":
        said = [record["recommendation"].get("text", "")]
        if any(entry["verdict"] == "holds" and entry.get("basis") != "proof" for entry in record["defenses"]):
            said.append("A verdict by attacks covers only the secrets and the kind of homes that were tested.")
        return " ".join(said).strip()
    if not candidates(record):
        return "Do not release these readings as they are. Try defenses with --defense, or with --suite release."
    if overall == "inconclusive":
        return "Do not release yet: inconclusive does not mean safe."
    if _is_of_a_file(record):
        return "Do not release this file."
    return "Do not release under any defense tried here. `audit plan` lists what can be released with a proof."


def next_steps(record: Record) -> dict[str, list[Entry]]:
    """If nothing holds: each step that can change a verdict, with the defenses that it is for."""
    if headline(record)[0] == "holds":
        return {}
    return grouped((entry for entry in candidates(record) if next_step(entry)), next_step)


def recommended(record: Record) -> list[dict[str, Any]]:
    """The defenses that hold, the most useful first, each with the command that makes its release."""
    holding = {entry["defense"] for entry in candidates(record) if entry["verdict"] == "holds"}
    return [each for each in record["recommendation"]["holds"] if each["defense"] in holding]


def declared_public(record: Record) -> list[str]:
    """A sentence for each thing that the audit was told not to ask."""
    declared = record["settings"].get("public", [])
    return [_MEMBERSHIP if each == "membership" else f"“{each}” was declared public." for each in declared]


def assumed_public(record: Record) -> list[str]:
    """All that the verdicts do not protect."""
    said = ["The defense and its settings, the period and the interval."]
    if any(entry["guarantee"] for entry in record["defenses"]):
        said.append("Under a guarantee, also the list of homes and their groups.")
    return said + declared_public(record)


def skipped(record: Record, labels: Labels) -> list[tuple[str, str, str]]:
    """Attacks, defenses and the reason, with like skips on one line."""
    lines = []
    for reason, skips in grouped(record["skipped"], lambda skip: skip["reason"]).items():
        for attack, own in grouped(skips, lambda skip: labels.attacks[skip["attack"]]).items():
            lines.append((attack, ", ".join(dict.fromkeys(labels.defenses[skip["defense"]] for skip in own)), reason))
    return [(", ".join(line[0] for line in like), *key) for key, like in grouped(lines, lambda line: line[1:]).items()]


def data_facts(record: Record) -> list[tuple[str, Any]]:
    data = record["data"]
    facts = {
        name: value for name, value in data.items() if name not in ("fingerprint", "quality", "credit") and value != {}
    }
    return list((facts | data.get("quality", {})).items())
