"""docs/results.md against the records, and how a record is made."""

import json
import shlex
from dataclasses import replace

import pytest
from PIL import Image

from benchmarks.page import picture, records, writing
from benchmarks.page.measuring import measure, output_of
from benchmarks.page.records import stored
from benchmarks.page.tables import VIEWS

AGAIN = "Run `python -m benchmarks.page`. The prose is in benchmarks/page/template.md."


def printing(text):
    return shlex.join(["python", "-c", f"print({text!r})"])


def test_the_page_agrees_with_the_records():
    assert writing.PAGE.read_text("utf-8") == writing.text(stored()), AGAIN


def test_the_picture_agrees_with_its_record():
    with Image.open(writing.PICTURE) as image:
        assert json.loads(image.text["Description"]) == picture.plotted(stored()[writing.PICTURED].results), AGAIN


@pytest.mark.parametrize("name", stored())
def test_every_record_is_on_the_page_once_and_says_where_it_is_from(name):
    each = stored()[name]
    assert each.effort and each.hardware and each.date and each.commit
    assert writing.text(stored() | {name: replace(each, commit="c0ffee")}).count("c0ffee") == 1


def test_a_printed_table_is_stored_and_finds_a_place(tmp_path, monkeypatch):
    known = stored()
    monkeypatch.setattr(records, "FOLDER", tmp_path)
    made = measure(printing("Ours:\n| Task | Time |\n|---|---|\n|    a | 3 s |\nAlone."), commit="c0ffee")
    made.save("new-task")
    assert stored() == {"new-task": made}
    assert made.markdown == "Ours:\n\n| Task | Time |\n|---|---|\n|    a | 3 s |\n\nAlone."
    assert made.markdown in writing.text(known | stored()).partition("## New task")[2]


@pytest.mark.parametrize("command", [printing("No table."), printing("| a |\n|---|")[:-1] + "; exit(3)'"])
def test_nothing_is_stored_of_a_benchmark_that_fails(command):
    with pytest.raises(SystemExit, match="Nothing is stored"):
        measure(command, commit="c0ffee")


def test_an_audit_is_stored_with_the_figures_that_it_found(tmp_path):
    command = "audit run --suite pool-paper --households 40 --share 0.5 --days 14 --attack morph --defense coarsen"
    (output := tmp_path / "results.json").write_text(output_of(command.split()))
    whole, kept = json.loads(output.read_text()), measure(command, output, commit="c0ffee").results
    (auc,) = (
        row["metrics"]["auc"]["value"]
        for row in whole["results"]
        if row["attack"].startswith("morph") and (row["question"], row["defense"]) == ("detect", "none")
    )
    tables = {name: view(kept) for name, view in VIEWS.items()}
    assert f"| morph | {round(auc, 4):.3f} [" in tables["detectors"]
    assert all(f"| {round(auc, 4):.2f}" in tables[name] for name in ("leaderboard", "by defense", "secrets"))
    assert "| morph | accuracy | 0.948 | 0." in tables["published"]
    assert "| coarsen" in tables["utility"]

    whole["results"][0]["error"] = "ValueError"
    with pytest.raises(SystemExit, match="failed"):
        records.trimmed(whole)
