"""Reading results.json, which anybody may have written, and the tables made from it."""

import base64
import csv
import json
import random
import re
import zlib
from pathlib import Path
from xml.etree import ElementTree

import pytest

import audit
from audit import AuditError, Results
from reports.differences import unpaired

LEAST = {
    **{"format": 1, "version": "0.1.0", "seed": 0, "device": "cpu", "effort": "standard"},
    "data": {"households": 300, "days": 396, "interval_minutes": 15, "truth": "simulated"},
    "results": [
        {
            **{"attack": "cnn", "question": "detect", "secret": "pool", "defense": "coarsen", "verdict": "leaks"},
            "metrics": {
                "auc": {"value": 0.91, "low": 0.87, "high": 0.95},
                "risk": {"value": 0.8, "low": 0.7, "high": 0.9},
            },
        }
    ],
    "defenses": [{"defense": "coarsen", "verdict": "leaks", "utility": {}, "guarantee": None}],
    "skipped": [{"attack": "linkage", "defense": "aggregate", "reason": "a sum has no series per home"}],
}


def use_fully(results):
    results.show()
    return results.to_html().encode(), results.to_latex(), results.to_frame(), results.differences()


@pytest.mark.parametrize("name", ["small", "grid"])
def test_the_record_alone_gives_the_same_page(name, request, cli):
    request.getfixturevalue(name).save("first")
    assert cli("report", "first/results.json", "--out", "second")[0] == 0
    assert Path("second/report.html").read_bytes() == Path("first/report.html").read_bytes()


def test_a_record_of_the_first_release_is_still_drawn():
    results = Results.load(Path(__file__).with_name("format-1.json"))
    page = use_fully(results)[0].decode()
    for words in ("Which homes are in a sum", "<b>No proof.</b>", "counts as 100%", "Not recorded", "missed&nbsp;"):
        assert words in page
    assert audit.compare(results, results).passed


def test_the_required_fields_are_enough(saved):
    results = Results.load(saved(LEAST))
    assert b"The defense leaks." in use_fully(results)[0]
    assert audit.compare(results, results).passed


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is not a results.json"),
        ("[]", "must be object"),
        ("[" * 100_000, "is not a results.json"),
        (json.dumps(LEAST | {"format": 2}), "Upgrade meter-audit"),
        (json.dumps(LEAST).replace("0.91", "NaN"), "NaN is not a number"),
        (json.dumps(LEAST).replace("0.91", "1e999"), "metrics.auc.value"),
        (json.dumps(LEAST).replace('"leaks"', '"safe"'), "verdict must be one of"),
        (json.dumps(LEAST | {"results": LEAST["results"] * 2}), "lists a result twice"),
        (json.dumps(LEAST | {"defenses": [{"defense": str(n), "verdict": "leaks"} for n in range(301)]}), "too many"),
    ],
    ids=range(9),
)
def test_a_bad_record_gets_one_message_and_loses_nothing(cli, content, message):
    Path("results.json").write_text(content)
    Path("report.html").write_text("earlier")
    for command in (("report", "results.json"), ("compare", "results.json", "results.json")):
        status, _, errors = cli(*command)
        assert (status, errors.count("\n")) == (2, 1)
        assert message in errors
    assert Path("report.html").read_text() == "earlier"


def test_a_picture_is_not_inflated_past_its_size(record, saved):
    record["pictures"][0]["true_runs"] = base64.b64encode(zlib.compress(bytes(20_000_000))).decode()
    with pytest.raises(AuditError, match="picture in the record is damaged"):
        audit.report(saved(record))


def test_the_record_is_never_overwritten(saved):
    with pytest.raises(AuditError, match="would be overwritten"):
        audit.report(saved(LEAST, "report.html"))


def places(value, path=()):
    """A path to each value, with one item standing for a list of numbers."""
    inside = value.items() if isinstance(value, dict) else enumerate(value[:2]) if isinstance(value, list) else ()
    for key, each in inside:
        yield (*path, key), value
        yield from places(each, (*path, key))


