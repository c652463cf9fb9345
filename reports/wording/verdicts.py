"""One defense's verdict in words: its ground, what it assumes, and the risk that remains."""

from typing import Any

from reports.record import CONTROL, FILE, Entry, Row, judged, proved_bounds, topic_of
from reports.wording.findings import few_words, leaks, only_the_few, topic_words
from reports.wording.text import lowered, per_hundred, plain, rounded_up, sentence

Note = tuple[str, str]  # a title, and its text


def description(entry: Entry) -> str:
    """What the defense does."""
    known = {CONTROL: "No protection. It shows what the attacks can do.", FILE: "A release that another tool made."}
    return known.get(entry["defense"]) or entry.get("description", "")


def _bounds_words(risk: float, exposed: float) -> str:
    return f"a risk of {rounded_up(risk)}, with {rounded_up(100 * exposed)} in 100 homes singled out"


def ground(entry: Entry) -> Note:
    """Why a defense has its verdict."""
    if bounds := proved_bounds(entry):
        return "Proved", f"Whatever the attack, a home’s own readings add at most {_bounds_words(*bounds)}."
    reason = entry["reason"].removesuffix(f"; {entry.get('next_step')}")  # the step is shown by itself
    why = reason and f"Why: {reason}."
    if entry["verdict"] == "leaks":
        return "It leaks", why
    if entry["verdict"] == "inconclusive":
        return "Neither a leak nor safety was shown", why
    if covers := entry.get("covers"):
        secrets = f" about {', '.join(covers['secrets'])}" if covers["secrets"] else ""
        why += f" It covers {', '.join(covers['questions'])}{secrets}, on {covers['households']:,} homes."
    return "No attack did much better than guessing", why


def next_step(entry: Entry) -> str:
    return sentence(entry.get("next_step") or "")


def conditions(entry: Entry, rows: list[Row]) -> list[Note]:
    """What must be said wherever the verdict is."""
    said = [("Caution", sentence(caveat)) for caveat in entry.get("caveats", [])]
    if entry.get("kind") == "model" or any(row.get("price") for row in rows):
        said.append(("A model, not readings", "This verdict is about a trained model. The readings stay unprotected."))
    return said


def notes(entry: Entry, rows: list[Row], settings: dict[str, Any]) -> list[Note]:
    """All that is said of a defense beside its leaks."""
    said = conditions(entry, rows)
    if entry["guarantee"]:
        said.append(_guarantee(entry, settings))
    if rule := entry.get("group_rule"):
        meaning = "It asks for enough homes in a sum and no home with too large a share, and is no guarantee."
        said.append((f"{rule['name']} rule", f"{rule['passing']:,} of {rule['groups']:,} sums meet it. {meaning}"))
    if entry.get("ruled_out"):
        said.append(("Ruled out", " ".join(map(sentence, entry["ruled_out"]))))
    return said


def _guarantee(entry: Entry, settings: dict[str, Any]) -> Note:
    """ε and δ reassure nobody by themselves, so the title says what they prove."""
    given = entry["guarantee"]
    epsilon, delta, unit = (plain(given.get(key)) for key in ("epsilon", "delta", "unit"))
    whole = "" if unit == "household" else f" (for a whole household, ε = {plain(given.get('household_epsilon'))})"
    stated = f"differential privacy with ε = {epsilon} and δ = {delta} for each {unit}{whole}"
    risk, exposed = given.get("risk_bound"), given.get("exposed_bound")
    if given.get("claimed"):
        return "Claimed, not proved", f"A plug-in is involved, so its claim of {stated} proves nothing."
    if proved_bounds(entry):
        return "The guarantee", f"The proof rests on {stated}."
    if risk is None or exposed is None:
        return "No proof", f"It states {stated}. No bound on the risk is drawn from that, so the attacks decide."
    allows = f"{sentence(stated).removesuffix('.')} allows {_bounds_words(risk, exposed)}"
    if risk > settings["max_risk"] or exposed > settings["max_exposed"]:
        limits = f"{settings['max_risk']:g} and {per_hundred(settings['max_exposed'])} in 100"
        return "Too weak for a proof", f"{allows}. The limits are {limits}."
    if entry["verdict"] == "leaks":
        return "No proof", f"{allows}, but an attack leaks all the same, and that decides."
    return "No proof", f"{allows}, but among so few series it does not keep enough homes from being recognised."


def remaining_risk(entry: Entry, rows: list[Row], settings: dict[str, Any]) -> str:
    """What whoever signs for this release accepts."""
    if proved_bounds(entry):
        return ground(entry)[1]
    if entry["verdict"] == "leaks":
        topics = dict.fromkeys(lowered(topic_words(topic_of(row))) for row in leaks(rows))
        whom = dict.fromkeys(few_words(row) for row in leaks(rows) if only_the_few(row, settings))
        return " ".join([f"It gives away {'; '.join(topics)}." if topics else "It leaks.", *whom])
    if entry["verdict"] == "inconclusive" or not judged(rows):
        return "Unknown: it is not shown to be within the limits."
    risk, exposed = (_highest(judged(rows), name) for name in ("risk", "exposed"))
    return f"Against the attacks tried, at most {_bounds_words(risk, exposed)}. A better attack may find more."


def _highest(rows: list[Row], name: str) -> float:
    return max([0, *(figure["high"] for row in rows if (figure := row["metrics"].get(name)))])
