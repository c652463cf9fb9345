"""From attacks and defenses to batches of cells, refusing bad input before any training."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any

from audit.contracts import Defense
from audit.errors import AuditError
from audit.harness.cells import Cell
from audit.harness.games import GAMES
from audit.options import RunOptions
from audit.plugins import registry
from audit.plugins.specs import attacks_from
from audit.releases.audited import preview
from audit.releases.contract import enforce_contract
from audit.releases.outside import OutsideRelease
from audit.results.judging import is_proved
from audit.scoring.rows import Skip
from audit.study.study import Study

MAX_BATCH_CELLS = 1_000_000_000  # released readings that one batch holds


def game(name: str) -> Any:
    return import_module(f"audit.harness.games.{name}")


def chosen_attacks(options: RunOptions) -> list[Any]:
    specs: list[Any] = []
    for spec in options.attacks or ("panel",):
        specs += registry.panel() if spec == "panel" else [spec]
    return attacks_from(specs, options.effort)


def plan_cells(
    study: Study, options: RunOptions, attacks: Sequence[Any], defenses: Sequence[Defense]
) -> tuple[list[Cell], list[Skip]]:
    broken = {defense: error for defense in defenses if (error := _trial_error(study, defense))}
    working = [defense for defense in defenses if defense not in broken]
    planned = [each for name in GAMES for each in game(name).plan(study, options, attacks, working)]
    controls = [each for each in planned if isinstance(each, Cell) and each.defense is defenses[0]]
    planned += [replace(cell, defense=each, broken=error) for each, error in broken.items() for cell in controls]
    cells = [each for each in planned if isinstance(each, Cell)]
    skips = [each for each in planned if isinstance(each, Skip)]
    if options.release is not None:  # the control is only of use to the attacks that the file meets
        met = {cell.attack.spec for cell in cells if cell.defense is defenses[-1]}
        cells = [cell for cell in cells if cell.attack.spec in met or getattr(cell.attack, "guesses", False)]
    if not cells and not any(is_proved(study, options, defense) for defense in working):
        raise AuditError("No attack can run." + "".join(f" {each.attack}: {each.reason}." for each in skips[:1]))
    return [replace(cell, repeat=repeat) for repeat in range(options.repeats) for cell in cells], skips


def _trial_error(study: Study, defense: Defense) -> BaseException | None:
    """Try the defense on a few homes. Bad usage stops the run; a plug-in's fault will fail its own rows."""
    try:
        if not isinstance(defense, OutsideRelease):
            enforce_contract(defense, study.plain.readings)
        preview(study, defense)
        defense.guarantee(study.plain.fleet)
    except AuditError:
        raise
    except (Exception, SystemExit) as error:
        return error
    return None


def batches(study: Study, options: RunOptions, cells: Sequence[Cell]) -> list[list[Cell]]:
    """Cells that can share a fit, and on a GPU those that train faster together, whatever their secret and defense."""
    homes = study.plain.readings
    at_once = max(1, MAX_BATCH_CELLS // (len(homes.ids) * homes.days * homes.slots))
    releases = list(dict.fromkeys((cell.secret, cell.defense.spec) for cell in cells if cell.secret))
    grouped: dict[tuple[object, ...], list[Cell]] = {}
    for cell in cells:
        part: object = (cell.secret, cell.defense.spec)
        if cell.secret and options.device == "cuda" and getattr(cell.attack, "trains_together", False):
            part = releases.index((cell.secret, cell.defense.spec)) // at_once
        key = cell.game, getattr(cell.attack, "training_key", cell.attack.spec), cell.repeat, part
        grouped.setdefault(key, []).append(cell)
    return list(grouped.values())
