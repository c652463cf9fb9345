"""The record as a table in the terminal."""

from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

_SCORE = {"detect": "auc", "locate": "iou", "identify": "top1", "member": "auc"}


def _figure(figure: dict[str, float] | None) -> str:
    return "{value:.3f} [{low:.2f}, {high:.2f}]".format(**figure) if figure else "-"


def print_results(record: dict[str, Any]) -> None:
    table = Table("Attack", "Question", "Defense", "Score", "Risk", "Exposed", "Verdict")
    for row in record["results"]:
        figures = (_figure(row["metrics"].get(name)) for name in (_SCORE[row["question"]], "risk", "exposed"))
        cells = (
            row["attack"].partition(":")[0],
            row["question"],
            row["defense"],
            *figures,
            row["verdict"] or "-",
        )
        table.add_row(*map(Text, cells))
    console = Console()
    console.print(table)
    for entry in record["defenses"]:
        console.print(Text(f"{entry['defense']}: {entry['verdict']} ({entry['reason']})"))
