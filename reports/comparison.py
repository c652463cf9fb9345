"""Two records of the same audit, and what moved between them."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist

from reports.differences import unpaired
from reports.labels import Labels
from reports.record import MAIN_SCORE, SEVERITY, Figure, Record, RecordError, Row, row_key
from reports.tables import markdown
from reports.wording import counted, plain, with_interval, words

ROUNDING = 0.002  # what the last bits of another machine may do to a score whose interval has no width
_DECIDING = ("risk", "exposed")
_SAME_DATA = ("households", "days", "interval_minutes", "truth", "fingerprint")


@dataclass(frozen=True)
class Change:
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

    @property
    def passed(self) -> bool:
        return not any(change.fails for change in self.changes)

    def __str__(self) -> str:
        failures = sum(change.fails for change in self.changes)
        outcome = f"**Failed:** {counted(failures, 'regression')}" if failures else "**Passed:** no regression"
        summary = f"{outcome} in {counted(self.rows, 'row')}."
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
    _check_comparable(old, new)
    labels = Labels(old, new)
    changes = [*_limit_changes(old, new), *_verdict_changes(old, new, labels), *_row_changes(old, new, labels)]
    return Comparison(changes, len(old["results"]))


def _check_comparable(old: Record, new: Record) -> None:
    if old["effort"] != new["effort"]:
        raise RecordError(f"These records differ in effort: {old['effort']} and {new['effort']}.")
    for key in _SAME_DATA:
        if (before := old["data"].get(key)) != (after := new["data"].get(key)):
            seed = " The seed chooses the simulated and the planted homes." if old["seed"] != new["seed"] else ""
            raise RecordError(f"These records are of different data: {words(key)} {before} and {after}.{seed}")


def _limit_changes(old: Record, new: Record) -> Iterator[Change]:
    for key in ("max_risk", "max_exposed", "folds", "repeats"):
        if (before := old["settings"].get(key)) != (after := new["settings"].get(key)):
            yield Change("", "", f"--{key.replace('_', '-')}", plain(before), plain(after), fails=False)


def _verdict_changes(old: Record, new: Record, labels: Labels) -> Iterator[Change]:
    before, after = ({entry["defense"]: entry["verdict"] for entry in record["defenses"]} for record in (old, new))
    for spec in before | after:
        if before.get(spec) != after.get(spec):
            worse = spec not in after or (spec in before and SEVERITY[after[spec]] > SEVERITY[before[spec]])
            verdicts = before.get(spec, "absent"), after.get(spec, "gone")
            yield Change(labels.defenses[spec], "", "verdict", *verdicts, fails=worse)


def _row_changes(old: Record, new: Record, labels: Labels) -> Iterator[Change]:
    before, after = ({row_key(row): row for row in record["results"]} for record in (old, new))
    reseeded = old["seed"] != new["seed"]
    widening = _widening((1 + len(_DECIDING)) * len(before)) if reseeded else 1
    for key in before | after:
        attack, question, secret, defense = key
        names = labels.defenses[defense], f"{labels.attacks[attack]} ({question}{f', {secret}' if secret else ''})"
        if key not in after:
            yield Change(*names, "row", before[key]["verdict"] or "present", "gone", fails=True)
        elif key not in before:
            yield Change(*names, "row", "absent", after[key]["verdict"] or "present", fails=False)
        elif "error" in after[key] and "error" not in before[key]:
            yield Change(*names, "row", "ran", f"failed with {after[key]['error']}", fails=True)
        elif name := _moved_metric(before[key], after[key], widening, reseeded):
            figures = (with_interval(rows[key]["metrics"].get(name), 3) for rows in (before, after))
            yield Change(*names, words(name), next(figures), next(figures), fails=True)
        elif before[key]["verdict"] != after[key]["verdict"]:
            yield Change(*names, "verdict", str(before[key]["verdict"]), str(after[key]["verdict"]), fails=False)


def _widening(figures: int) -> float:
    """Another seed draws folds, training and noise anew, and gives each of many figures a chance to miss.

    Intervals do not cover the luck of training, so it is allowed as much variance again. The rest is Bonferroni's.
    """
    return 2**0.5 * NormalDist().inv_cdf(0.025 / max(figures, 1)) / NormalDist().inv_cdf(0.025)


def _moved_metric(old: Row, new: Row, widening: float, reseeded: bool) -> str | None:
    """The first metric that moved, the main score before the others."""
    deciding = (MAIN_SCORE[old["question"]], *_DECIDING)
    # Precision and the like hang on a fitted threshold, which other folds, or a lack of any signal, move at will.
    steady = not reseeded and old["verdict"] in ("leaks", None)
    for name in (*deciding, *(old["metrics"] if steady else ())):
        before, after = old["metrics"].get(name), new["metrics"].get(name)
        if before and (_moved(before, after, widening) if after else name in deciding):
            return name
    return None


def _moved(before: Figure, after: Figure, widening: float) -> bool:
    change = unpaired(after, before)
    towards_zero = change["value"] - change["low"] if change["value"] > 0 else change["high"] - change["value"]
    return abs(change["value"]) > widening * towards_zero + ROUNDING
