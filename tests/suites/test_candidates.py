from audit.options import RunOptions
from audit.plugins.specs import defenses_from
from audit.simulator.secrets import SECRETS
from audit.study.loading import prepare_study
from audit.suites import with_suite
from audit.suites.candidates import fitting_candidates


def test_the_release_suite_keeps_the_candidates_that_fit():
    options = RunOptions(**with_suite({"suite": "release", "households": 120, "days": 1})[0])
    candidates = fitting_candidates(prepare_study(options), defenses_from(options.defenses))
    assert set(options.secrets) == set(SECRETS)
    assert [candidate.min_group_size for candidate in candidates] == [0, 0, 0, 0, 15, 0, 15]
