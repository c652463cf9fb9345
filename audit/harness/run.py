"""One audit, from options to results."""

from pathlib import Path
from typing import Any

from audit import suites
from audit.data.files import check_outputs
from audit.harness.evaluate import evaluate
from audit.harness.execution import Grid
from audit.harness.planning import chosen_attacks, plan_cells
from audit.options import RunOptions
from audit.plugins.specs import defenses_from
from audit.results.gate import require_holds
from audit.results.record import build_record
from audit.results.results import Results, output_paths
from audit.results.utility import Utility
from audit.runtime.device import resolve_device
from audit.runtime.progress import bars
from audit.signatures import takes
from audit.study.loading import prepare_study
from audit.suites.candidates import fitting_candidates


@takes(RunOptions)
def run(**given: Any) -> Results:
    """Run attacks against defenses. Files are written only if `out` is given."""
    asked = RunOptions(**given)
    given, suite = suites.with_suite(given)
    options = RunOptions(**given)
    if options.out:
        check_outputs(output_paths(Path(options.out)), [*options.inputs(), options.suite])
    defenses = defenses_from(["none", *options.defenses], options.effort)
    attacks = chosen_attacks(options)
    options.device = resolve_device(options.device, options.scheduler)
    study = prepare_study(options, [column for defense in defenses for column in defense.group_columns])
    if asked.suite == "release" and not asked.defenses:
        defenses = fitting_candidates(study, defenses)
        options.defenses = tuple(defenses[1:])
    cells, skips = plan_cells(study, options, attacks, defenses)
    controls = dict.fromkeys(cell.defense for cell in cells if cell.defense not in defenses)
    with bars() as bar:
        grid, utility = Grid(study, options, cells, bar), Utility(study)
        if options.scheduler:
            grid.play_on_cluster()
        evaluations = [evaluate(defense, grid, skips, utility) for defense in defenses]
        evaluations += [evaluate(control, grid, skips, None) for control in controls]
    record = build_record(study, options, cells, skips, evaluations)
    results = Results(record | {"suite": suite and suites.beside_published(suite, record["results"])})
    if options.out:
        results.save(options.out)
        grid.parts.clear()
    if options.require_holds:
        require_holds(results, options)
    return results
