"""The record in the terminal. Everything is printed as `Text`, so that users' text is never read as markup."""

from rich.console import Console
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from reports import wording
from reports.labels import Labels
from reports.record import MAIN_SCORE, Record, Row, by_defense, grouped, main_score, topic_of
from reports.wording import number, printable, with_interval, words

_STYLES = {"leaks": "bold red", "failed": "red", "holds": "bold green", "inconclusive": "yellow"}
_WIDE = 120  # columns from which the score and `exposed` have room for their intervals


def print_results(record: Record) -> None:
    console, labels = Console(highlight=False), Labels(record)
    _say(console, f"{wording.population(record)}; {record['effort']} effort. Intervals are 95%.", "dim")
    for topic, rows in grouped(record["results"], topic_of).items():
        console.line()
        _say(console, f"{wording.topic_words(topic)} ({topic[0]})", "bold")
        _print_rows(console, rows, labels)
    if record.get("suite") and record["suite"]["published"]:
        _print_published(console, record)
    _print_skipped(console, record, labels)
    _print_verdicts(console, record, labels)


def _say(console: Console, text: str, style: str = "", indent: int = 0) -> None:
    """A pipe gets whole lines, for the sake of grep."""
    line = Text(printable(text), style)
    if console.is_terminal:
        console.print(Padding(line, (0, 0, 0, indent), expand=False))
    else:
        console.print(Text(" " * indent) + line, soft_wrap=True)


def _table(*headers: str, folding: tuple[int, ...]) -> Table:
    """Only the `folding` columns give way in a narrow terminal, and nothing is cut off."""
    columns = (Column(Text(header), overflow="fold", no_wrap=at not in folding) for at, header in enumerate(headers))
    return Table(*columns, box=None, pad_edge=False, header_style="dim")


def _print_rows(console: Console, rows: list[Row], labels: Labels) -> None:
    wide, question = console.width >= _WIDE, rows[0]["question"]
    second = "miou" if question == "locate" else "exposed"
    names = [MAIN_SCORE[question], *(["precision", "recall"] if wide and question in ("detect", "locate") else [])]
    table = _table("Defense, attack", *map(words, names), "risk", words(second), "verdict", folding=(0,))
    for defense, own in grouped(rows, lambda row: row["defense"]).items():
        table.add_row(Text(printable(labels.defenses[defense]), "cyan"))
        for row in own:
            score, *others, last = (row["metrics"].get(name) for name in (*names, second))
            cells = [
                "  " + printable(labels.attacks[row["attack"]]),
                with_interval(score, 3) if wide or not score else number(score["value"], 3),
                *(number(each["value"], 3) if each else "–" for each in others),
                with_interval(row["metrics"].get("risk")),
                with_interval(last, 3) if wide or not last else number(last["value"], 3),
                wording.standing(row),
            ]
            styles = [""] * (len(cells) - 1) + [_STYLES.get(cells[-1], "")]
            table.add_row(*map(Text, cells, styles), style="dim" if row["guess"] else None)
    console.print(table)
    for reason, own in grouped((row for row in rows if "error" in row), lambda row: row["error"]).items():
        _say(console, f"{wording.counted(len(own), 'row')} failed with {reason}.", _STYLES["failed"])


def _print_published(console: Console, record: Record) -> None:
    suite = record["suite"]
    console.line()
    _say(console, f"Beside the published figures ({suite['name']})", "bold")
    _say(console, f"{suite['description']} Ours: {wording.population(record)}; {record['effort']} effort.")
    table = _table("Attack", "metric", "published", "ours", "note", folding=(0, 4))
    for each in suite["published"]:
        cells = (each["attack"], words(each["metric"]), number(each["value"], 3), with_interval(each["ours"], 3))
        table.add_row(*(Text(printable(cell)) for cell in (*cells, each["note"])))
    console.print(table)


def _print_skipped(console: Console, record: Record, labels: Labels) -> None:
    if record["skipped"]:
        console.line()
        _say(console, "Skipped", "bold")
    for attacks, defenses, reason in wording.skipped(record, labels):
        _say(console, f"{attacks} under {defenses}: {reason}", indent=2)


def _print_verdicts(console: Console, record: Record, labels: Labels) -> None:
    rows = by_defense(record)
    for entry in record["defenses"]:
        console.line()
        _say(console, f"{labels.defenses[entry['defense']]}: {entry['verdict']}", _STYLES[entry["verdict"]])
        for line in _details(entry, rows[entry["defense"]], record, labels):
            _say(console, line, indent=2)
    console.line()
    _say(console, f"{wording.headline(record)[1]} {wording.advice(record)}", "bold")
    for each in wording.recommended(record):
        console.print(Text(printable(f"  {each['command']}")), soft_wrap=True)


def _details(entry: Row, rows: list[Row], record: Record, labels: Labels) -> list[str]:
    lines = [
        f"{wording.topic_words(topic_of(row))} ({labels.attacks[row['attack']]}). "
        + wording.finding(row, record["settings"])
        for row in wording.leaks(rows)
    ] or [wording.standing_reason(entry)]
    for row in rows:
        if "canaries" in row:
            lines.append(f"With {labels.attacks[row['attack']]}, {wording.canaries(row)}.")
        if row["verdict"] is None and main_score(row):
            lines.append(f"The price, for {labels.attacks[row['attack']]} ({row['question']}): {wording.price(row)}.")
    lines += [f"{title}. {text}" for title, text in wording.assurances(entry, rows)]
    if entry.get("utility_loss") is not None and entry["defense"] != "none":
        costs = (f"{words(use)} {wording.error_words(each['value'])}" for use, each in entry["utility"].items())
        lines.append(f"Error in use: {', '.join(costs)}.")
    return lines
