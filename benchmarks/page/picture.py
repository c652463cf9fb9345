"""Risk against usefulness, with a mark for each defense."""

import json
from itertools import cycle
from pathlib import Path
from typing import Any

from reports.record import Record

PANELS = {"Who has the secret": ("detect", "locate"), "Which home it is, or who is in it": ("identify", "member")}
MARKERS = "osD^v<>Pph*X"


def plotted(record: Record) -> dict[str, Any]:
    """All that the picture shows. It is kept in the file too, since pixels differ between versions of Matplotlib."""
    marks = {}
    for entry in record["defenses"]:
        rows = [row for row in record["results"] if row["defense"] == entry["defense"] and not row["guess"]]
        bound = entry["risk_bound"] if entry["basis"] == "proof" else None  # stands in where no attack applies
        risks = [
            max((row["metrics"]["risk"]["value"] for row in rows if row["question"] in questions), default=bound)
            for questions in PANELS.values()
        ]
        if entry["utility_loss"] is not None:
            marks[f"{entry['label']} ({entry['verdict']})"] = [entry["utility_loss"], *risks]
    return {"max_risk": record["max_risk"], "marks": marks}


def draw(path: Path, shown: dict[str, Any]) -> None:
    from matplotlib import colormaps
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    figure = Figure(figsize=(11, 4), layout="constrained")
    panels = figure.subplots(1, len(PANELS), sharex=True, sharey=True)
    styles = zip(cycle(MARKERS), cycle(map(colormaps["tab10"], range(10))), strict=False)
    for (label, (loss, *risks)), (marker, colour) in zip(shown["marks"].items(), styles, strict=False):
        for axes, risk in zip(panels, risks, strict=True):
            # Hollow, so that one mark cannot hide another.
            place = ([], []) if risk is None else (loss, max(risk, 0))
            axes.plot(*place, marker, color=colour, fillstyle="none", markersize=9, markeredgewidth=1.6, label=label)
    for axes, title in zip(panels, PANELS, strict=True):
        axes.axhline(shown["max_risk"], color="grey", linestyle="--", linewidth=1, label="the limit on risk")
        axes.set(title=title, xlabel="Utility lost", ylim=(-0.05, 1.05))
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("Risk: of the strongest attack, or as proved")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(path, dpi=110, metadata={"Description": json.dumps(shown), "Software": None})
