"""The record's rows as flat tables, for spreadsheets, papers and pull requests."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from reports.labels import Labels
from reports.record import MAIN_SCORE, Figure, Record, by_topic, main_score
from reports.wording.findings import half_of_fleet, only_the_few, standing, topic_words
from reports.wording.text import number, printable, words

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a line's end, these two would be read as its options
    "*": "{*}",
} | {char: f"\\{char}" for char in "&%$#_{}"}


def flat_rows(record: Record) -> list[dict[str, Any]]:
    """A row for each result. Each metric has three columns, such as `auc`, `auc_low` and `auc_high`."""
    flat = []
    for row in record["results"]:
        cells = {key: row.get(key) for key in ("attack", "question", "secret", "defense", "verdict", "reason")}
        for name, figure in row["metrics"].items():
            parts = (figure or dict.fromkeys(("value", "low", "high"))).items()
            cells = cells | {name if part == "value" else f"{name}_{part}": each for part, each in parts} | cells
        flat.append(cells)
    columns = dict.fromkeys(key for cells in flat for key in cells)
    return [columns | cells for cells in flat]


def latex(record: Record) -> str:
    """One table of the main figures. It needs the booktabs package."""
    labels = Labels(record)
    header = ["Defense", "Attack", "Score", "Precision", "Recall", "mIoU", "Risk", "Exposed", "Verdict"]
    lines = [rf"\begin{{tabular}}{{{'l' * len(header)}}}", r"\toprule", " & ".join(header) + r" \\"]
    for topic, rows in by_topic(record).items():
        title = f"{topic_words(topic)} (score: {words(MAIN_SCORE[topic.question])}). {half_of_fleet(rows)}".strip(". ")
        lines += [r"\midrule", rf"\multicolumn{{{len(header)}}}{{l}}{{\emph{{{_latex_text(title)}}}}} \\"]
        for row in rows:
            names = map(_latex_text, (labels.defenses[row["defense"]], labels.attacks[row["attack"]]))
            shares = (_latex_value(row["metrics"].get(name)) for name in ("precision", "recall", "miou"))
            deciding = (_latex_figure(row["metrics"].get(name)) for name in ("risk", "exposed"))
            verdict = standing(row) + (" (a few homes)" if only_the_few(row, record["settings"]) else "")
            lines.append(" & ".join([*names, _latex_figure(main_score(row)), *shares, *deciding, verdict]) + r" \\")
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _latex_value(figure: Figure | None) -> str:
    return f"${number(figure['value'], 3)}$" if figure else "--"


def _latex_text(text: str) -> str:
    return "".join(_LATEX.get(char, char) for char in printable(text))


def _latex_figure(figure: Figure | None) -> str:
    if not figure:
        return "--"
    return r"${}\ [{}, {}]$".format(*(number(figure[key], 3) for key in ("value", "low", "high")))


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *([_markdown_text(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _markdown_text(text: str) -> str:
    """No tags, links, emphasis or mentions, and no way out of the cell."""
    escaped = re.sub(r"[\\`*_|~$]|\](?=[(\[])|:(?=//)|(?<=www)\.", r"\\\g<0>", printable(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace("@", "@&#8203;")