@pytest.mark.parametrize("seed", range(3))
def test_a_damaged_record_is_shown_or_refused(small, saved, seed):
    rng, text = random.Random(seed), json.dumps(small.record)
    for _ in range(40):
        record = json.loads(text)
        path, parent = rng.choice(list(places(record)))
        parent[path[-1]] = rng.choice([None, "", "\ud800", -1, 0, 2.0, 10**400, True, [], {}, [[]], {"items": 1}])
        if rng.random() < 0.3:
            del parent[path[-1]]
        try:
            results = Results.load(saved(record))
            use_fully(results)
            str(audit.compare(small, results))
        except AuditError:
            continue
        except Exception as error:
            pytest.fail(f"{path}: {error!r}")


def test_the_frame_has_a_row_for_each_result(small):
    frame, first = small.to_frame(), small.record["results"][0]
    assert len(frame) == len(small.record["results"])
    assert frame.loc[0, ["auc", "auc_low", "auc_high"]].tolist() == list(first["metrics"]["auc"].values())
    assert frame.loc[frame.question == "locate", "auc"].isna().all()


def test_tables_keep_text_as_text(hostile, markup, tmp_path):
    audit.report(hostile, tmp_path, tables=True)
    for name in ("results.csv", "differences.csv"):
        cells = [cell for row in csv.reader((tmp_path / name).read_text().splitlines()) for cell in row]
        assert any(cell.startswith(f"'{markup}") for cell in cells)
        assert not [cell for cell in cells if cell.startswith(("=", "'-")) or cell == "nan"]
    latex = (tmp_path / "results.tex").read_text()
    assert r"\textgreater{}{[}bold]\&\textbar{}\_\{\{7{*}7\}\}\textbackslash{}x1b" in latex


def test_charts_are_written_as_files(cli, proved):
    proved.save("out")
    assert cli("report", "out", "--tables")[0] == 0
    assert Path("out/charts/risk-against-utility.pdf").read_bytes().startswith(b"%PDF")
    drawn = set(ElementTree.parse("out/charts/risk-against-utility.svg").getroot().itertext())
    assert {"1  dp:epsilon=0.5 (at its proved bound)", "2  coarsen:minutes=1440", "limit", "holds"} <= drawn
    assert Path("out/charts/roc-detect-pool-none.svg").exists()


def test_a_name_stays_text_in_a_chart_and_out_of_its_path(saved):
    name = "_../$\\bad{<b>$"
    curves = {"roc": {"fpr": [0, 1], "tpr": [0, 1]}, "pr": {"recall": [], "precision": []}}
    rows = [LEAST["results"][0] | {"attack": name, "defense": defense, "curves": curves} for defense in ("/a", "a/")]
    charts = Results.load(saved(LEAST | {"results": rows})).charts()
    assert len(charts) == 8
    assert all(re.fullmatch(r"[a-z0-9-]+\.(pdf|svg)", file) for file in charts)
    assert name in ElementTree.fromstring(charts["roc-detect-pool-a.svg"]).itertext()


def test_pairing_narrows_a_difference(small):
    raw, coarse = (
        row["metrics"]["auc"]
        for row in small.record["results"]
        if row["attack"].startswith("Above") and row["question"] == "detect" and row["defense"] != "Blank"
    )
    table = small.differences().query(
        "question == 'detect' and minus_defense == 'none' and attack.str.startswith('Above')"
    )
    row, apart = table[table.defense == "coarsen:minutes=60"].iloc[0], unpaired(coarse, raw)
    assert row.paired
    assert row.difference == pytest.approx(coarse["value"] - raw["value"])
    assert row.low < row.difference < row.high
    assert row.high - row.low < (apart["high"] - apart["low"]) / 3


def test_sums_are_not_paired_with_homes(grid):
    table = grid.differences().query("minus_defense == 'none' and defense == 'aggregate:size=4'")
    assert len(table)
    assert not table.paired.any()


def test_the_spread_of_repeats_widens_a_paired_difference(record, small):
    for row in record["results"][:1]:
        row["repeats"], row["metrics"]["auc"]["sd"] = 4, 0.1
    before, after = (
        each.differences().query("minus_attack == 'Above:kw=0.8'").iloc[0] for each in (small, Results(record))
    )
    assert (after.high - after.difference) ** 2 == pytest.approx(
        (before.high - before.difference) ** 2 + 0.1591**2, abs=1e-4
    )
