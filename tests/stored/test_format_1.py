"""Files of format 1 open and give the answers that they gave when they were written.

If one of these fails, users' files would change their meaning: raise the format's number, and go on reading format 1.
"""

import json
from datetime import date
from pathlib import Path

import pandas as pd
import pytest

import audit
from audit.contracts.model_file import ModelFile
from audit.plugins.specs import attacks_from, defenses_from
from audit.study.fingerprint import fingerprint, readings_digest
from audit.suites import beside_published, with_suite

STORED = Path(__file__).with_name("format-1")
HOMES, ANSWERS, RESULTS = STORED / "homes", STORED / "answers", STORED / "results.json"
MODELS = sorted(STORED.glob("models/*.model"))
PRIVATE_SUMS = "aggregate:size=4+dp:epsilon=0.5,delta=1e-05,unit=household,clip_kw=4,export_kw=0"
VERDICTS = {
    "none": "leaks",
    "coarsen:minutes=120": "leaks",
    "aggregate:size=4": "leaks",
    PRIVATE_SUMS: "inconclusive",
    "dp-sgd:epsilon=8,delta=1e-05,clip=1": "inconclusive",
}
# Another machine's last bits may tip a few hours that lie at a network's threshold. One hour is 0.003 of a home's.
SCORE_TOLERANCE, HOURS_THAT_MAY_TIP = 0.007, 3


def stored_json(name):
    return json.loads((STORED / name).read_text())


def assert_keeps(new, old, where="record"):
    """Everything in `old` is in `new`, which may have gained keys."""
    if isinstance(old, dict):
        for key in old:
            assert key in new, f"{where}.{key} is lost"
            assert_keeps(new[key], old[key], f"{where}.{key}")
    elif isinstance(old, list):
        for number, (new_item, old_item) in enumerate(zip(new, old, strict=True)):
            assert_keeps(new_item, old_item, f"{where}[{number}]")
    else:
        assert new == (pytest.approx(old) if isinstance(old, float) else old), where


def test_results_open_whole_with_their_verdicts():
    results, written = audit.Results.load(RESULTS), stored_json("results.json")
    assert written.pop("format") == 1
    assert results.verdicts == VERDICTS
    assert_keeps(results.record, written)


def test_results_give_their_page_and_the_same_tables(cli):
    assert cli("report", RESULTS, "--out", "again", "--tables")[0] == 0
    page = Path("again/report.html").read_text()
    assert "aggregate:size=4+dp:epsilon=0.5" in page
    assert "data:image/png" in page, "the heatmaps are lost"
    for name in ("results.csv", "differences.csv"):
        old = pd.read_csv(ANSWERS / name)
        pd.testing.assert_frame_equal(pd.read_csv(Path("again", name))[old.columns], old)


def test_results_print_their_verdicts(capsys):
    audit.Results.load(RESULTS).show()
    printed = capsys.readouterr().out
    assert "coarsen:minutes=120: leaks" in printed
    assert "dp-sgd:epsilon=8: inconclusive" in printed


def test_results_compare_as_they_did():
    fewer = STORED / "fewer-results.json"
    assert audit.compare(RESULTS, RESULTS).changes == []
    assert audit.compare(fewer, RESULTS).passed
    lost = audit.compare(RESULTS, fewer)
    assert [(change.new, change.fails) for change in lost.changes] == [("gone", True)] * 23


def test_results_still_name_the_same_defenses_and_the_same_readings():
    """Both tie a stored verdict to a later release."""
    of_readings = fingerprint(readings_digest(audit.read(HOMES / "readings.parquet")), (), {})
    for entry in stored_json("results.json")["defenses"]:
        assert [defense.spec for defense in defenses_from([entry["defense"]])] == [entry["defense"]]
        assert entry["fingerprint"] == of_readings


def hours_on(runs):
    """The runs as a set of (home, hour)."""
    return {
        (run.household_id, hour)
        for run in runs.itertuples()
        for hour in pd.date_range(run.start, run.end, freq="h", inclusive="left")
    }


@pytest.mark.parametrize("model", MODELS, ids=lambda path: path.stem)
def test_a_model_gives_the_same_scores_and_runs(model, tmp_path):
    audit.predict(model, HOMES / "unseen.parquet", out=tmp_path, device="cpu")
    old_scores, old_runs = (pd.read_csv(ANSWERS / name) for name in ("scores.csv", "runs.csv"))
    old_scores, old_runs = old_scores[old_scores["model"] == model.stem], old_runs[old_runs["model"] == model.stem]

    scores = pd.read_csv(tmp_path / "scores.csv")
    assert scores["household_id"].tolist() == old_scores["household_id"].tolist()
    assert scores["score"].tolist() == pytest.approx(old_scores["score"].tolist(), abs=SCORE_TOLERANCE)
    assert (tmp_path / "runs.csv").exists() == (len(old_runs) > 0)
    if len(old_runs):
        assert len(hours_on(pd.read_csv(tmp_path / "runs.csv")) ^ hours_on(old_runs)) <= HOURS_THAT_MAY_TIP


def test_every_model_with_stored_answers_is_there():
    assert {model.stem for model in MODELS} == set(pd.read_csv(ANSWERS / "scores.csv")["model"])


@pytest.mark.parametrize("attack", ["cnn", "pumpnet"])
def test_a_model_still_says_whether_it_can_be_published(attack):
    plain, private = (ModelFile.read(STORED / "models" / f"{attack}{end}.model") for end in ("", "-private"))
    assert (plain.confidential, plain.guarantee) == (True, None)
    assert (private.confidential, private.guarantee["epsilon"], private.guarantee["unit"]) == (False, 8, "household")


def test_a_suite_gives_the_same_options():
    options, _ = with_suite({"suite": STORED / "suite.toml"})
    expected = {
        "data": (str(HOMES / "readings.parquet"),),
        "labels": str(HOMES / "labels.csv"),
        "label_columns": ("has_pool",),
        "runs": str(HOMES / "runs.csv"),
        "from_date": date(2023, 6, 1),
        "to_date": date(2023, 6, 14),
        "folds": 2,
        "seed": 3,
        "max_risk": 0.15,
        "device": "cpu",
    }
    assert {name: options[name] for name in expected} == expected
    assert [defense.spec for defense in defenses_from(["none", *options["defenses"]])] == list(VERDICTS)
    attacks = attacks_from(options["attacks"])
    assert [attack.name for attack in attacks] == ["cnn", "morph", "linkage", "group-member", "lira"]
    assert (attacks[0].epochs, attacks[1].days, attacks[4].shadows) == (2, 3, 4)


def test_a_suite_puts_the_same_figure_beside_the_published_one():
    record = audit.Results.load(RESULTS).record
    _, facts = with_suite({"suite": STORED / "suite.toml"})
    beside = beside_published(facts, record["results"])
    assert beside["published"][0]["ours"]["value"] == pytest.approx(0.632, abs=0.001)
    assert_keeps(beside, record["suite"])


def test_a_release_note_still_states_the_guarantee_of_its_defense():
    """No command reads a note, but whoever holds the release can audit the defense that it names."""
    note = stored_json("release.parquet.json")
    (defense,) = defenses_from([note["defense"]])
    assert (note["format"], defense.spec, note["verdict"]) == (1, PRIVATE_SUMS, VERDICTS[PRIVATE_SUMS])
    del note["guarantee"]["opendp"]  # the sampler's own account, which only a real release has
    assert_keeps(defense.guarantee(audit.read(HOMES / "readings.parquet")), note["guarantee"])
