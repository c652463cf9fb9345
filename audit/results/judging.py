"""What the record says of each defense."""

import logging
from collections.abc import Sequence
from typing import Any

from audit.contracts import Defense
from audit.options import RunOptions
from audit.parameters import spell
from audit.releases.blocks import fingerprint, readings_digest
from audit.results.recommendation import recommend
from audit.results.utility import Costs
from audit.scoring.verdicts import Limits, Row, defense_verdict
from audit.study.study import Study

log = logging.getLogger("audit")


def summarise_defenses(
    study: Study,
    options: RunOptions,
    defenses: Sequence[Defense],
    rows: Sequence[Row],
    skipped: Sequence[Row],
    whole_panel: bool,
) -> dict[str, Any]:
    """The parts of the record that speak of defenses."""
    limits, costs, entries = Limits(options.max_risk, options.max_exposed), Costs(study, options), []
    digest = readings_digest(study.plain.fleet) if options.data else None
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
                "label": _label(defense),
                "verdict": verdict,
                "reason": reason,
                "covers": covers,
                **_worth(study, costs, defense),
                "fingerprint": digest and fingerprint(digest, defense, study.columns),
            }
        )
    return {"defenses": entries, "recommendation": recommend(options, defenses, entries, rows)}


def _worth(study: Study, costs: Costs, defense: Defense) -> dict[str, Any]:
    try:
        return costs.of(defense) | {"guarantee": defense.guarantee(study.plain.fleet)}
    except (Exception, SystemExit) as error:  # a plug-in that fails must not cost the other results
        log.warning("The utility of %s is not known: %r", defense.spec, error)
        log.debug("The failure in full:", exc_info=True)
        return costs.unknown(f"the defense failed with {type(error).__name__}") | {"guarantee": None}


def _label(defense: Defense) -> str:
    """The spec with each link's first parameter, and the others only where they are not at their default."""
    labels = []
    for link in getattr(defense, "links", [defense]):
        values = [(link.params[name], value) for name, value in link.get_params().items() if value is not None]
        shown = values[:1] + [(each, value) for each, value in values[1:] if value != each.default]
        pairs = ",".join(f"{each.key}={spell(value)}" for each, value in shown)
        labels.append(f"{link.name}:{pairs}".removesuffix(":"))
    return "+".join(labels)
