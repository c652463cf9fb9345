"""Charts as plain geometry, in a box of 300 × 200. templates/parts.html and chart_files.py draw them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from reports.labels import Labels, numbers, sweeps
from reports.record import (
    SEVERITY,
    Entry,
    Record,
    Row,
    by_defense,
    candidates,
    grouped,
    judged,
    proved_bounds,
    topic_of,
    worst,
)
from reports.wording.findings import only_the_few, topic_words

WIDTH, HEIGHT = 300, 200
MARK_PX = 11  # the side of a mark's box
_NUMBERED_PX = {"leaks": 20, "inconclusive": 14, "holds": 14}  # a triangle needs more room for its number
Point = tuple[float, float]  # each from 0 to 1, from the lower left
_FIFTHS = [(step / 5, f"{step / 5:g}") for step in range(6)]
_STEP_PX = 2  # between the places that a mark can move to


@dataclass
class Mark:
    """A point with its interval. Where another mark is in the way, it is drawn at `place`, with a line to the point."""

    x: float
    y: float
    low: float
    high: float
    verdict: str
    number: int | None = None
    place: Point = (0, 0)

    @property
    def size_px(self) -> int:
        return MARK_PX if self.number is None else _NUMBERED_PX[self.verdict]


@dataclass
class Chart:
    """Lines and marks on axes that run from 0 to 1, whatever their ticks say."""

    title: str
    x_label: str
    y_label: str
    x_ticks: Sequence[tuple[float, str]] = tuple(_FIFTHS)
    y_ticks: Sequence[tuple[float, str]] = tuple(_FIFTHS)
    lines: list[tuple[str, list[Point]]] = field(default_factory=list)  # each with its name in the legend
    reference: tuple[str, list[Point]] | None = None
    marks: list[Mark] = field(default_factory=list)
    key: list[tuple[int, str]] = field(default_factory=list)  # what each numbered mark stands for
    remarks: list[str] = field(default_factory=list)


def x_px(x: float) -> float:
    return round(min(max(x, 0), 1) * WIDTH, 1)


def y_px(y: float) -> float:
    return round((1 - min(max(y, 0), 1)) * HEIGHT, 1)


def polyline(points: Iterable[Point]) -> str:
    return " ".join(f"{x_px(x):g},{y_px(y):g}" for x, y in points)


def curves(rows: Sequence[Row], labels: Labels) -> list[Chart]:
    """The ROC and precision-recall curves of the attacks on one release."""
    drawn = [(labels.attacks[row["attack"]], row["curves"]) for row in rows if "curves" in row and not row["guess"]]
    roc = Chart("ROC", "false-positive rate", "true-positive rate", reference=("guessing", [(0, 0), (1, 1)]))
    precision = Chart("Precision and recall, at the audited share", "recall", "precision")
    for name, each in drawn:
        roc.lines.append((name, [(0, 0), *zip(each["roc"]["fpr"], each["roc"]["tpr"], strict=False)]))
        precision.lines.append((name, list(zip(each["pr"]["recall"], each["pr"]["precision"], strict=False))))
    return [roc, precision] if drawn else []


def _risk_chart(record: Record, title: str, x_label: str, x_ticks: Sequence[tuple[float, str]]) -> Chart:
    limit = record["settings"]["max_risk"]
    return Chart(title, x_label, "risk", x_ticks, reference=("limit", [(0, limit), (1, limit)]))


def _mark(x: float, row: Row, verdict: str) -> Mark:
    """A risk below 0, which is worse than guessing, is drawn at 0."""
    value, low, high = (min(max(row["metrics"]["risk"][key], 0), 1) for key in ("value", "low", "high"))
    return Mark(x, value, low, high, verdict)


def sweep_charts(record: Record) -> list[Chart]:
    """For each sweep, the highest risk of each question against the swept value."""
    rows, charts = by_defense(record), []
    holding = {entry["defense"] for entry in record["defenses"] if entry["verdict"] == "holds"}
    for swept, values in sweeps(entry["defense"] for entry in record["defenses"]):
        places = {spec: (at + 0.5) / len(values) for at, spec in enumerate(values)}
        chart = _risk_chart(record, f"Sweep of {swept}", swept, [(places[spec], values[spec]) for spec in values])
        topics = grouped(judged(row for spec in values for row in rows[spec]), topic_of)
        for at, (topic, own) in enumerate(topics.items()):
            aside = (at - (len(topics) - 1) / 2) * min((MARK_PX + 2) / WIDTH, 1 / len(values) / len(topics))
            marks = []
            for spec, each in grouped(own, lambda row: row["defense"]).items():
                gravest = max((row["verdict"] for row in each), key=SEVERITY.__getitem__)
                marks.append(
                    _mark(places[spec] + aside, worst(each) or each[0], "holds" if spec in holding else gravest)
                )
            chart.lines.append((topic_words(topic), [(mark.x, mark.y) for mark in marks]))
            chart.marks += marks
        if hidden := [values[spec] for spec in values if _hides_the_few(rows[spec], record)]:
            chart.remarks.append(f"At {', '.join(hidden)}, a few homes leak although the risk over all homes is low.")
        _spread(chart.marks, record["settings"]["max_risk"])
        charts.append(chart)
    return [chart for chart in charts if chart.marks]


def _hides_the_few(rows: list[Row], record: Record) -> bool:
    return any(only_the_few(row, record["settings"]) for own in grouped(rows, topic_of).values() if (row := worst(own)))


def utility_charts(record: Record) -> list[Chart]:
    """Every defense's highest risk against the utility that it loses, where there are two to compare."""
    rows, labels, numbered = by_defense(record), Labels(record), numbers(record)
    ticks = [(math.sqrt(loss), f"{loss:.0%}") for loss in (0, 0.02, 0.1, 0.25, 0.5, 1)]
    chart = _risk_chart(record, "Risk against utility", "utility lost (square-root scale)", ticks)
    for entry in candidates(record):
        spec, number = entry["defense"], numbered[entry["defense"]]
        if mark := _utility_mark(entry, rows[spec]):
            mark.number = number
            chart.marks.append(mark)
            chart.key.append((number, labels.defenses[spec] + _what_the_mark_hides(entry, rows[spec], record)))
    _spread(chart.marks, record["settings"]["max_risk"])
    return [chart] if len(chart.marks) > 1 else []


