"""The record in the terminal. Everything is printed as `Text`, so that users' text is never read as markup."""

from rich.cells import cell_len
from rich.console import Console
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from reports.labels import Labels
from reports.record import Entry, Record, Row, by_defense, by_topic, few_leak, grouped, main_score, ranked, topic_of
from reports.wording import costs, findings, summary, verdicts
from reports.wording.text import counted, number, printable, with_interval, words

_STYLES = {"leaks": "bold red", "failed": "red", "holds": "bold green", "inconclusive": "yellow"}
_METRICS = {
    "detect": ("auc", "precision", "recall", "risk", "exposed"),
    "locate": ("iou", "precision", "recall", "miou", "risk"),
    "identify": ("top1", "risk", "exposed"),
    "member": ("auc", "risk", "exposed"),
}
_NAME_WIDTH = 14  # the least room for an indented attack's name; a longer one may take a line of its own
_LEGEND = "Risk is 0 for guessing, 1 for always right, and below 0 for worse than guessing. Intervals are 95%."


def print_results(record: Record) -> None:
    """A table for each question, and then the verdicts."""
    console, labels = Console(highlight=False), Labels(record)
    _say(console, f"{summary.population(record)}; {record['effort']} effort.", "dim")
    _say(console, _LEGEND, "dim")
    for topic, rows in by_topic(record).items():
        console.line()
        _say(console, f"{findings.topic_words(topic)} ({topic.question})", "bold")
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


def _print_rows(console: Console, rows: list[Row], labels: Labels) -> None:
    """No metric gives way to a narrow terminal. Intervals do, and then the columns."""
    metrics = _METRICS[rows[0]["question"]]
    header = [*map(words, metrics), "verdict"]
    names = [f"  {printable(labels.attacks[row['attack']])}" for row in rows]
    for ranged, gap in ((metrics, 2), ((metrics[0], "risk", "exposed"), 2), (("risk",), 2), (("risk",), 1)):
        table = [header, *(_cells(row, metrics, ranged) for row in rows)]
        widths = [gap + max(map(len, column)) for column in zip(*table, strict=True)]
        if (room := console.width - sum(widths)) >= _NAME_WIDTH:
            break
    name_width = min(room, max(_NAME_WIDTH, *map(cell_len, names)) + 1)
    if room >= _NAME_WIDTH:
        console.print(_in_columns("", header, name_width, widths), style="dim")
    for at, (row, name, cells) in enumerate(zip(rows, names, table[1:], strict=True)):
        if not at or row["defense"] != rows[at - 1]["defense"]:
            _say(console, labels.defenses[row["defense"]], "cyan")
        line = _in_columns(name, cells, name_width, widths) if room >= _NAME_WIDTH else _as_list(name, cells, header)
        console.print(line, style="dim" if row["guess"] else None)
        if few_leak(row):
            _say(console, findings.few_words(row), _STYLES["failed"], indent=4)
    if half := findings.half_of_fleet(rows):
        _say(console, half, "dim")
    for reason, own in grouped((row for row in rows if "error" in row), lambda row: row["error"]).items():
        _say(console, f"{counted(len(own), 'row')} failed with {reason}.", _STYLES["failed"])


def _cells(row: Row, metrics: tuple[str, ...], ranged: tuple[str, ...]) -> list[str]:
    """The row's metrics, with an interval for those that are `ranged`, and its verdict."""
    cells = []
    for name in metrics:
        figure, digits = row["metrics"].get(name), 2 if name == "risk" else 3
        cells.append(with_interval(figure, digits) if name in ranged or not figure else number(figure["value"], digits))
    return [*cells, findings.standing(row)]


def _in_columns(name: str, cells: list[str], name_width: int, widths: list[int]) -> Text:
    spare = name_width - cell_len(name)
    line = Text(name + (" " * spare if spare >= 0 else "\n" + " " * name_width))
    for cell, width in zip(cells, widths, strict=True):
        line.append(f" {cell}".ljust(width), _STYLES.get(cell, ""))
    line.rstrip()
    return line


def _as_list(name: str, cells: list[str], header: list[str]) -> Padding:
    *figures, verdict = cells
    listed = ", ".join(f"{title} {figure}" for title, figure in zip(header, figures, strict=False))
    line = Text.assemble(f"{name.strip()}: ", (verdict, _STYLES.get(verdict, "")), f"; {listed}")
    return Padding(line, (0, 0, 0, 2), expand=False)


def _print_published(console: Console, record: Record) -> None:
    suite = record["suite"]
    console.line()
    _say(console, f"Beside the published figures ({suite['name']})", "bold")
    _say(console, f"{suite['description']} Ours: {summary.population(record)}; {record['effort']} effort.")
    folding = {"Attack": True, "metric": False, "published": False, "ours": False, "note": True}
    columns = (Column(Text(header), overflow="fold", no_wrap=not folds) for header, folds in folding.items())
    table = Table(*columns, box=None, pad_edge=False, header_style="dim")
    for each in suite["published"]:
        cells = (each["attack"], words(each["metric"]), number(each["value"], 3), with_interval(each["ours"], 3))
        table.add_row(*(Text(printable(cell)) for cell in (*cells, each["note"])))
    console.print(table)


def _print_skipped(console: Console, record: Record, labels: Labels) -> None:
    if record["skipped"]:
        console.line()
        _say(console, "Skipped", "bold")
    for attacks, defenses, reason in summary.skipped(record, labels):
        _say(console, f"{attacks} under {defenses}: {reason}", indent=2)


def _print_verdicts(console: Console, record: Record, labels: Labels) -> None:
    rows = by_defense(record)
    for entry in ranked(record):
        console.line()
        _say(console, f"{labels.defenses[entry['defense']]}: {entry['verdict']}", _STYLES[entry["verdict"]])
        for line in _details(entry, rows[entry["defense"]], record, labels):
            _say(console, line, indent=2)
    console.line()
    for note in costs.notes(record):
        _say(console, note, "dim")
    closing = [summary.headline(record)[1], summary.advice(record), *summary.declared_public(record)]
    _say(console, " ".join(closing), "bold")
    for each in summary.recommended(record):
        console.print(Text(printable(f"  {each['command']}")), soft_wrap=True)


def _details(entry: Entry, rows: list[Row], record: Record, labels: Labels) -> list[str]:
    settings = record["settings"]
    said = [
        (f"{findings.topic_words(topic_of(row))} ({labels.attacks[row['attack']]})", findings.finding(row, settings))
        for row in findings.leaks(rows)
    ] or [verdicts.ground(entry)]
    if step := verdicts.next_step(entry):
        said.append(("Next step", step))
    lines = [f"{title}. {text}" for title, text in said + verdicts.notes(entry, rows, settings)]
    for row in rows:
        attack = labels.attacks[row["attack"]]
        if "canaries" in row:
            lines.append(f"With {attack}, {findings.canaries(row)}.")
        if row["verdict"] is None and main_score(row):
            lines.append(f"At its own task ({row['question']}), the {attack} model has {findings.model_scores(row)}.")
    if entry in costs.measured(record):
        lines.append(costs.in_one_line(entry))
    return lines
