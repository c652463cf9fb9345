"""`--require-holds`: the gate for a pipeline that publishes data."""

from collections.abc import Sequence

import numpy as np

from audit.contracts import Defense
from audit.options import RunOptions
from audit.plugins.specs import defenses_from
from audit.releases.audited import groups_of
from audit.releases.outside import OutsideRelease
from audit.results.judging import is_proved
from audit.results.results import Results
from audit.scoring.rows import Skip
from audit.scoring.verdicts import MIN_GROUPS
from audit.study.study import Study


class GateFailed(Exception):
    """A defense that had to hold does not. The audit itself is whole, in `results`."""

    def __init__(self, message: str, results: Results) -> None:
        super().__init__(message)
        self.results = results


def cannot_hold(study: Study, options: RunOptions, defenses: Sequence[Defense], skips: Sequence[Skip]) -> str | None:
    """Why no outcome of the attacks could pass the gate, if that is plain before they run."""
    for defense in defenses:
        if isinstance(defense, OutsideRelease) or is_proved(study, options, defense):
            continue  # the first is quick to attack, and the second needs no attack
        groups = groups_of(study, study.plain, defense)
        rows = len(study.plain.rows) if groups is None else len(np.unique(groups[study.plain.rows]))
        blocking = [skip.reason for skip in skips if skip.blocks and skip.defense == defense.spec]
        if rows < MIN_GROUPS:
            lack = f"attacks need {MIN_GROUPS} {'homes' if groups is None else 'sums'} to show that, not {rows}"
        elif blocking:
            lack = blocking[0]
        elif not options.whole_panel and defense.kind != "model":
            lack = "only the whole default panel can show that: add --attack panel"
        else:
            continue
        return f"{defense.label} does not hold by proof, and {lack}; `audit plan` lists what does"
    return None


def require_holds(results: Results, options: RunOptions) -> None:
    """Raise unless every defense named holds. The control counts only if it was named."""
    named = [defense.spec for defense in defenses_from(options.defenses, options.effort)]
    named += [OutsideRelease.name] if options.release is not None else []
    if not named:
        raise GateFailed("No defense was named, so none holds. Add --defense.", results)
    verdicts = {spec: results.verdicts.get(spec, "not audited") for spec in named}
    if failing := [f"{spec} ({verdict})" for spec, verdict in verdicts.items() if verdict != "holds"]:
        raise GateFailed(f"Not every defense holds: {', '.join(failing)}.", results)
