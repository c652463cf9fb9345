"""The record in the terminal."""

import re

import pytest

from reports.wording.text import number


def shown(results, columns, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", str(columns))
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    results.show()
    return re.sub(r"\x1b\[[\d;]*m", "", capsys.readouterr().out)


@pytest.mark.parametrize("columns", [30, 60, 72, 80, 120, 200])
def test_precision_recall_and_miou_are_shown_at_any_width(grid, columns, capsys, monkeypatch):
    output = shown(grid, columns, capsys, monkeypatch)
    assert max(map(len, output.splitlines())) <= columns
    assert "…" not in output
    flowing = " ".join(output.split())
    for row in grid.record["results"]:
        figures = [row["metrics"].get(name) for name in ("precision", "recall", "miou") if name in row["metrics"]]
        values = (re.escape(number(figure["value"], 3)) if figure else "–" for figure in figures)
        assert re.search(r"( \[.*?\])?,? (\w+ )?".join(values), flowing)


def test_80_columns_have_a_line_for_each_row(grid, capsys, monkeypatch):
    lines = shown(grid, 80, capsys, monkeypatch).splitlines()
    rows = [line for line in lines if re.match(r"  \S.*\d, -?\d\.\d+\].* (leaks|holds|inconclusive|baseline)", line)]
    assert len(rows) == len(grid.record["results"])


def test_markup_stays_text_in_the_terminal(hostile, markup, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "400")
    hostile.show()
    output = capsys.readouterr().out
    assert f"{markup}\\x1b[2J: inconclusive" in output
    assert "\x1b" not in output
    assert "0.955" in output
