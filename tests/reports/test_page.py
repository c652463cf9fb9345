"""What the page says, and what no output may hold."""

import json
import re
import stat
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import audit
from audit import Results
from reports.labels import Labels, sweeps


def test_only_a_defense_that_holds_is_recommended(record):
    record["recommendation"] = {"holds": [{"defense": "Blank", "command": "audit protect READINGS"}]}
    assert "audit protect" not in Results(record).to_html()
    record["defenses"][2]["verdict"] = "holds"
    page = Results(record).to_html()
    assert "audit protect READINGS" in page
    assert "1 of the 2 defenses holds." in page
    assert "It covers detect, locate about pool, on 80 homes." in page


def test_labels_keep_what_tells_namesakes_apart():
    attacks = ["cnn:epochs=2,k=1", "cnn:epochs=3,k=1", "morph:k=1", 'lira:target="cnn:epochs=2,k=1",shadows=6']
    rows = [{"attack": attack, "defense": "none"} for attack in attacks]
    labels = Labels({"results": rows, "skipped": [], "defenses": []})
    assert list(labels.attacks.values()) == ["cnn:epochs=2", "cnn:epochs=3", "morph", "lira on cnn"]


def test_a_sweep_is_the_defenses_that_differ_in_one_number():
    specs = ["sum:size=9+dp:epsilon=1e+16,unit=day", "sum:size=9+dp:epsilon=2,unit=day", "dp:epsilon=3,unit=day"]
    assert sweeps(specs) == [("dp: epsilon", {specs[1]: "2", specs[0]: "1e+16"})]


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
        everything = "".join([*printed, *(path.read_text("latin-1") for path in Path("audit-out").rglob("*.*"))])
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
