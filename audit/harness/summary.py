"""What the record says of each defense."""

from collections.abc import Sequence
from typing import Any

from audit.contracts import Defense
from audit.harness.study import Study
from audit.options import RunOptions
from audit.scoring.verdicts import Limits, Row, defense_verdict


def summarise_defenses(
    study: Study,
    options: RunOptions,
    defenses: Sequence[Defense],
    rows: Sequence[Row],
    skipped: Sequence[Row],
    whole_panel: bool,
) -> dict[str, Any]:
    """The parts of the record that speak of defenses."""
    limits, entries = Limits(options.max_risk, options.max_exposed), []
    for defense in defenses:
        own = [row for row in rows if row["defense"] == defense.spec and row["verdict"]]
        own_skips = [skip for skip in skipped if skip["defense"] == defense.spec]
        # A model is judged by the membership attacks, which always run on it.
        verdict, reason = defense_verdict(own, own_skips, whole_panel or bool(defense.training_rule), limits)
        covers = {
            "secrets": sorted({row["secret"] for row in own if row["secret"]}),
            "questions": sorted({row["question"] for row in own}),
            "households": len(study.plain.rows),
        }
        entries.append(
            {
                "defense": defense.spec,
                "verdict": verdict,
                "reason": reason,
                "covers": covers,
                "utility": {},
                "guarantee": defense.guarantee(study.plain.fleet),
            }
        )
    return {"defenses": entries}
