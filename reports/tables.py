"""The record's rows as flat tables, for spreadsheets, papers and pull requests."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from reports.labels import Labels
from reports.record import MAIN_SCORE, Figure, Record, grouped, main_score, topic_of
from reports.wording import number, printable, standing, topic_words, words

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
    lines = [r"\begin{tabular}{llllll}", r"\toprule", r"Defense & Attack & Score & Risk & Exposed & Verdict \\"]
    for topic, rows in grouped(record["results"], topic_of).items():
        title = _latex_text(f"{topic_words(topic)} (score: {words(MAIN_SCORE[topic[0]])})")
        lines += [r"\midrule", rf"\multicolumn{{6}}{{l}}{{\emph{{{title}}}}} \\"]
        for row in rows:
            names = map(_latex_text, (labels.defenses[row["defense"]], labels.attacks[row["attack"]]))
            figures = map(_latex_figure, (main_score(row), row["metrics"].get("risk"), row["metrics"].get("exposed")))
            lines.append(" & ".join([*names, *figures, standing(row)]) + r" \\")
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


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
