"""One release, from options to files."""

import json
import logging
from collections.abc import Mapping
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from audit.contracts import Defense, NoNoise
from audit.data.files import check_outputs, whole_files
from audit.data.readings import Fleet, Ids, Ints
from audit.data.writers import write_readings, write_rows
from audit.errors import AuditError
from audit.plugins import registry
from audit.plugins.specs import defenses_from
from audit.publishing import note
from audit.publishing.blocks import released_blocks
from audit.publishing.grouping import assign_groups
from audit.publishing.ledger import NO_GROUP, Ledger, default_path, ledger_at
from audit.publishing.names import key_rows, sum_names
from audit.publishing.options import ProtectOptions
from audit.publishing.randomness import pseudonyms, random_order
from audit.readers import Labels, open_fleet
from audit.releases.blocks import Block, draw_groups, group_rule
from audit.signatures import takes

log = logging.getLogger("audit")


@takes(ProtectOptions)
def protect(*files: Any, **given: Any) -> dict[str, Any]:
    """Write the release of these files or DataFrames to `out`, and give the note that goes beside it."""
    if files:
        given["data"] = files
    options = ProtectOptions(**given)
    defense = _chosen(options)
    paths, ledger_path = _outputs(options, defense)
    entry = None if options.audit is None else note.audited_entry(options.audit, defense)

    fleet, _ = open_fleet(options.data, options)
    columns: dict[str, Ids] = {}
    if defense.group_columns and options.labels is not None:
        labels = Labels(options.labels, fleet.ids)
        columns = {name: labels.text(name) for name in defense.group_columns}
    sums = draw_groups(defense, np.arange(len(fleet.ids)), columns) is not None
    sample = Block(np.arange(1), np.zeros(1, int) if sums else None).released(fleet, defense, NoNoise())
    about = note.describe(defense, fleet, sample) | note.verdict(entry, defense, fleet, columns)

    # The groups are saved before the release appears, so no release can exist whose groups are forgotten.
    with (
        whole_files(*paths, private=paths[2:]) as (release_file, note_file, *key_files),
        ledger_at(ledger_path) if sums else nullcontext() as ledger,
    ):
        row_of_home = _rows(ledger, defense, fleet, columns)
        names = pseudonyms(row_of_home.max() + 1)
        if options.name_sums:
            names = sum_names(next(iter(columns.values())), row_of_home, defense.min_group_size, fleet.ids)
        about["households"] = int((row_of_home != NO_GROUP).sum())
        if sums:
            about |= _about_sums(defense, fleet, row_of_home, names, private=bool(about["guarantee"]))
            log.info("The groups are kept in %s. Later releases of these homes need that file.", ledger_path)
        with closing(released_blocks(defense, fleet, row_of_home, names, sums, options.scheduler)) as released:
            write_readings(release_file, released, as_csv=paths[0].suffix.lower() == ".csv")
        note_file.write(json.dumps(about, indent=1, allow_nan=False).encode() + b"\n")
        for file in key_files:
            write_rows(file, key_rows(fleet.ids, names, row_of_home, columns))
    return about


def note_path(out: str) -> Path:
    return Path(f"{Path(out)}.json")


def _chosen(options: ProtectOptions) -> Defense:
    defense, *more = defenses_from([options.defense])
    if more:
        raise AuditError("A release has one defense, so it takes no sweep.")
    if defense.kind == "model":
        raise AuditError(f"{defense.name} protects a model, not readings. Use audit train --defense {defense.spec}.")
    if options.name_sums and not defense.group_columns:
        raise AuditError("--name-sums needs a defense that groups by a column, such as aggregate:by=feeder.")
    return defense


def _outputs(options: ProtectOptions, defense: Defense) -> tuple[list[Path], Path]:
    """The release, its note and any key; and the ledger."""
    if Path(options.out).suffix.lower() not in (".parquet", ".csv"):
        raise AuditError(f"--out must end in .parquet or .csv, not {options.out!r}.")
    paths = [Path(options.out), note_path(options.out), *([Path(options.key)] if options.key else [])]
    ledger = (Path(options.groups) if options.groups else default_path()).resolve()
    if len({ledger, *(path.resolve() for path in paths)}) <= len(paths):
        raise AuditError("The release, its note, --key and --groups must be different files.")
    plug_ins = [registry.typed(link).partition(":")[0] for link in defense.links]
    inputs = [*options.data, options.labels, options.audit, *plug_ins]
    check_outputs([*paths, ledger] if defense.min_group_size else paths, inputs)
    return paths, ledger


def _rows(ledger: Ledger | None, defense: Defense, fleet: Fleet, columns: Mapping[str, Ids]) -> Ints:
    """The released row of each home. The rows are in random order."""
    if ledger is None:
        return random_order(len(fleet.ids))
    rows = assign_groups(ledger, defense, fleet, columns)
    kept = rows != NO_GROUP
    numbers, dense = np.unique(rows[kept], return_inverse=True)
    rows[kept] = random_order(len(numbers))[dense]
    if not kept.all():
        log.warning(
            "%d of %d homes are withheld: with an earlier release of these days, their sums would give away a home "
            "that has come or gone. If these are other homes with the same ids, name a new file with --groups.",
            (~kept).sum(),
            len(kept),
        )
    return rows


def _about_sums(defense: Defense, fleet: Fleet, row_of_home: Ints, names: Ids, private: bool) -> dict[str, Any]:
    rule = group_rule(defense, fleet, row_of_home)
    if rule:
        log.info("%(passing)d of %(groups)d sums meet the %(name)s rule, which is no guarantee.", dict(rule))
    sizes = np.bincount(row_of_home[row_of_home != NO_GROUP]).tolist()
    log.info("Each sum has %d to %d homes.", min(sizes), max(sizes))
    sums: dict[str, dict[str, Any]] = {name: {"homes": homes} for name, homes in zip(names, sizes, strict=True)}
    if private or not rule:  # whether a group passes depends on its readings, without noise
        return {"sums": sums}
    for each, found in zip(sums.values(), rule.pop("each"), strict=True):
        each["passes"] = found["passes"]
    return {"group_rule": rule, "sums": sums}