def _utility_mark(entry: Entry, rows: list[Row]) -> Mark | None:
    if entry.get("utility_loss") is None:
        return None
    x = math.sqrt(entry["utility_loss"])
    if bounds := proved_bounds(entry):
        return Mark(x, bounds[0], 0, bounds[0], "holds")
    row = worst(rows)
    return _mark(x, row, entry["verdict"]) if row else None


def _what_the_mark_hides(entry: Entry, rows: list[Row], record: Record) -> str:
    if proved_bounds(entry):
        return " (at its proved bound)"
    row = worst(rows)
    return " (a few homes leak, though the risk is low)" if row and only_the_few(row, record["settings"]) else ""


def _spread(marks: list[Mark], limit: float) -> None:
    """Give each mark the free place nearest to its point, on its own side of the limit, so that none hides another."""
    xs_px, ys_px = np.meshgrid(np.arange(0, WIDTH + 1, _STEP_PX), np.arange(0, HEIGHT + 1, _STEP_PX))
    clearance_px, far_px = np.full(xs_px.shape, np.inf), WIDTH + HEIGHT
    for mark in marks:
        taken, across = clearance_px <= mark.size_px / 2, (ys_px > limit * HEIGHT) != (mark.y > limit)
        costs = np.hypot(xs_px - mark.x * WIDTH, ys_px - mark.y * HEIGHT) + far_px * (2 * taken + across)
        x, y = int(xs_px.flat[costs.argmin()]), int(ys_px.flat[costs.argmin()])
        mark.place = (x / WIDTH, y / HEIGHT)
        clearance_px = np.minimum(clearance_px, np.maximum(abs(xs_px - x), abs(ys_px - y)) - mark.size_px / 2)
