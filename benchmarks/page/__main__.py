import argparse
import fnmatch
from pathlib import Path

from benchmarks.page.measuring import measure
from benchmarks.page.records import stored
from benchmarks.page.writing import PAGE, write

parser = argparse.ArgumentParser(
    prog="python -m benchmarks.page",
    description="Writes docs/results.md from benchmarks/records/. With a NAME, it first measures that record.",
    argument_default=argparse.SUPPRESS,
)
parser.add_argument("name", nargs="?", help="The record to add or replace, or a pattern such as 'swiss-*'.")
parser.add_argument(
    "command", nargs="?", help="'audit run …', or one that prints a Markdown table. Default: as before."
)
parser.add_argument("--output", type=Path, help="Do not run it: this file is what it printed, or its results.json.")
parser.add_argument("--note", help="A remark on these figures, to stand under them.")
for fact in ("effort", "hardware", "date", "commit"):
    parser.add_argument(f"--{fact}", help=f"The {fact}, in place of what is found here.")

given = vars(parser.parse_args())
if pattern := given.pop("name", None):
    records = stored()
    for name in fnmatch.filter(records, pattern) or [pattern]:
        command = given.get("command", records[name].command if name in records else "")
        if len(command.splitlines()) != 1:
            parser.error(f"Give the one command that measures {name}.")
        measure(**given | {"command": command}).save(name)
write()
print(f"Wrote {PAGE}.")
