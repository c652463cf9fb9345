import json
import re
from dataclasses import replace

import numpy as np
import pytest

from audit.contracts import Defense
from audit.options import RunOptions
from audit.plugins.specs import defenses_from
from audit.releases.outside import OutsideRelease
from audit.results.utility import Utility
from audit.study.loading import prepare_study
from defenses.none import NoDefense

OPTIONS = RunOptions(households=200, days=21, interval_minutes=60)


class Halved(Defense):
    kind = "detached"

    def apply(self, readings, noise, groups=None):
        return readings.with_kwh(readings.kwh / 2)


@pytest.fixture(scope="module")
def study():
    return prepare_study(OPTIONS)


def entry(study, defense):
    return Utility(study).of(defenses_from([defense])[0])


def errors(study, spec):
    return {name: measure["value"] for name, measure in entry(study, spec)["utility"].items()}


def test_raw_readings_cost_nothing(study):
    assert set(errors(study, "none").values()) == {0}


def test_long_intervals_are_scored_as_published_beside_what_they_lose(study):
    found = entry(study, "coarsen:minutes=1440")["utility"]
    assert found["bill_flat"]["value"] == found["load_curve"]["value"] == 0
    assert min(found[name]["value"] for name in ("bill_time_of_use", "peak", "forecast")) > 0.01
    assert found["load_curve"]["error_at_original_interval"] > 0.3
    assert re.search(r"at 1440 minutes, and \d+% off at the original 60", found["load_curve"]["note"])


@pytest.mark.parametrize("size", [20, 200])
def test_exact_sums_lose_nothing_for_the_bills_that_they_cannot_give(study, size):
    found = entry(study, f"aggregate:size={size}")
    assert found["utility"]["bill_flat"]["value"] is found["utility"]["bill_time_of_use"]["value"] is None
    assert found["utility_loss"] == 0
    assert f"of each sum of {size} homes" in found["utility"]["load_curve"]["note"]


def test_the_noise_of_each_sum_counts_in_full(study):
    (defense,) = defenses_from(["aggregate:size=10+dp:clip_kw=20"])
    noise_kwh = defense.guarantee(study.plain.fleet)["noise_scale_kwh"] * np.sqrt(2 / np.pi)
    expected = noise_kwh / (10 * study.plain.readings.kwh.mean())
    assert errors(study, defense)["load_curve"] == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize(
    "best_first",
    [
        [f"aggregate:size={size}+dp:epsilon=20" for size in (200, 50, 10)] + ["dp:epsilon=20"],
        ["aggregate:size=200", "aggregate:size=200+coarsen:minutes=1440", "noise:kw=2"],
        ["none", "coarsen:minutes=120", "coarsen:minutes=1440"],
    ],
)
def test_the_loss_ranks_defenses(study, best_first):
    assert (np.diff([entry(study, spec)["utility_loss"] for spec in best_first]) > 0).all()


def test_sums_beyond_the_sample_are_compared_with_all_their_members(monkeypatch):
    monkeypatch.setattr("audit.study.loading.MAX_SAMPLE_CELLS", 20 * 21 * 24)
    assert errors(prepare_study(OPTIONS), "aggregate:size=5")["load_curve"] == 0


def test_clipping_bias_is_told_apart_from_noise_and_lies_outside_the_guarantee(study):
    found, kwh = entry(study, "aggregate+dp:clip_kw=1"), study.plain.readings.kwh
    bias = (kwh.clip(0, 1).sum() - kwh.sum()) / np.abs(kwh).sum()
    assert found["utility"]["load_curve"]["clipping_bias"] == pytest.approx(bias, abs=0.005)
    assert "outside the guarantee" in found["utility_note"]
    assert "utility_note" not in entry(study, "aggregate")


def with_first_home(study, factor):
    readings = study.plain.readings.take(study.plain.rows)
    readings.kwh[0] *= factor
    return replace(study, plain=replace(study.plain, fleet=readings, readings=readings))


def figures(found):
    """Every number in the measures, those in their notes too."""
    return {name: re.findall(r"\d[\d.,e-]*", json.dumps(measure)) for name, measure in found["utility"].items()}


@pytest.mark.parametrize("defense", ["aggregate:size=5+dp:clip_kw=1", "dp", "round", "noise:kw=0.01", Halved])
@pytest.mark.parametrize(("homes", "factor"), [(12, 1), (60, 1), (60, 100)])
def test_no_figure_follows_one_home_closely(defense, homes, factor):
    """Someone who knows all the other homes tries energies for the last, over a range of a tenth."""
    study = prepare_study(RunOptions(households=homes, days=14, interval_minutes=60))
    tried = [figures(entry(with_first_home(study, factor * each), defense)) for each in np.linspace(1, 1.1, 6)]
    for name in tried[0]:
        for values in zip(*(each[name] for each in tried), strict=False):
            assert len(set(values)) <= 2, name  # the range may hold one edge between two steps


def test_a_handful_of_homes_gets_no_figures():
    found = entry(prepare_study(RunOptions(households=9, days=2)), "round")
    assert found["utility_loss"] is None
    assert "under 10 homes" in found["utility"]["load_curve"]["note"]


def test_homes_that_are_withheld_are_no_cover_for_the_rest(study):
    class OnlyTheLargest(NoDefense):
        def apply(self, readings, noise, groups=None):
            energies = readings.kwh.sum((1, 2), keepdims=True)
            return readings.with_kwh(np.where(energies == energies.max(), readings.kwh + 1, np.nan))

    assert Utility(study).of(OnlyTheLargest())["utility_loss"] is None


def test_rows_of_a_file_that_sum_no_known_home_are_no_error(study):
    homes, row_of_home = study.plain.readings, np.arange(200) % 4 * 2
    sums = homes.take(np.arange(9))
    sums.kwh[:8:2] = [homes.kwh[row_of_home == row].sum(0) for row in range(0, 8, 2)]
    found = Utility(study).of(OutsideRelease(homes, homes.ids, sums, keyed=(sums, row_of_home)))
    assert (found["utility_loss"], found["utility"]["load_curve"]["homes_per_row"]) == (0, 50)


def test_a_detached_release_is_compared_with_the_real_homes(study):
    assert errors(study, Halved)["energy"] == 0.5


def test_a_defense_that_fails_or_releases_a_model_has_no_utility(study):
    class Failing(NoDefense):
        def apply(self, readings, noise, groups=None):
            raise SystemExit

    class Infinite(NoDefense):
        def apply(self, readings, noise, groups=None):
            return readings.with_kwh(readings.kwh + np.inf)

    defenses = [Failing(), Infinite(), *defenses_from(["dp-sgd:epsilon=1", "aggregate:size=100+dp:clip_kw=3"])]
    *unknown, sums = json.loads(json.dumps([Utility(study).of(each) for each in defenses], allow_nan=False))
    assert [each["utility_loss"] for each in unknown] == [None] * 3
    assert unknown[2]["utility"]["peak"]["note"] == "not available: a model is released, not readings"
    assert sums["group_rule"]["groups"] == 2
