"""One audit, from options to results."""

from pathlib import Path
from typing import Any

from audit import suites
from audit.data.files import check_outputs
from audit.harness.execution import play_all
from audit.harness.planning import batches, chosen_attacks, plan_cells
from audit.harness.resume import Parts
from audit.options import RunOptions
from audit.plugins.specs import defenses_from
from audit.results.gate import require_holds
from audit.results.record import build_record
from audit.results.results import Results, output_paths
from audit.runtime.device import resolve_device
from audit.study.study import prepare_study
from audit.suites.candidates import fitting_rungs


def run(**given: Any) -> Results:
    """Run attacks against defenses. The keywords are the options of `audit run`; files are written to `out`."""
    asked = RunOptions(**given)
    given, suite = suites.with_suite(given)
    options = RunOptions(**given)
    if options.out:
        check_outputs(output_paths(Path(options.out)), [*options.inputs(), options.suite])
    defenses = defenses_from(["none", *options.defenses], options.effort)
    attacks, whole_panel = chosen_attacks(options)
    options.device = resolve_device(options.device, options.scheduler)
    study = prepare_study(options, [column for defense in defenses for column in defense.group_columns])
    if asked.suite == "release" and not asked.defenses:
        defenses = fitting_rungs(study, options, defenses)
        options.defenses = tuple(defenses[1:])
    cells, skips = plan_cells(study, options, attacks, defenses)
    facts = study.facts()
    parts = Parts(study, options, facts)
    rows = play_all(study, options, batches(study, options, cells), parts)
    record = build_record(study, options, facts, defenses, cells, rows, skips, whole_panel)
    results = Results(record | {"suite": suite and suites.beside_published(suite, record["results"])})
    if options.out:
        results.save(options.out)
        parts.clear()
    if options.require_holds:
        require_holds(results, options)
    return results
