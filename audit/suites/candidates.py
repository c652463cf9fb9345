"""The defenses of a suite that was written without knowing the data."""

import logging
from collections.abc import Sequence

from audit.contracts import Defense
from audit.errors import AuditError
from audit.planning.budget import epsilon_of_each
from audit.planning.candidates import private_candidates
from audit.planning.facts import Facts
from audit.releases.audited import preview
from audit.scoring.verdicts import Limits
from audit.study.study import Study


def fitting_candidates(study: Study, defenses: Sequence[Defense], limits: Limits) -> list[Defense]:
    """Those that can be audited on these homes, then the plan's. The others are named in the log, with the reason."""
    fitting = []
    for defense in defenses:
        try:
            preview(study, defense)
            fitting.append(defense)
        except AuditError as reason:
            logging.getLogger("audit").info("Left out: %s", reason)
    planned = private_candidates(Facts.of(study.plain.fleet), epsilon_of_each(limits, releases=1))
    return fitting + [candidate.defense for candidate in planned]
