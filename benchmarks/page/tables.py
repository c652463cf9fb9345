"""The page's views of an audit, as Markdown tables."""

from collections.abc import Callable

from benchmarks.leaderboard import MARKS, table
from reports.labels import Labels
from reports.record import MAIN_SCORE, Figure, Record, Row, grouped, main_score
from reports.tables import markdown

USES = {
    "bill_flat": "Flat bill",
    "bill_time_of_use": "Time-of-use bill",
    "load_curve": "Load curve",
    "original_interval": "At the original interval",
    "peak": "Peak",
    "forecast": "Forecast",
}


def _with_interval(figure: Figure | None) -> str:
    return "{value:.3f} [{low:.3f}, {high:.3f}]".format(**figure) if figure else ""


def _marked(row: Row | None) -> str:
    score = row and main_score(row)
    return f"{score['value']:.2f}{MARKS.get(row['verdict'], '')}" if row and score else ""


def _attacks(record: Record) -> list[Row]:
    return [row for row in record["results"] if not row["guess"]]


def detectors(record: Record) -> str:
    """A line for each attack, the best first."""
    rows = [row for row in _attacks(record) if (row["question"], row["defense"]) == ("detect", "none")]
    rows.sort(key=lambda row: -row["metrics"]["auc"]["value"])
    names = Labels(record).attacks
    lines = [
        [names[row["attack"]], *(_with_interval(row["metrics"][key]) for key in ("auc", "average_precision"))]
        for row in rows
    ]
    return markdown(["Attack", "auc", "Average precision"], lines)


def by_defense(record: Record) -> str:
    """A line for each defense, and a column for each attack."""
    labels, columns = Labels(record), grouped(_attacks(record), lambda row: (row["attack"], row["question"]))
    lines = []
    for entry in record["defenses"]:
        own = (next((row for row in rows if row["defense"] == entry["defense"]), None) for rows in columns.values())
        verdict = entry["verdict"] + (f", by {entry['basis']}" if entry["basis"] else "")
        lines.append([entry["label"], *map(_marked, own), verdict])
    heads = [f"{labels.attacks[attack]}, {MAIN_SCORE[question]}" for attack, question in columns]
    return markdown(["Defense", *heads, "Verdict"], lines)


def secrets(record: Record) -> str:
    """A line for each secret and defense: every detector, and the best locator beside chance."""
    labels, attacks = Labels(record), _attacks(record)
    detecting = list(dict.fromkeys(row["attack"] for row in attacks if row["question"] == "detect"))
    lines = []
    for (secret, defense), rows in grouped(attacks, lambda row: (row["secret"], row["defense"])).items():
        scores = {row["attack"]: _marked(row) for row in rows if row["question"] == "detect"}
        located = [row for row in rows if row["question"] == "locate"]
        best = max(located, key=lambda row: row["metrics"]["iou"]["value"], default=None)
        lines.append([secret, labels.defenses[defense], *(scores.get(each, "") for each in detecting), *_located(best)])
    heads = [f"{labels.attacks[attack]}, auc" for attack in detecting]
    return markdown(["Secret", "Release", *heads, "iou", "By chance", "Precision", "Recall"], lines)


def _located(row: Row | None) -> list[str]:
    if row is None:
        return [""] * 4
    figures = (row["metrics"][key] for key in ("precision", "recall"))
    return [_marked(row), f"{row['chance']:.2f}", *(f"{each['value']:.2f}" if each else "" for each in figures)]


def utility(record: Record) -> str:
    """The error of each use, for each defense."""

    def share(value: float | None) -> str:
        return "" if value is None else f"{100 * value:,g}%"

    lines = [
        [entry["label"], *(share(entry["utility"].get(use)) for use in USES), share(_rounded(entry["utility_loss"]))]
        for entry in record["defenses"][1:]
    ]
    return markdown(["Defense", *USES.values(), "Utility lost"], lines)


def _rounded(value: float | None) -> float | None:
    return value and round(value, 2)


def published(record: Record) -> str:
    """A paper's figures beside ours."""
    lines = [
        [figure["attack"], figure["metric"], f"{figure['value']:g}", _with_interval(figure["ours"]), figure["note"]]
        for figure in record["published"]
    ]
    return markdown(["Attack", "Metric", "Published", "Ours", "On the published figure"], lines)


VIEWS: dict[str, Callable[[Record], str]] = {
    "leaderboard": table,
    "detectors": detectors,
    "by defense": by_defense,
    "secrets": secrets,
    "utility": utility,
    "published": published,
}
