"""Two records of one audit, on the same data or on a later period's, and what moved between them."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

from reports.differences import unpaired
from reports.labels import Labels
from reports.record import MAIN_SCORE, SEVERITY, Figure, Record, RecordError, Row, candidates, few_leak, row_key
from reports.tables import markdown
from reports.wording.text import counted, plain, with_interval, words

ROUNDING = 0.002  # what the last bits of another machine may do to a score whose interval has no width
_DECIDING = ("risk", "exposed")
_SAME_DATA = ("households", "days", "interval_minutes", "fingerprint")


@dataclass(frozen=True)
class Change:
    """One thing that differs between two records."""

    defense: str
    attack: str  # empty for the defense's own verdict
    what: str
    old: str
    new: str
    fails: bool


@dataclass(frozen=True)
class Comparison:
    """`str()` gives it as Markdown."""

    changes: list[Change]
    rows: int
    same_data: bool = True

    @property
    def passed(self) -> bool:
        return not any(change.fails for change in self.changes)

    def __str__(self) -> str:
        failures = sum(change.fails for change in self.changes)
        outcome = f"**Failed:** {counted(failures, 'regression')}" if failures else "**Passed:** no regression"
        summary = f"{outcome} in {counted(self.rows, 'row')}."
        if not self.same_data:
            summary += " The records are of different data, so only their verdicts, risks and limits were compared."
        table = markdown(
            ("Defense", "Attack", "What", "Old", "New", "Gate"),
            (
                (each.defense, each.attack, each.what, each.old, each.new, "fails" if each.fails else "passes")
                for each in sorted(self.changes, key=lambda change: not change.fails)
            ),
        )
        return f"{summary}\n\n{table}" if self.changes else summary

    _repr_markdown_ = __str__


def compare_records(old: Record, new: Record) -> Comparison:
    """Every change from `old` to `new`, with whether it is a regression."""
    _check_comparable(old, new)
    labels = Labels(old, new)
    same_data = all(old["data"].get(key) == new["data"].get(key) for key in _SAME_DATA)
    changes = [
        *_setting_changes(old["settings"], new["settings"]),
        *_defense_changes(old, new, labels),
        *_row_changes(old, new, labels, same_data),
    ]
    return Comparison(changes, len(old["results"]), same_data)


def _check_comparable(old: Record, new: Record) -> None:
    if old["effort"] != new["effort"]:
        raise RecordError(f"These records differ in effort: {old['effort']} and {new['effort']}.")
    if (before := old["data"]["truth"]) != (after := new["data"]["truth"]):
        raise RecordError(
            f"These records are of different data: the truth is {before} in one and {after} in the other."
        )


def _setting_changes(old: dict[str, Any], new: dict[str, Any]) -> Iterator[Change]:
    """A verdict that was made easier to get is not the same verdict."""
    for key in ("max_risk", "max_exposed", "folds", "repeats"):
        if (before := old.get(key)) != (after := new.get(key)):
            loosened = key.startswith("max_") and new[key] > old[key]
            yield Change("", "", f"--{key.replace('_', '-')}", plain(before), plain(after), fails=loosened)
    before, after = (sorted(settings.get("public", [])) for settings in (old, new))
    if before != after:
        yield Change("", "", "--public", plain(before), plain(after), fails=not set(after) <= set(before))


def _defense_changes(old: Record, new: Record, labels: Labels) -> Iterator[Change]:
    before, after = ({entry["defense"]: entry for entry in record["defenses"]} for record in (old, new))
    for spec in before | after:
        name = labels.defenses[spec]
        if spec not in after:
            yield Change(name, "", "verdict", before[spec]["verdict"], "gone", fails=True)
        elif spec not in before:
            yield Change(name, "", "verdict", "absent", after[spec]["verdict"], fails=False)
        elif (was := before[spec]["verdict"]) != (now := after[spec]["verdict"]):
            yield Change(name, "", "verdict", was, now, fails=SEVERITY[now] > SEVERITY[was])
        elif (was := before[spec].get("basis")) and was != (now := after[spec].get("basis")):
            yield Change(name, "", "holds by", was, plain(now), fails=False)


def _row_changes(old: Record, new: Record, labels: Labels, same_data: bool) -> Iterator[Change]:
    before, after = ({row_key(row): row for row in record["results"]} for record in (old, new))
    redrawn = old["seed"] != new["seed"] or not same_data
    widening = _widening((1 + len(_DECIDING)) * len(before)) if redrawn else 1
    on_trial = {entry["defense"] for entry in candidates(new)}
    for key in before | after:
        attack, question, secret, defense = key
        names = labels.defenses[defense], f"{labels.attacks[attack]} ({question}{f', {secret}' if secret else ''})"
        if key not in after:
            yield Change(*names, "row", before[key]["verdict"] or "present", "gone", fails=True)
            continue
        if key not in before:
            yield Change(*names, "row", "absent", after[key]["verdict"] or "present", fails=False)
            continue
        was, now = before[key], after[key]
        # On other data, what the attacks find in a control may rise and fall with the season.
        guarded = defense in on_trial and bool(now["verdict"]) and not now["guess"]
        if "error" in now and "error" not in was:
            yield Change(*names, "row", "ran", f"failed with {now['error']}", fails=True)
        elif guarded and few_leak(now) and was["verdict"] != "leaks":
            yield Change(*names, "a few homes", str(was["verdict"]), now["few"]["text"], fails=True)
        elif moved := _moved_metrics(was, now, _compared(was, same_data, redrawn), widening):
            regressions = moved if same_data else [name for name in moved if guarded and not _fell(was, now, name)]
            name = (regressions or moved)[0]
            figures = (with_interval(row["metrics"].get(name), 3) for row in (was, now))
            yield Change(*names, words(name), next(figures), next(figures), fails=bool(regressions))
        elif was["verdict"] != now["verdict"]:
            yield Change(*names, "verdict", str(was["verdict"]), str(now["verdict"]), fails=False)


def _widening(figures: int) -> float:
    """Another seed or period draws folds, training and noise anew, and gives each of many figures a chance to miss.

    Intervals do not cover the luck of training, so it is allowed as much variance again. The rest is Bonferroni's.
    """
    return 2**0.5 * NormalDist().inv_cdf(0.025 / max(figures, 1)) / NormalDist().inv_cdf(0.025)


def _compared(old: Row, same_data: bool, redrawn: bool) -> tuple[str, ...]:
    """The metrics that should stay where they are, the main score first."""
    if not same_data:
        return _DECIDING
    # Precision and the like hang on a fitted threshold, which other folds, or a lack of any signal, move at will.
    steady = not redrawn and old["verdict"] in ("leaks", None)
    return (MAIN_SCORE[old["question"]], *_DECIDING, *(old["metrics"] if steady else ()))


def _moved_metrics(old: Row, new: Row, names: tuple[str, ...], widening: float) -> list[str]:
    """Those of these metrics that moved, or that decide and are no longer defined."""
    moved, deciding = [], (MAIN_SCORE[old["question"]], *_DECIDING)
    for name in names:
        before, after = old["metrics"].get(name), new["metrics"].get(name)
        if before and (_moved(before, after, widening) if after else name in deciding):
            moved.append(name)
    return moved


def _fell(old: Row, new: Row, name: str) -> bool:
    return bool(new["metrics"].get(name)) and new["metrics"][name]["value"] < old["metrics"][name]["value"]


def _moved(before: Figure, after: Figure, widening: float) -> bool:
    change = unpaired(after, before)
    towards_zero = change["value"] - change["low"] if change["value"] > 0 else change["high"] - change["value"]
    return abs(change["value"]) > widening * towards_zero + ROUNDING
