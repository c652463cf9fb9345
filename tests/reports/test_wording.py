"""What the page and the terminal both say of a verdict, and what they must not."""

import copy
import html
import re

import pandas as pd
import pytest

import audit
from audit import Defense, Results, param
from reports import charts
from reports.wording import findings, text

FEW = {"text": "17 of the 18 largest premises are re-identified", "whom": "largest", "homes": 18, "found": 17}
SMALL = {"households": 100, "days": 7, "interval_minutes": 60, "folds": 2, "device": "cpu"}


@pytest.fixture
def said(capsys, saved):
    """The text of the page and of the terminal, from the record as it is stored."""

    def say(record):
        results = Results.load(saved(record))
        capsys.readouterr()
        results.show()
        page = re.sub(r"<style>.*</style>|<[^>]*>", "", results.to_html(), flags=re.DOTALL)
        return " ".join(html.unescape(page).split()), capsys.readouterr().out

    return say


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
    assert findings.precision_at({"fpr": fpr, "tpr": tpr}, prevalence) == pytest.approx(precision)


@pytest.mark.parametrize(
    ("share", "said"), [(0, "0"), (0.0002, "0.02"), (0.07, "7"), (0.724, "72"), (0.9999, "99.9"), (1, "100")]
)
def test_a_share_is_never_rounded_to_none_or_all(share, said):
    assert text.per_hundred(share) == said


def test_a_leak_that_the_average_hides_is_spelt_out(record):
    row = record["results"][0]
    row["metrics"]["risk"] = {"value": 0.03, "low": 0, "high": 0.06}
    row["metrics"]["exposed"] = {"value": 0.03, "low": 0.02, "high": 0.04}
    assert "3 in 100 who are singled out" in findings.finding(row, record["settings"])


@pytest.mark.parametrize(("bound", "words"), [(0.0801, "0.081"), (0.1, "0.1"), (99.01, "100"), (0, "0")])
def test_a_bound_is_never_rounded_down(bound, words):
    assert text.rounded_up(bound) == words


def test_a_proof_is_stated_with_its_bounds(proved, said):
    for output in said(proved.record):
        assert "Proved. Whatever the attack, a home’s own readings add at most a risk of 0.081, with 0.45 in" in output
        assert "No attack did much better" not in output


def test_a_proof_needs_no_rows(proved, said):
    page, terminal = said(proved.record | {"results": [], "attacks": {}, "pictures": []})
    assert "☐ Release No. 1 dp:epsilon=0.5" in page
    assert "Every attack against" not in page
    assert "dp:epsilon=0.5: holds" in terminal


@pytest.mark.parametrize("defense", ["dp:delta=0.9", "dp:epsilon=1000000"])
def test_a_weak_guarantee_is_no_reassurance(defense, said):
    for output in said(audit.run(attacks="mean-load", defenses=defense, **SMALL).record):
        assert re.search(
            r"Too weak for a proof\. Differential privacy with .{0,60} allows a risk of 1, with 9\d", output
        )
        assert not re.search("Proved|The guarantee", output)


class Boasts(Defense):
    """Multiplies every reading."""

    factor: float = param(2.0, "What a reading is multiplied by. It hides nothing.")

    def apply(self, readings, noise, groups=None):
        return readings.with_kwh(readings.kwh * self.factor)

    def guarantee(self, fleet):
        return {"epsilon": 0.1, "delta": 0, "unit": "household", "household_epsilon": 0.1}


def test_a_plug_in_is_described_and_its_guarantee_only_claimed(said):
    page, terminal = said(audit.run(attacks="mean-load", defenses=[Boasts(factor=3) + "coarsen"], **SMALL).record)
    assert "Multiplies every reading. What a reading is multiplied by (factor): 3. Then: Sums readings into" in page
    for output in (page, terminal):
        assert re.search(r"Claimed, not proved\. .{0,120} ε = 0.1 .{0,40} proves nothing", output)


def test_a_private_model_is_not_mistaken_for_private_readings(record, said):
    guarantee = {"epsilon": 1, "delta": 1e-5, "unit": "day", "household_epsilon": 14}
    record["defenses"][2] |= {"verdict": "holds", "guarantee": guarantee}
    own = [row for row in record["results"] if row["defense"] == "Blank"]
    own[0] |= {"verdict": None, "price": True}
    own[1] |= {"canaries": {"count": 200, "epsilon_lower_bound": 0.25}}
    for output in said(record):
        for words in ("The readings stay unprotected", "household, ε = 14", "ε is at least 0.25", "not judged"):
            assert words in output


def test_what_was_declared_public_stands_beside_the_verdict(said):
    options = {"attacks": "mean-load", "defenses": "aggregate:size=5", "public": "membership"}
    page, terminal = said(audit.run(**options, **SMALL).record)
    first_screen, signing = page.partition("Every attack against")[0], page.rpartition("Decision")[2]
    for output in (first_screen, signing, terminal.splitlines()[-1]):
        assert "Who is in which sum was declared public" in output


