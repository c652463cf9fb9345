import audit
from audit.options import RunOptions
from audit.plugins.specs import defenses_from
from audit.simulator.secrets import SECRETS
from audit.study.loading import prepare_study
from audit.suites import with_suite
from audit.suites.candidates import fitting_candidates


def test_the_release_suite_keeps_the_candidates_that_fit():
    options = RunOptions(**with_suite({"suite": "release", "households": 120, "days": 1})[0])
    candidates = fitting_candidates(prepare_study(options), defenses_from(options.defenses), options.limits)
    assert set(options.secrets) == set(SECRETS)
    planned = [each["defense"] for each in audit.plan(households=120, days=1, interval_minutes=15)["candidates"]]
    assert [each.spec for each in candidates] == [each.spec for each in defenses_from([*options.defenses, *planned])]


def test_a_rung_that_does_not_fit_is_left_out_and_the_limits_set_epsilon():
    options = RunOptions(households=20, days=1, max_risk=0.05)
    candidates = fitting_candidates(prepare_study(options), defenses_from(["aggregate:size=15/100"]), options.limits)
    assert candidates[0].min_group_size == 15
    assert all(0.29 < each.links[-1].epsilon < 0.3 for each in candidates[1:])
