"""The page: the prose of template.md around the stored figures."""

from collections.abc import Mapping
from pathlib import Path

from jinja2 import StrictUndefined, Template

from benchmarks.page import picture
from benchmarks.page.records import ROOT, Measurement, stored
from benchmarks.page.tables import VIEWS
from reports.wording.summary import population

PAGE, PICTURE = ROOT / "docs/results.md", ROOT / "docs/tradeoff.png"
PICTURED = "swiss-tradeoff"
TEMPLATE = Path(__file__).with_name("template.md")


def text(records: Mapping[str, Measurement]) -> str:
    unplaced = dict.fromkeys(records)

    def shown(name: str, view: str = "leaderboard") -> str:
        """A record's command, figures and origin. `view` says how an audit's results are laid out."""
        each = records[name]
        unplaced.pop(name, None)
        commands = "".join(f"$ {line}\n" for line in each.command.splitlines())
        figures = VIEWS[view](each.results) if each.results else each.markdown
        parts = [commands and f"```console\n{commands}```", figures, f"*{_origin(each)}*", each.note]
        return "\n\n".join(filter(None, parts))

    template = Template(TEMPLATE.read_text("utf-8"), undefined=StrictUndefined, trim_blocks=True)
    return template.render(shown=shown, records=records, unplaced=unplaced.copy, views=VIEWS) + "\n"


def _origin(each: Measurement) -> str:
    homes = f"{population(each.results)}; seed {each.results['seed']}. " if each.results else ""
    return f"{homes}Effort: {each.effort}. Hardware: {each.hardware}. Date: {each.date}. Commit: {each.commit}."


def write() -> None:
    records = stored()
    PAGE.write_text(text(records), "utf-8")
    if results := records[PICTURED].results:
        picture.draw(PICTURE, picture.plotted(results))
