"""The outcome of a run: saving it, showing it again, and comparing it with another."""

import html
import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from audit.data.files import check_outputs, whole_files, write_whole
from audit.errors import AuditError
from audit.plugins.packages import own_package

if TYPE_CHECKING:
    import pandas as pd

    from reports.comparison import Comparison


def output_paths(folder: Path) -> list[Path]:
    return [folder / "results.json", folder / "report.html"]


@contextmanager
def _reports() -> Iterator[None]:
    """Inside, `reports` is our package and not a user's, and its complaints are bad input."""
    own_package("reports")
    from reports.record import RecordError

    try:
        yield
    except RecordError as error:
        raise AuditError(str(error)) from None


@dataclass(frozen=True, repr=False)
class Results:
    """What an audit found. `record` is the content of results.json."""

    record: dict[str, Any]

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """From a results.json, or the folder that holds one. Nothing in the file is trusted."""
        with _reports():
            from reports.record import read_record

            return cls(read_record(_record_path(path)))

    @property
    def verdicts(self) -> dict[str, str]:
        return {entry["defense"]: entry["verdict"] for entry in self.record["defenses"]}

    @property
    def shows_households(self) -> bool:
        return any(picture["household_id"] is not None for picture in self.record["pictures"])

    def save(self, folder: str | Path) -> None:
        """Write results.json and report.html, both or neither."""
        contents = json.dumps(self.record, allow_nan=False), self.to_html()
        self._write(dict(zip(output_paths(Path(folder)), contents, strict=True)))

    def _write(self, texts: dict[Path, str]) -> None:
        with whole_files(*texts, private=texts if self.shows_households else ()) as files:
            for file, text in zip(files, texts.values(), strict=True):
                file.write(text.encode())

    def show(self) -> None:
        """Print the table and the verdicts."""
        with _reports():
            from reports.terminal import print_results

            print_results(self.record)

    def to_html(self) -> str:
        """The report, as one page."""
        with _reports():
            from reports.page import render_page

            return render_page(self.record)

    def to_latex(self) -> str:
        """The main figures, as a booktabs table."""
        with _reports():
            from reports.tables import latex

            return latex(self.record)

    def charts(self) -> dict[str, bytes]:
        """The page's charts as PDF and SVG files, by name."""
        with _reports():
            from reports.chart_files import chart_files

            return dict(chart_files(self.record))

    def to_frame(self) -> "pd.DataFrame":
        """A row for each result, with columns such as `auc`, `auc_low` and `auc_high`."""
        import pandas as pd

        with _reports():
            from reports.tables import flat_rows

            return pd.DataFrame(flat_rows(self.record))

    def differences(self) -> "pd.DataFrame":
        """The main score of each row less that of the others with its attack or its defense, with 95% intervals."""
        import pandas as pd

        with _reports():
            from reports.differences import COLUMNS, differences

            return pd.DataFrame(differences(self.record), columns=list(COLUMNS))

    def __repr__(self) -> str:
        return f"Results({self.verdicts})"

    def _repr_html_(self) -> str:
        """In a frame, so that the page's styles stay out of the notebook."""
        page = html.escape(self.to_html())
        return (
            f'<iframe sandbox title="Privacy audit" style="width:100%;height:720px;border:0" srcdoc="{page}"></iframe>'
        )


def _record_path(path: str | Path) -> Path:
    path = output_paths(Path(path))[0] if Path(path).is_dir() else Path(path)
    if not path.exists():
        raise AuditError(f"There is no file {path}.")
    return path


def _loaded(results: Results | str | Path) -> Results:
    return results if isinstance(results, Results) else Results.load(results)


def _csv(frame: "pd.DataFrame") -> str:
    from audit.data.writers import write_rows

    file = io.BytesIO()
    write_rows(file, [list(frame), *frame.astype(object).where(frame.notna(), None).to_numpy().tolist()])
    return file.getvalue().decode()


def report(results: Results | str | Path, out: str | Path | None = None, *, tables: bool = False) -> list[Path]:
    """Draw the page again, and give the paths written.

    `out` is a folder or an .html file; by default the page goes beside the record. With `tables`, results.csv,
    results.tex and differences.csv go beside the page, and each chart into `charts` as PDF and SVG.
    """
    source = None if isinstance(results, Results) else _record_path(results)
    results = _loaded(results)
    page = Path(out or (source.parent if source else "audit-out"))
    page = page if page.suffix.lower() in (".html", ".htm") else output_paths(page)[1]
    texts = {page: results.to_html()}
    if tables:
        texts[page.with_name("results.csv")] = _csv(results.to_frame())
        texts[page.with_name("results.tex")] = results.to_latex()
        texts[page.with_name("differences.csv")] = _csv(results.differences())
    charts = {page.with_name("charts") / name: content for name, content in results.charts().items()} if tables else {}
    check_outputs([*texts, *charts], [source])
    results._write(texts)
    for path, content in charts.items():
        write_whole(path, content, private=results.shows_households)
    return [*texts, *charts]


def compare(old: Results | str | Path, new: Results | str | Path) -> "Comparison":
    """What moved between two audits, of the same data or not. See its `passed`; `str()` gives a Markdown table."""
    with _reports():
        from reports.comparison import compare_records

        return compare_records(_loaded(old).record, _loaded(new).record)
