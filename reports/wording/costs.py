"""What a defense does to the uses of the data, in words."""

from typing import Any

from reports.record import Entry, Record, candidates, grouped
from reports.wording.text import per_hundred, words


def error_words(error: float | None) -> str:
    return "not available" if error is None else f"{per_hundred(round(error, 4))}%"


def loss_words(record: Record, defense: str) -> str:
    """A defense may hold and leave nothing of use, so this goes beside its recommendation."""
    entry = next(entry for entry in record["defenses"] if entry["defense"] == defense)
    if entry.get("utility_loss") is None:
        return ""
    return f"Utility lost: {error_words(entry['utility_loss'])}.{_unserved(entry)}"


def _unserved(entry: Entry) -> str:
    uses = [words(use) for use, each in entry["utility"].items() if each["value"] is None]
    return f" Not available: {', '.join(uses)}." if uses else ""


def measured(record: Record) -> list[Entry]:
    """The defenses for which some error is known."""
    return [entry for entry in candidates(record) if any(use["value"] is not None for use in entry["utility"].values())]


def tables(record: Record) -> list[tuple[dict[str, str], list[Entry]]]:
    """Defenses with the same measures share a table: the title of each measure, and the defenses."""
    like = grouped(
        measured(record), lambda entry: tuple((use, each["title"]) for use, each in entry["utility"].items())
    )
    return [(dict(titles), entries) for titles, entries in like.items()]


def compares_halves(entries: list[Entry]) -> bool:
    return any(use.get("between_halves") is not None for entry in entries for use in entry["utility"].values())


def loss_definition(record: Record) -> str:
    """What "utility lost" is. Records that do not name the kinds of their releases counted it otherwise."""
    folded = not any("kind" in entry for entry in record["defenses"])
    unserved = "counts as 100%" if folded else "is left out, so read it beside the resolution that was lost"
    return (
        "sums a row up, from 0% to 100%: it is the mean of error ÷ (1 + error) over the uses. "
        f"A use that is not available {unserved}."
    )


def notes(record: Record) -> list[str]:
    """What the record says of its own figures, each thing once."""
    return list(dict.fromkeys(entry["utility_note"] for entry in measured(record) if entry.get("utility_note")))


def in_one_line(entry: Entry) -> str:
    """The errors, and what the load curve's is of: it is taken on what is released, whatever resolution that lost."""
    served = {use: each for use, each in entry["utility"].items() if each["value"] is not None}
    errors = (f"{words(use)} {error_words(each['value'])}{_beside(use, each)}" for use, each in served.items())
    return f"Error in use: {', '.join(errors)}.{_unserved(entry)}"


def _beside(use: str, measure: dict[str, Any]) -> str:
    if use == "load_curve" and measure["note"]:
        return f" ({measure['note']})"
    halves = measure.get("between_halves")
    return "" if halves is None else f" ({error_words(halves)} between real halves)"
