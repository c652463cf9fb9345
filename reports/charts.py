"""Line charts as plain geometry. templates/parts.html draws them as SVG, in a box of 300 × 200."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from reports import wording
from reports.labels import Labels, sweeps
from reports.record import Record, Row, by_defense, grouped, topic_of, worst

WIDTH, HEIGHT = 300, 200
Point = tuple[float, float]  # each from 0 to 1, from the lower left
_FIFTHS = [(step / 5, f"{step / 5:g}") for step in range(6)]


@dataclass
class Mark:
    """A point with its interval."""

    x: float
    y: float
    low: float
    high: float
    verdict: str


@dataclass
class Chart:
    title: str
    x_label: str
    y_label: str
    x_ticks: Sequence[tuple[float, str]] = tuple(_FIFTHS)
    y_ticks: Sequence[tuple[float, str]] = tuple(_FIFTHS)
    lines: list[tuple[str, list[Point]]] = field(default_factory=list)  # each with its name in the legend
    reference: tuple[str, list[Point]] | None = None
    marks: list[Mark] = field(default_factory=list)
    notes: list[tuple[Point, str]] = field(default_factory=list)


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
    risk = row["metrics"]["risk"]
    return Mark(x, risk["value"], risk["low"], risk["high"], verdict)


def sweep_charts(record: Record) -> list[Chart]:
    """For each sweep, the highest risk of each question against the swept value."""
    rows, charts = by_defense(record), []
    for swept, values in sweeps(entry["defense"] for entry in record["defenses"]):
        places = {spec: (at + 0.5) / len(values) for at, spec in enumerate(values)}
        chart = _risk_chart(record, f"Sweep of {swept}", swept, [(places[spec], values[spec]) for spec in values])
        for topic, own in grouped((row for spec in values for row in rows[spec]), topic_of).items():
            strongest = [row for each in grouped(own, lambda row: row["defense"]).values() if (row := worst(each))]
            if marks := [_mark(places[row["defense"]], row, row["verdict"]) for row in strongest]:
                chart.lines.append((wording.topic_words(topic), [(mark.x, mark.y) for mark in marks]))
                chart.marks += marks
        charts.append(chart)
    return charts


def utility_charts(record: Record) -> list[Chart]:
    """Every defense's highest risk against the utility that it loses, where there are two to compare."""
    rows, marks, numbers = by_defense(record), {}, []
    for number, entry in enumerate(record["defenses"], 1):
        if entry.get("utility_loss") is not None and (row := worst(rows[entry["defense"]])):
            marks[entry["defense"]] = _mark(math.sqrt(entry["utility_loss"]), row, entry["verdict"])
            numbers.append(number)
    ticks = [(math.sqrt(loss), f"{loss:.0%}") for loss in (0, 0.02, 0.1, 0.25, 0.5, 1)]
    chart = _risk_chart(record, "Risk against utility", "utility lost (square-root scale)", ticks)
    chart.marks, chart.notes = list(marks.values()), _numbered(zip(numbers, marks.values(), strict=True))
    for swept, values in sweeps(marks):
        chart.lines.append((swept, [(marks[spec].x, marks[spec].y) for spec in values]))
    return [chart] if len(marks) > 1 else []


def _numbered(marks: Iterable[tuple[int, Mark]]) -> list[tuple[Point, str]]:
    """Marks that lie close together share a note."""
    notes: dict[Point, list[str]] = {}
    for number, mark in marks:
        near = (at for at in notes if abs(at[0] - mark.x) < 0.045 and abs(at[1] - max(mark.y, 0)) < 0.05)
        notes.setdefault(next(near, (mark.x, max(mark.y, 0))), []).append(str(number))
    return [(at, ",".join(numbers)) for at, numbers in notes.items()]
