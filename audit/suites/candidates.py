"""The defenses of a suite that was written without knowing the data."""

import logging
from collections.abc import Sequence

import numpy as np

from audit.contracts import Defense
from audit.errors import AuditError
from audit.releases.audited import groups_of, preview
from audit.study.study import Study


def fitting_candidates(study: Study, defenses: Sequence[Defense]) -> list[Defense]:
    """Those that can be audited on these homes. The others are named in the log, with the reason."""
    fitting = []
    for defense in defenses:
        try:
            _check(study, defense)
            fitting.append(defense)
        except AuditError as reason:
            logging.getLogger("audit").info("Left out: %s", reason)
    return fitting


def _check(study: Study, defense: Defense) -> None:
    preview(study, defense)
    for case in (study.plain, *study.cases.values()):
        groups = groups_of(study, case, defense)
        if groups is not None and len(np.unique(groups[case.rows])) < 2:
            raise AuditError(f"{defense.spec} gives only one sum of these homes.")
