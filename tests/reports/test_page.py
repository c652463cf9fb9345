"""What the page and the terminal say, and what they must not."""

import base64
import io
import json
import re
import stat
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import audit
from audit import Results
from reports import heatmaps, wording
from reports.labels import Labels, sweeps


@pytest.mark.parametrize(
    ("fpr", "tpr", "prevalence", "precision"),
    [
        ([0, 1], [0, 1], 0.07, 0.07),
        ([0, 1], [1, 1], 0.07, 1),
        ([0, 0.07 * 0.28 / 0.93, 1], [0, 0.72, 1], 0.07, 0.72),
        ([0, 0.1, 1], [0, 0.9, 1], 0.5, 0.9),
    ],
)
def test_precision_is_worked_out_at_the_realistic_share(fpr, tpr, prevalence, precision):
    assert wording.precision_at({"fpr": fpr, "tpr": tpr}, prevalence) == pytest.approx(precision)


@pytest.mark.parametrize(
    ("share", "text"), [(0, "0"), (0.0002, "0.02"), (0.07, "7"), (0.724, "72"), (0.9999, "99.9"), (1, "100")]
)
def test_a_share_is_never_rounded_to_none_or_all(share, text):
    assert wording.per_hundred(share) == text


def test_a_leak_that_the_average_hides_is_spelt_out(record):
    row = record["results"][0]
    row["metrics"]["risk"] = {"value": 0.03, "low": 0, "high": 0.06}
    row["metrics"]["exposed"] = {"value": 0.03, "low": 0.02, "high": 0.04}
    assert "3 in 100 who are singled out" in wording.finding(row, record["settings"])


def test_only_a_defense_that_holds_is_recommended(record):
    record["recommendation"] = {"holds": [{"defense": "Blank", "command": "audit protect READINGS"}]}
    assert "audit protect" not in Results(record).to_html()
    record["defenses"][2]["verdict"] = "holds"
    page = Results(record).to_html()
    assert "audit protect READINGS" in page
    assert "1 of the 2 defenses holds." in page
    assert "It covers detect, locate about pool, on 80 homes." in page


def test_a_private_model_is_not_mistaken_for_private_readings(record, capsys):
    guarantee = {"epsilon": 1, "delta": 1e-5, "unit": "day", "household_epsilon": 14}
    record["defenses"][2] |= {"verdict": "holds", "guarantee": guarantee}
    own = [row for row in record["results"] if row["defense"] == "Blank"]
    own[0] |= {"verdict": None, "price": True}
    own[1] |= {"canaries": {"count": 200, "epsilon_lower_bound": 0.25}}
    Results(record).show()
    for text in (Results(record).to_html(), capsys.readouterr().out):
        for words in ("The readings stay unprotected", "household, ε = 14", "ε is at least 0.25", "price"):
            assert words in text


def test_labels_keep_what_tells_namesakes_apart():
    attacks = ["cnn:epochs=2,k=1", "cnn:epochs=3,k=1", "morph:k=1", 'lira:target="cnn:epochs=2,k=1",shadows=6']
    rows = [{"attack": attack, "defense": "none"} for attack in attacks]
    labels = Labels({"results": rows, "skipped": [], "defenses": []})
    assert list(labels.attacks.values()) == ["cnn:epochs=2", "cnn:epochs=3", "morph", "lira on cnn"]


def test_a_sweep_is_the_defenses_that_differ_in_one_number():
    specs = ["sum:size=9+dp:epsilon=1e+16,unit=day", "sum:size=9+dp:epsilon=2,unit=day", "dp:epsilon=3,unit=day"]
    assert sweeps(specs) == [("dp: epsilon", {specs[1]: "2", specs[0]: "1e+16"})]


def packed(cells):
    return base64.b64encode(zlib.compress(cells.astype(np.uint8).tobytes())).decode()


def pixels(url):
    return np.array(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))))