def test_a_caveat_is_on_the_signing_page(proved, said):
    record = copy.deepcopy(proved.record)
    record["defenses"][-1]["caveats"] = ["What a whole group shares still shows."]
    page, terminal = said(record)
    for output in (page.partition("Every attack against")[0], page.rpartition("Decision")[2], terminal):
        assert "What a whole group shares still shows." in output


def test_presence_is_about_the_release_and_half_the_fleet(said):
    for output in said(audit.run(attacks="presence", defenses="noise", **SMALL).record):
        assert "Which homes the release was made from" in output
        assert "a release of half of the fleet, 50 of 100 homes" in output
        assert "in a sum" not in output


def test_nothing_contradicts_a_leak_of_a_few_homes(record, said):
    record["defenses"][2]["verdict"] = "leaks"
    row = next(row for row in record["results"] if row["defense"] == "Blank")
    row |= {"verdict": "leaks", "few": FEW | {"p_value": 1e-9, "leaks": True}}
    page, terminal = said(record)
    for output in (page, terminal):
        assert f"{FEW['text']}. The average over all homes hides them." in output
    assert f"{FEW['text']}.over all homes, risk 0.00" in page
    assert FEW["text"] in page.rpartition("Decision")[2]
    assert (2, "Blank (a few homes leak, though the risk is low)") in charts.utility_charts(record)[0].key
    assert "leaks (a few homes)" in Results(record).to_latex()


@pytest.fixture(scope="module")
def homes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("homes")
    for seed in (0, 1):
        audit.simulate(households=30, days=7, seed=seed, out=folder / str(seed))
    return folder


def test_a_file_of_copies_says_so(homes, said):
    real = homes / "0/readings.parquet"
    results = audit.run(data=real, release=real)
    for output in said(results.record):
        assert "The file leaks." in output
        assert "planted" not in output.replace("truthplanted", "")
        for row in results.record["results"]:
            assert row["verdict"] != "leaks" or row["few"]["text"] in output.lower()


def test_a_file_without_a_leak_says_what_was_ruled_out_and_what_to_do(homes, said):
    other = pd.read_parquet(homes / "1/readings.parquet")
    other["household_id"] = "made-" + other["household_id"].astype(str).str[::-1]
    for output in said(audit.run(data=homes / "0/readings.parquet", release=other).record):
        for words in ("The file is not shown to be safe.", "Ruled out. ", "wrap the tool as a plug-in"):
            assert words in output


def test_a_file_is_not_said_to_be_half_the_fleet_as_its_control_is():
    control = {"defense": "none", "metrics": {"auc": None}, "released_households": 5, "population": 11}
    note = findings.half_of_fleet([{"defense": "file", "metrics": {"auc": None}}, control])
    assert note == "The figures under none are for a release of half of the fleet, 5 of 11 homes."


def test_a_data_set_is_credited_on_the_first_screen(record, said):
    record["data"]["credit"] = "By its makers, CC BY 4.0."
    assert "By its makers, CC BY 4.0." in said(record)[0].partition("Recommendation")[0]


def test_a_risk_far_below_zero_is_explained(record, said):
    row = next(row for row in record["results"] if row["defense"] == "Blank" and row["question"] == "locate")
    row["metrics"]["risk"] = {"value": -6.73, "low": -7, "high": -6}
    page, terminal = said(record)
    assert "-6.73" not in page.partition("All figures")[0]
    assert "-6.730 -7.000 to -6.000worse than guessing" in page
    assert "below 0 for worse than guessing" in terminal


def test_utility_lost_is_defined_and_is_the_same_in_table_and_chart(grid, said):
    page = said(grid.record)[0]
    assert "Utility lost sums a row up" in page
    (chart,) = charts.utility_charts(grid.record)
    for mark, (number, name) in zip(chart.marks, chart.key, strict=True):
        assert f"No. {number} {name}{text.per_hundred(round(mark.x**2, 4))}%" in page


def test_a_recommendation_says_what_it_costs_and_cannot_serve(proved, said):
    first_screen = said(proved.record)[0].partition("audit protect")[0]
    assert re.search(r"No\. 1 dp:epsilon=0.5 Utility lost: 9\d%\. Not available: forecast\.", first_screen)


def test_a_detached_release_has_its_own_measures_beside_those_of_real_halves(record, said):
    habit = {"title": "Error in habit", "value": 0.25, "between_halves": 0.04, "note": "4% between real halves"}
    record["defenses"][2] |= {"kind": "detached", "utility": {"habit": habit}, "utility_note": "Outside the guarantee."}
    for output in said(record):
        assert re.search(r"25% ?\(?4% between real halves", output)
        assert "Outside the guarantee." in output
