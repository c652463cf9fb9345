"""The report: one HTML file without scripts or links, drawn from the record alone."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from markupsafe import Markup

from reports import charts
from reports.heatmaps import heatmaps
from reports.labels import Labels, numbers
from reports.record import MAIN_SCORE, Record, Row, by_defense, by_topic, few_leak, grouped, ranked, topic_of
from reports.wording import costs, findings, summary, text, verdicts

MAX_BYTES = 2_950_000
MAX_PICTURE_BYTES = 1_500_000
MAX_COLUMNS = 5  # attacks side by side; more would not fit a printed page


def render_page(record: Record) -> str:
    """Heatmaps are what gives way to the limit on size."""
    page = _render(record, MAX_PICTURE_BYTES)
    if len(page.encode()) > MAX_BYTES:
        page = _render(record, MAX_BYTES - len(_render(record, 0).encode()))
    return page


def _render(record: Record, picture_bytes: int) -> str:
    pictures, pictures_left_out = heatmaps(record, picture_bytes)
    return _template().render(
        record=record,
        data=record["data"],
        settings=record["settings"],
        labels=Labels(record),
        numbers=numbers(record),
        entries=ranked(record),
        rows_of=by_defense(record),
        topics=by_topic(record),
        scores=_scores(record),
        pictures=grouped(pictures, lambda picture: picture.secret),
        pictures_left_out=pictures_left_out,
    )


def _matrices(rows: list[Row]) -> list[tuple[list[str], dict[str, dict[str, Row]]]]:
    """Tables for one question: the attacks that head the columns, and each defense's rows by attack."""
    rows = [row for row in rows if not row["guess"]] or rows
    attacks = list(dict.fromkeys(row["attack"] for row in rows))
    tables = -(-len(attacks) // MAX_COLUMNS)
    width = -(-len(attacks) // tables)
    cells = {
        defense: {row["attack"]: row for row in own}
        for defense, own in grouped(rows, lambda row: row["defense"]).items()
    }
    return [(attacks[start : start + width], cells) for start in range(0, len(attacks), width)]


def _scores(record: Record) -> dict[str | None, list[tuple[str, str, dict[str, Row]]]]:
    """For each secret, the lines of the table of scores: a defense, an attack, and its rows by question."""
    rows = [row for own in by_defense(record).values() for row in own if row["question"] in ("detect", "locate")]
    table = {}
    for secret, own in grouped(rows, lambda row: row["secret"]).items():
        lines = grouped(own, lambda row: (row["defense"], row["attack"]))
        table[secret] = [(*names, {row["question"]: row for row in each}) for names, each in lines.items()]
    return table


def _as_text(value: Any) -> Any:
    return text.printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def _template() -> Template:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "text": text,
        "findings": findings,
        "verdicts": verdicts,
        "costs": costs,
        "summary": summary,
        "charts": charts,
        "matrices": _matrices,
        "topic_of": topic_of,
        "few_leak": few_leak,
        "grouped": grouped,
        "MAIN_SCORE": MAIN_SCORE,
    }
    return environment.get_template("page.html")