def test_a_heatmap_has_days_across_and_runs_on_top(record):
    levels, runs = np.zeros((14, 96)), np.zeros((14, 96))
    levels[3, 10], levels[4, 20], runs[7:, 48:] = 63, 255, 1
    record["pictures"][0] |= {"true_runs": packed(runs)}
    record["pictures"][0]["heatmaps"]["none"]["levels"] = packed(levels)
    record["results"][1]["found_runs"] = packed(1 - runs)
    drawn = heatmaps.heatmaps(record, 10**6)[0][0]
    assert (pixels(drawn.readings)[10, 3], pixels(drawn.readings)[20, 4]) == (14, 15)
    assert [pixels(drawn.runs)[at] for at in ((10, 10), (96, 500), (150, 500))] == [1, 2, 0]


def test_the_page_stays_under_3_mb_with_the_worst_pictures(grid):
    noise = {"slots": 288, "members": 1, "levels": packed(np.random.default_rng(0).integers(64, size=(400, 288)))}
    picture = grid.record["pictures"][0] | {"days": 400, "true_runs": ""}
    picture["heatmaps"] = {f"jitter:kw={kw}": noise for kw in range(60)}
    page = Results(grid.record | {"pictures": [picture], "command": "audit run " * 180_000}).to_html()
    assert len(page.encode()) < 3_000_000
    assert "more pictures would make this file too large" in page


@pytest.mark.parametrize("columns", [80, 200])
def test_the_terminal_cuts_nothing_off(grid, columns, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", str(columns))
    grid.show()
    table = capsys.readouterr().out.partition("\nnone: ")[0].splitlines()[1:]
    whole_rows = [
        line for line in table if re.search(r"\S .*\d, -?\d\.\d+\].* (leaks|holds|inconclusive|baseline)", line)
    ]
    assert len(whole_rows) == len(grid.record["results"])
    assert max(map(len, table)) <= columns
    assert "…" not in "".join(table)


def test_markup_stays_text_in_the_terminal(hostile, markup, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "400")
    hostile.show()
    output = capsys.readouterr().out
    assert f"{markup}\\x1b[2J: inconclusive" in output
    assert "\x1b" not in output
    assert "0.955" in output


def test_a_notebook_gets_the_page_in_a_sandbox(small):
    assert re.fullmatch(r'<iframe sandbox [^<>]*srcdoc="[^"<>]+Recommendation[^"<>]+"></iframe>', small._repr_html_())


@pytest.fixture
def real_homes(cli):
    """A file of homes whose ids and readings can be recognised, and the options that audit it."""
    stamps = pd.date_range("2024-01-01", periods=7 * 48, freq="30min")
    index = pd.MultiIndex.from_product(
        [[f"<b>meter-{n:02}" for n in range(20)], stamps], names=["household_id", "timestamp"]
    )

    def write(kwh):
        pd.DataFrame({"kwh": kwh}, index).reset_index().to_parquet("<i>homes.parquet")
        return "run", "--data=<i>homes.parquet", "--attack=threshold", "--defense=aggregate:size=5", "--folds=2"

    return write


def test_default_outputs_hold_no_real_id_reading_or_picture(cli, real_homes):
    records = []
    for seed in (0, 1):
        kwh = np.random.default_rng(seed).uniform(0.1, 0.9, 20 * 7 * 48).round(7)
        status, *printed = cli(*real_homes(kwh))
        assert (status, cli("report", "audit-out", "--tables")[0]) == (0, 0)
        everything = "".join([*printed, *(path.read_text() for path in Path("audit-out").rglob("*") if path.is_file())])
        assert not re.search(r"meter-\d", everything)
        assert not {f"{value:.7f}" for value in kwh} & set(re.findall(r"0\.\d{7}", everything))
        records.append(json.loads(Path("audit-out/results.json").read_text()))
    assert records[0]["pictures"] == records[1]["pictures"]
    assert "&lt;i&gt;homes.parquet" in Path("audit-out/report.html").read_text()


def test_a_real_home_is_shown_only_to_the_owner(cli, real_homes):
    assert cli(*real_homes(0.5), "--show-households")[0] == 0
    written = [*Path("audit-out").glob("re*"), *audit.report("audit-out", "again", tables=True)]
    assert {stat.S_IMODE(path.stat().st_mode) for path in written} == {0o600}
    page = Path("again/report.html").read_text()
    assert "Confidential" in page
    assert "household &lt;b&gt;meter-" in page
