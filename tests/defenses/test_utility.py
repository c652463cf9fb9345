import json
import shlex

import numpy as np
import pandas as pd
import pytest

from audit.options import RunOptions
from audit.plugins.specs import defenses_from
from audit.results.recommendation import recommend
from audit.results.utility import Utility
from audit.scoring.utility import bill_errors, load_errors, monthly_bills
from audit.simulator.secrets import SECRETS
from audit.study.loading import prepare_study
from audit.suites import with_suite
from audit.suites.candidates import fitting_candidates
from defenses.none import NoDefense

OPTIONS = RunOptions(households=40, days=21)


@pytest.fixture(scope="module")
def study():
    return prepare_study(OPTIONS)


def errors(study, spec):
    utility = Utility(study).of(defenses_from([spec])[0])["utility"]
    return {name: measure["value"] for name, measure in utility.items()}


def test_bills_go_by_calendar_month_and_hour(homes):
    kwh = np.zeros((1, 32, 24))
    kwh[0, :, 17], kwh[0, 0, 0] = 1, np.nan
    bills = monthly_bills(homes(kwh))
    np.testing.assert_allclose(bills, [[[31, 62], [1, 2]]])
    found = bill_errors(bills, monthly_bills(homes(np.ones((1, 32, 1)))))
    assert found["bill_flat"]["value"] == 0
    assert found["bill_time_of_use"]["value"] == pytest.approx(1 - 25.5 / 24 / 2)


def test_load_errors():
    found = load_errors(np.array([[1.0, 4, 2, 1]]), np.array([[2.0, 1, 3, 0]]))
    assert (found["load_curve"]["value"], found["load_curve"]["energy_bias"]) == (0.75, -0.25)
    assert (found["peak"]["value"], found["peak"]["hours_off"]) == (0.25, 6)
    assert found["forecast"] == {"value": None, "note": "not available: it takes 14 days of readings"}


def test_a_forecast_from_the_release_is_scored_on_the_raw_load():
    raw = np.tile([1.0, 3], (28, 1))
    assert load_errors(raw, np.full((28, 2), 2.0))["forecast"]["value"] == pytest.approx(0.5)


def test_raw_readings_cost_nothing(study):
    assert set(errors(study, "none").values()) == {0}


def test_coarsening_costs_only_the_uses_that_need_the_hour(study):
    found = errors(study, "coarsen:minutes=1440")
    assert found.pop("bill_flat") < 1e-6
    assert min(found.values()) > 0.01


def test_sums_serve_the_grid_but_no_bills(study):
    found = errors(study, "aggregate")
    assert found["bill_flat"] is found["bill_time_of_use"] is None
    assert max(found["load_curve"], found["peak"], found["forecast"]) < 1e-5


def test_sums_beyond_the_sample_are_compared_with_all_their_members(monkeypatch):
    monkeypatch.setattr("audit.study.loading.MAX_SAMPLE_CELLS", 4 * 21 * 96)
    assert errors(prepare_study(OPTIONS), "aggregate:size=5")["load_curve"] < 1e-5


def test_clipping_bias_is_told_apart_from_noise(study):
    curve = Utility(study).of(defenses_from(["aggregate+dp:clip_kw=1"])[0])["utility"]["load_curve"]
    kwh = study.plain.readings.kwh
    assert curve["clipping_bias"] == pytest.approx(
        kwh.clip(0, 0.25).sum() / np.abs(kwh.sum((0, 2))).sum() - 1, abs=1e-3
    )


def test_a_defense_that_fails_or_releases_a_model_has_no_utility(study):
    class Failing(NoDefense):
        def apply(self, readings, noise, groups=None):
            raise SystemExit

    defenses = [Failing(), *defenses_from(["dp-sgd:epsilon=1", "aggregate:size=20+dp:clip_kw=3"])]
    failing, model, sums = json.loads(json.dumps([Utility(study).of(each) for each in defenses], allow_nan=False))
    assert failing["utility_loss"] is model["utility_loss"] is None
    assert model["utility"]["peak"]["note"] == "not available: a model is released, not readings"
    assert defenses[2].label == "aggregate:size=20+dp:epsilon=1,clip_kw=3"
    assert sums["group_rule"]["groups"] == 2


def recommended(options, verdicts, rows=()):
    defenses = defenses_from(verdicts)
    entries = [
        {"defense": defense.spec, "label": label, "verdict": verdict, "reason": "", "utility_loss": loss}
        for defense, (label, (verdict, loss)) in zip(defenses, verdicts.items(), strict=True)
    ]
    return recommend(options, defenses, entries, rows)


def test_those_that_hold_are_ranked_by_utility_with_their_commands():
    options = RunOptions(data="my homes.csv", labels="labels.csv", unit="Wh", to="2024-01-31", out="audit-out")
    verdicts = {
        "dp-sgd:epsilon=1": ("holds", None),
        "dp": ("holds", 0.9),
        "aggregate:by=feeder": ("holds", 0.4),
        "round": ("inconclusive", 0.0),
    }
    found = recommended(options, verdicts)
    assert [each["label"] for each in found["holds"]] == ["aggregate:by=feeder", "dp", "dp-sgd:epsilon=1"]
    assert found["holds"][0]["command"] == (
        "audit protect 'my homes.csv' --unit Wh --to 2024-01-31 --defense aggregate:size=15,by=feeder "
        "--labels labels.csv --audit audit-out/results.json --out release.parquet"
    )
    assert shlex.split(found["holds"][2]["command"])[:2] == ["audit", "train"]


def test_a_command_never_spells_out_a_frame():
    found = recommended(RunOptions(data=pd.DataFrame({"household_id": ["secret"]})), {"dp": ("holds", 1)})
    assert found["holds"][0]["command"].startswith("audit protect READINGS --defense dp:")


def test_where_none_holds_it_says_what_each_leaks():
    leak = {"attack": "cnn", "question": "detect", "secret": "pool"}
    rows = [leak | {"defense": "round:wh=100", "verdict": "leaks"}]
    found = recommended(OPTIONS, {"none": ("leaks", 0), "round": ("leaks", 0.1)}, rows)
    assert found["holds"] == []
    assert found["text"].startswith("None of the defenses tried holds")
    assert [each["leaks"] for each in found["others"]] == [[leak]]


def test_the_release_suite_keeps_the_candidates_that_fit():
    options = RunOptions(**with_suite({"suite": "release", "households": 120, "days": 1})[0])
    candidates = fitting_candidates(prepare_study(options), defenses_from(options.defenses))
    assert set(options.secrets) == set(SECRETS)
    assert [candidate.min_group_size for candidate in candidates] == [0, 0, 0, 0, 15, 0, 15]
