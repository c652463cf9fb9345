"""One release, from options to files."""

import json
import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from audit.contracts import Defense, NoNoise
from audit.data.files import check_outputs, whole_files
from audit.data.readings import Fleet, Readings
from audit.data.writers import write_readings, write_rows
from audit.errors import AuditError
from audit.plugins import registry
from audit.plugins.specs import defenses_from
from audit.publishing import note
from audit.publishing.blocks import released_blocks
from audit.publishing.entry import NO_GROUP, Entry
from audit.publishing.evidence import Evidence, grouping_columns
from audit.publishing.gate import Gate
from audit.publishing.ledger import Ledger, ledger_at, ledger_path
from audit.publishing.names import key_rows, sum_names
from audit.publishing.options import ProtectOptions
from audit.publishing.public_facts import missing_facts, stated_fleet
from audit.publishing.rows import Rows, shuffled_rows, sum_rows
from audit.publishing.spending import spent_by
from audit.publishing.subtraction import check_series
from audit.readers import open_fleet
from audit.releases.blocks import Block, draw_groups
from audit.releases.contract import enforce_contract
from audit.releases.guarantee import stated_guarantee
from audit.signatures import takes

log = logging.getLogger("audit")


@takes(ProtectOptions)
def protect(*files: Any, **given: Any) -> dict[str, Any]:
    """Write the release of these files or DataFrames to `out`, and give the note that goes beside it.

    Raises `ReleaseRefused` unless the release holds, by proof or by a matching audit, or its risk is accepted.
    """
    if files:
        given["data"] = files
    options = ProtectOptions(**given)
    defense = _chosen(options)
    paths, account = _outputs(options, defense)
    with _blaming_plug_ins(defense):
        gate = _prepared(options, defense)
        # The account is saved before the release appears, so no release can exist that it lacks.
        with whole_files(*paths, private=paths[2:]) as drafts, ledger_at(account) as ledger:
            rows, about = _admitted(gate, ledger)
            _write(gate, rows, about, *drafts)
    log.info("The account is kept in %s. Later releases of these homes need that file.", account)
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
    if options.key and defense.kind == "detached":
        raise AuditError(f"The rows of {defense.label} are no homes, so there is no key. Leave out --key.")
    if options.accept_risk is not None and not options.accept_risk.strip():
        raise AuditError("--accept-risk needs a reason, which goes into the note.")
    return defense


def _outputs(options: ProtectOptions, defense: Defense) -> tuple[list[Path], Path]:
    """The release, its note and any key; and the account."""
    if Path(options.out).suffix.lower() not in (".parquet", ".csv"):
        raise AuditError(f"--out must end in .parquet or .csv, not {options.out!r}.")
    paths = [Path(options.out), note_path(options.out), *([Path(options.key)] if options.key else [])]
    account = ledger_path(options.groups)
    if len({account, *(path.resolve() for path in paths)}) <= len(paths):
        raise AuditError("The release, its note, --key and --groups must be different files.")
    plug_ins = [registry.typed(link).partition(":")[0] for link in defense.links]
    inputs = [*options.data, options.labels, options.audit, *plug_ins]
    check_outputs([*paths, account], inputs)
    return paths, account


@contextmanager
def _blaming_plug_ins(defense: Defense) -> Iterator[None]:
    """A plug-in's crash must not pass for a refusal, whose exit status is that of a traceback, or for success."""
    try:
        yield
    except (AuditError, OSError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        if all(map(registry.is_built_in, defense.links)):
            raise
        log.debug("The failure in full:", exc_info=True)
        raise AuditError(f"{defense.label} failed: {type(error).__name__}: {error}") from error


def _prepared(options: ProtectOptions, defense: Defense) -> Gate:
    """Read the inputs. Whatever is wrong with them, or with the defense, is said before any refusal."""
    evidence = None if options.audit is None else Evidence.of(options.audit, defense)
    stated = stated_fleet(options)
    fleet = open_fleet(options.data, options)[0] if stated is None else stated
    columns = grouping_columns(options, defense, fleet)
    draw_groups(defense, np.arange(len(fleet.ids)), columns)
    guarantee = stated_guarantee(defense, fleet)
    private = spent_by(guarantee) is not None
    if private and stated is None:
        raise missing_facts(fleet)
    _try_out(defense, _blank(fleet) if private else fleet)
    return Gate(options, defense, fleet, columns, guarantee, evidence)


def _blank(fleet: Fleet) -> Readings:
    """Under a guarantee, no trial may fail on the readings, or show them to a plug-in under noise that is known."""
    shape = len(fleet.ids), fleet.days, fleet.slots
    return Readings(np.broadcast_to(np.float32(0), shape), fleet.ids, fleet.first_day)


def _try_out(defense: Defense, fleet: Fleet) -> None:
    enforce_contract(defense, fleet)
    if not defense.sees_fleet:
        Block(np.arange(1), np.zeros(1, int) if defense.kind == "sums" else None).released(fleet, defense, NoNoise())


def _admitted(gate: Gate, ledger: Ledger) -> tuple[Rows, dict[str, Any]]:
    """Enter the release in the ledger, or refuse it. Gives its rows and its note."""
    options, defense, fleet = gate.options, gate.defense, gate.fleet
    places, start_day = ledger.admit(fleet.ids), fleet.first_day.toordinal()
    new = Entry(
        file=str(Path(options.out).absolute()),
        defense=defense.spec,
        kind=defense.kind,
        start_day=start_day,
        stop_day=start_day + fleet.days,
        guarantee=spent_by(gate.guarantee),
        groups=ledger.spread(places),
    )
    if defense.kind == "sums":
        new, rows = sum_rows(new, ledger, defense, fleet, places, gate.columns)
    else:
        check_series(new, ledger)
        rows = shuffled_rows(len(fleet.ids))
    if options.name_sums:
        values = next(iter(gate.columns.values()))
        rows = replace(rows, names=sum_names(values, rows.row_of_home, defense.min_group_size, fleet.ids))

    earlier = ledger.related(new)
    verdict = gate.verdict(new, earlier, rows)
    if verdict.word != "holds" and options.accept_risk is None:
        raise verdict.refusal(defense)
    accepted_risk = None if verdict.word == "holds" else options.accept_risk
    new = replace(new, verdict=verdict.word, basis=verdict.basis, accepted_risk=accepted_risk)
    ledger.entries.append(new)

    about = note.describe(new, earlier, defense, gate.guarantee, verdict)
    about["households"] = int((rows.row_of_home != NO_GROUP).sum())
    if defense.kind == "sums":
        about |= note.about_sums(defense, fleet, rows, private=bool(gate.guarantee))
    return rows, about


def _write(
    gate: Gate, rows: Rows, about: dict[str, Any], release_file: BinaryIO, note_file: BinaryIO, *key_files: BinaryIO
) -> None:
    """Fill the drafts. The note gains the release's grid."""
    with closing(released_blocks(gate.defense, gate.fleet, rows, gate.options.scheduler)) as released:
        first = next(released)
        about |= note.shape_of(first)
        write_readings(release_file, chain([first], released), as_csv=gate.options.out.lower().endswith(".csv"))
    note_file.write(json.dumps(about, indent=1, allow_nan=False).encode() + b"\n")
    for file in key_files:
        write_rows(file, key_rows(gate.fleet.ids, rows.names, rows.row_of_home, gate.columns))
    for file in (release_file, note_file, *key_files):
        file.flush()  # a full disk should show before the release is charged to the account
