"""One audit, from options to results."""

import logging
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from audit import suites
from audit.contracts import Defense
from audit.data.files import check_outputs
from audit.errors import AuditError
from audit.harness import spare_cores
from audit.harness.cells import Cell
from audit.harness.evaluate import evaluate
from audit.harness.execution import Grid
from audit.harness.planning import chosen_attacks, plan_cells
from audit.options import RunOptions
from audit.plugins.digests import code_digest
from audit.plugins.specs import defenses_from
from audit.releases.outside import OutsideRelease
from audit.results.gate import cannot_hold, require_holds
from audit.results.record import Evaluation, build_record
from audit.results.results import Results, output_paths
from audit.results.utility import Utility
from audit.runtime.device import resolve_device
from audit.runtime.progress import bars
from audit.runtime.threads import meanwhile
from audit.scoring.rows import Skip
from audit.signatures import takes
from audit.study.loading import prepare_study
from audit.study.study import Study

log = logging.getLogger("audit")


@takes(RunOptions)
def run(**given: Any) -> Results:
    """Run attacks against defenses. Files are written only if `out` is given."""
    asked = RunOptions(**given)
    given, suite = suites.with_suite(given)
    options = RunOptions(**given)
    if options.out:
        check_outputs(output_paths(Path(options.out)), options.inputs())
    _check_outside(options)
    defenses = defenses_from(["none", *options.defenses], options.effort)
    attacks = chosen_attacks(options)
    options.device = resolve_device(options.device, options.scheduler)
    study = prepare_study(options, [column for defense in defenses for column in defense.group_columns])
    if options.release is not None:
        from audit.study.outside import with_outside_release

        study, file = with_outside_release(study, options)
        defenses.append(file)
    if asked.suite == "release" and not asked.defenses:
        from audit.suites.candidates import fitting_candidates  # it brings the readers, which are slow to import

        defenses = fitting_candidates(study, defenses, options.limits)
        options.defenses = tuple(defenses[1:])
    cells, skips = plan_cells(study, options, attacks, defenses)
    hopeless = cannot_hold(study, options, defenses[1:], skips) if options.require_holds else None
    if hopeless and options.whole_panel:
        cells, skips = [], [Skip("panel", defense.spec, hopeless, blocks=True) for defense in defenses]
        log.error("--require-holds cannot be met, so no attack is run: %s. Without it, they run.", hopeless)
    elif hopeless:
        log.warning("--require-holds cannot be met: %s.", hopeless)
    grid, evaluations = _evaluated(study, options, defenses, cells, skips)
    record = build_record(study, options, cells, skips, evaluations)
    results = Results(record | {"suite": suite and suites.beside_published(suite, record["results"])})
    if options.out:
        results.save(options.out)
        grid.parts.clear()
    if options.require_holds:
        require_holds(results, options)
    return results


def _check_outside(options: RunOptions) -> None:
    if options.release is None and (options.key is not None or options.holdout is not None):
        raise AuditError("--key and --holdout go with --release, which is missing.")
    if options.release is not None and not options.data:
        raise AuditError("--release needs --data: the true readings of the homes that it was made from.")
    if options.release is not None and options.defenses:
        raise AuditError("--release is audited in place of a defense, so it takes no --defense.")


def _evaluated(
    study: Study, options: RunOptions, defenses: Sequence[Defense], cells: Sequence[Cell], skips: Sequence[Skip]
) -> tuple[Grid, list[Evaluation]]:
    controls = dict.fromkeys(cell.defense for cell in cells if cell.defense not in defenses)
    # Taken now, since a plug-in's files may be edited while the attacks run.
    code = {defense: None if isinstance(defense, OutsideRelease) else code_digest(defense) for defense in defenses}
    with bars() as bar:
        grid, utility_of, worth = Grid(study, options, cells, bar), cache(Utility(study).of), {}
        if options.scheduler:
            grid.play_on_cluster()
        elif spare_cores.can_share(study):
            with meanwhile(utility_of, filter(spare_cores.is_ours, defenses)):
                grid.play_on_all_cores()
        # The attacks that train nothing go first, and the control last, so that a plain leak shows within seconds.
        for defense in [*defenses[1:], defenses[0]]:
            grid.rows(defense.spec, None)
            worth[defense] = utility_of(defense) | {"code": code[defense]}
        return grid, [evaluate(defense, grid, skips, worth.get(defense)) for defense in [*defenses, *controls]]
