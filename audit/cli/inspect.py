import json
from itertools import groupby
from typing import Any

from audit.hints import FileOptions
from audit.parameters import REQUIRED, param

_SHOWN_FILES = 5
_SHOWN_HOMES = 8
_COUNT_WORDS = {
    "duplicates": "exact duplicates, counted once",
    "revised": "readings replaced by a revision",
    "skipped_rows": "rows of notes or totals",
}


class Options(FileOptions):
    files: tuple[str, ...] = param(REQUIRED, "Files or folders of readings.", positional=True, key="file")
    json: bool = param(False, "Print the facts as JSON.")
    heatmap: str | None = param(None, "Write a PNG of mean power by day and hour.")
    household: str | None = param(None, "Draw the heatmap of this home alone.")


def _file_lines(file: dict[str, Any]) -> list[tuple[str, str]]:
    lines = [
        (file["name"], ", ".join([file["format"], *([] if file["columns"] else file["channels"]), *file["notes"]]))
    ]
    for role, group in groupby(file["columns"], lambda column: column["role"]):
        headers = [column["header"] or "(no header)" for column in group]
        many = [f"{headers[0]} … {headers[-1]} ({len(headers)} columns)"]
        lines += [(f"  {header}", role) for header in (many if len(headers) > 4 else headers)]
    return lines


def _summary_lines(facts: dict[str, Any]) -> list[tuple[str, str]]:
    quality = facts["quality"]
    lines = [
        ("Homes", f"{facts['households']:,}"),
        ("Period", f"{facts['first_start']} to {facts['last_start']}, {facts['days']:,} days"),
        ("Interval", f"{facts['interval_minutes']} minutes"),
        ("Energy", f"{facts['import_kwh']:,.3f} kWh drawn, {facts['export_kwh']:,.3f} kWh fed in"),
        ("Peak", f"{facts['peak_kwh']:,.3f} kWh at {facts['peak_start']}" if facts["peak_start"] else "none"),
        ("Coverage", f"{quality['coverage']:.1%}, {quality['readings']:,} readings"),
        (
            "Gaps",
            f"{quality['gaps']:,}, the longest {quality['longest_gap_hours']:g} hours" if quality["gaps"] else "none",
        ),
    ]
    lines += [
        ("Found", f"{quality[key]:,} {words}")
        for key, words in _COUNT_WORDS.items()
        if quality[key] or key == "duplicates"
    ]
    for title, homes in zip(("All zero", "Absurd peaks"), facts["suspicious"].values(), strict=True):
        more = f" and {len(homes) - _SHOWN_HOMES:,} more" * (len(homes) > _SHOWN_HOMES)
        lines.append((title, ", ".join(homes[:_SHOWN_HOMES]) + more or "none"))
    return lines + [("Note", note) for note in facts["notes"]]


def _print(lines: list[tuple[str, str]]) -> None:
    width = min(40, max(len(title) for title, _ in lines))
    for title, text in lines:
        print("".join(char if char.isprintable() else "?" for char in f"{title:{width}}  {text}"))


def main(options: Options) -> int:
    from audit.readers import inspect

    facts = inspect(
        *options.files, **{key: value for key, value in options.given_params().items() if key not in ("files", "json")}
    )
    if options.json:
        print(json.dumps(facts, indent=2))
        return 0
    for file in facts["files"][:_SHOWN_FILES]:
        _print(_file_lines(file))
        print()
    if len(facts["files"]) > _SHOWN_FILES:
        print(f"--json shows the other {len(facts['files']) - _SHOWN_FILES:,} files.\n")
    _print(_summary_lines(facts))
    return 0
