"""The page's charts as files for a paper. Each is as large in points as it is on the page in pixels."""

import io
import re
from collections.abc import Iterator

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from reports import charts
from reports.charts import Chart, Mark
from reports.labels import Labels, numbers
from reports.record import Record, by_defense, grouped, topic_of
from reports.wording.findings import half_of_fleet, topic_words
from reports.wording.text import printable

_UNDATED = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}  # so that one record always gives the same files
_SETTINGS = {
    "font.size": 9,
    "text.parse_math": False,  # users' text stays text
    "text.usetex": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.fonttype": "none",
    "svg.hashsalt": "meter-audit",
}
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#a8438b", "#17202b", "#b58900", "#3a9fd8", "#777777")
_DASHES = ("-", "--", ":", "-.")
_VERDICTS = {  # marker, its fill, and its edge
    "leaks": ("^", "#b3261e", "#b3261e"),
    "inconclusive": ("o", "white", "#7d5400"),
    "holds": ("s", "#14683c", "#14683c"),
}
_MARK_SHARE = 0.85  # of its box, so that neighbours do not touch
_POINTS_PER_INCH = 72
_MARGIN_INCHES = 0.1
_MAX_NAME = 80


def chart_files(record: Record) -> Iterator[tuple[str, bytes]]:
    """The name and content of a PDF and of an SVG file for each chart."""
    names: set[str] = set()
    for title, chart in _titled_charts(record):
        name = re.sub(r"[^a-z0-9]+", "-", title.lower())[:_MAX_NAME].strip("-")
        name = f"{name}-{len(names)}" if name in names else name
        names.add(name)
        for suffix, content in _saved(chart).items():
            yield f"{name}.{suffix}", content


def _titled_charts(record: Record) -> Iterator[tuple[str, Chart]]:
    for chart in charts.utility_charts(record) + charts.sweep_charts(record):
        yield chart.title, chart
    labels, numbered = Labels(record), numbers(record)
    for defense, own in by_defense(record).items():
        for topic, rows in grouped(own, topic_of).items():
            for kind, chart in zip(("roc", "precision-recall"), charts.curves(rows, labels), strict=False):
                chart.title = f"{topic_words(topic)}: {labels.defenses[defense]}"
                chart.remarks += filter(None, [half_of_fleet(rows)])
                about = f"{topic.question} {topic.secret or ('sums' if topic.of_sums else '')}"
                yield f"{kind} {about} {numbered.get(defense, '')} {labels.defenses[defense]}", chart


def _saved(chart: Chart) -> dict[str, bytes]:
    files = {suffix: io.BytesIO() for suffix in _UNDATED}
    with matplotlib.rc_context(_SETTINGS):  # type: ignore[arg-type]
        figure = _figure(chart)
        box = figure.get_tightbbox().padded(_MARGIN_INCHES)  # measured once: "tight" would draw each file twice
        for suffix, file in files.items():
            figure.savefig(file, format=suffix, bbox_inches=box, metadata=_UNDATED[suffix])
    return {suffix: file.getvalue() for suffix, file in files.items()}


def _figure(chart: Chart) -> Figure:
    figure = Figure(figsize=(charts.WIDTH / _POINTS_PER_INCH, charts.HEIGHT / _POINTS_PER_INCH))
    axes = figure.add_axes(
        (0, 0, 1, 1), xlim=(0, 1), ylim=(0, 1), xlabel=printable(chart.x_label), ylabel=chart.y_label
    )
    axes.set_title(printable(chart.title), pad=14)
    axes.set_xticks(*zip(*chart.x_ticks, strict=True))
    axes.set_yticks(*zip(*chart.y_ticks, strict=True))
    axes.tick_params(length=0, pad=12)
    axes.grid(color="#e6eaef", zorder=0)
    axes.spines[:].set_visible(False)

    legend = []
    for at, (name, points) in enumerate(chart.lines):
        (line,) = axes.plot([x for x, _ in points], [y for _, y in points], clip_on=False)
        line.set(color=_COLOURS[at % len(_COLOURS)], linestyle=_DASHES[at % len(_DASHES)])
        legend.append((line, name))
    if chart.reference:
        name, points = chart.reference
        legend.append((axes.plot(*zip(*points, strict=True), color="black", linestyle=":", linewidth=0.8)[0], name))
    for mark in chart.marks:
        _draw_mark(axes, mark)
    shown = {mark.verdict for mark in chart.marks}
    legend += [(_marker(verdict, 7), verdict) for verdict in _VERDICTS if verdict in shown]
    texts = [*(f"{number}  {name}" for number, name in chart.key), *chart.remarks]
    legend += [(Line2D([], [], visible=False), text) for text in texts]
    handles, names = zip(*legend, strict=True)
    axes.legend(handles, [printable(name) for name in names], loc="upper left", bbox_to_anchor=(1.04, 1), frameon=False)
    return figure


def _marker(verdict: str, size_pt: float) -> Line2D:
    marker, fill, edge = _VERDICTS[verdict]
    return Line2D([], [], linestyle="", marker=marker, markersize=size_pt, markerfacecolor=fill, markeredgecolor=edge)


def _draw_mark(axes: Axes, mark: Mark) -> None:
    x, y = mark.place
    axes.plot([mark.x, mark.x], [mark.low, mark.high], color="#566170", linewidth=0.8, clip_on=False)
    axes.plot([mark.x, x], [mark.y, y], ".-", color="#566170", linewidth=0.5, markersize=3, clip_on=False)
    marker = _marker(mark.verdict, mark.size_px * _MARK_SHARE)
    axes.add_line(marker).set(data=([x], [y]), clip_on=False, zorder=3)
    if mark.number is not None:
        colour = _VERDICTS["inconclusive"][2] if mark.verdict == "inconclusive" else "white"
        lowered_pt = -3 if mark.verdict == "leaks" else -0.5  # a triangle has its room at the bottom
        number = axes.annotate(str(mark.number), (x, y), (0, lowered_pt), textcoords="offset points", zorder=4)
        number.set(ha="center", va="center", fontsize=6.5, fontweight="bold", color=colour)
