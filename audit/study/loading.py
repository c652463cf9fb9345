"""From options to a study: homes that are simulated, or read and then labelled or planted."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from audit.data.readings import MINUTES_PER_DAY, Bools, Fleet, Ints, Readings, Subset, Truth, block_rows, blocks, load
from audit.data.seeds import generator
from audit.data.spill import is_small, stored
from audit.errors import AuditError
from audit.options import DataOptions
from audit.runtime import workers
from audit.simulator.fleets import FIRST_DAY, Planted, Simulation, Synthetic
from audit.simulator.secrets import SECRETS
from audit.study.few import choose_the_few
from audit.study.labels import check_classes, secret_columns
from audit.study.packed import PackedTruth
from audit.study.study import Case, Study

# Readings of the homes that a run audits, 1 GB. It is fixed so that the sample does not depend on the machine.
MAX_SAMPLE_CELLS = 250_000_000
SIMULATED_HOUSEHOLDS = 300
SIMULATED_DAYS = 396


def simulation(options: DataOptions) -> Simulation:
    """The simulated fleet that these options describe."""
    first_day = options.from_date or FIRST_DAY
    days = options.days or ((options.to_date - first_day).days + 1 if options.to_date else SIMULATED_DAYS)
    if not 1 <= days <= 3660:
        raise AuditError(f"--to must lie within ten years after the first day, {first_day}.")
    return Simulation(
        options.households or SIMULATED_HOUSEHOLDS,
        days=days,
        slots=MINUTES_PER_DAY // (options.interval_minutes or 15),
        secrets=plantable(options),
        share=options.share,
        seed=options.seed,
        first_day=first_day,
    )


def prepare_study(options: DataOptions, group_columns: Sequence[str] = ()) -> Study:
    """The homes that these options describe. `group_columns` are the columns of the labels that defenses group by."""
    if options.label_columns and options.labels is None:
        raise AuditError("--label-column needs --labels.")
    if options.data:
        return _from_files(options, group_columns)
    if options.labels is not None or options.runs is not None:
        raise AuditError("--labels and --runs describe the homes of --data, which is missing.")
    fleet = simulation(options)
    rows, few = _sample(fleet, None, np.ones(len(fleet.ids), bool), options.seed)
    readings, truths = _made(fleet, rows)
    cases = {secret: Case(secret, fleet, rows, readings, truth) for secret, truth in truths.items()}
    return Study(
        _plain(fleet, rows, readings),
        cases,
        "simulated",
        options.seed,
        options.folds,
        few,
        left_out=_left_out(fleet, rows),
    )


def _from_files(options: DataOptions, group_columns: Sequence[str]) -> Study:
    from audit.readers import Labels, open_fleet, read_runs

    if options.days or options.interval_minutes:
        raise AuditError("--days and --interval-minutes are for the simulator. With --data, use --from and --to.")
    fleet, quality = open_fleet(options.data, options)
    table = None if options.labels is None else Labels(options.labels, fleet.ids)
    columns = {name: table.text(name) for name in group_columns} if table else {}
    names = secret_columns(options, table, group_columns) if table else {}
    labels = {secret: table.yes_no(column) for secret, column in names.items()} if table else {}
    quality |= {"unmatched_labels": table.unmatched_rows} if table else {}
    labelled = np.isfinite([np.full(len(fleet.ids), np.nan), *labels.values()]).sum(0) > 0

    rows, few = _sample(fleet, options.households, labelled, options.seed)
    counts = [np.count_nonzero(~np.isnan(block.kwh), (1, 2)) for block in blocks(Subset(fleet, rows))]
    usable = np.flatnonzero(np.concatenate(counts) >= fleet.slots)
    left_out = _left_out(fleet, rows, len(rows) - len(usable))
    if not usable.size:
        raise AuditError("No home has a day of readings in this period.")
    rows = rows[usable]
    readings = load(sample) if is_small(sample := Subset(fleet, rows)) else sample

    truths = {secret: Truth(values[rows]) for secret, values in labels.items()}
    for secret, truth in truths.items():
        check_classes(names[secret], truth, enough_for_runs=options.runs is not None)
    if options.runs is not None:
        if len(truths or options.secrets) > 1:
            raise AuditError("--runs describes one appliance, so name one secret.")
        secret = next(iter(truths or options.secrets), "pool")
        runs, named = read_runs(options.runs, fleet, rows, options, quality)
        answers = truths[secret].labels if truths else np.where(runs.any((1, 2)), 1, np.nan).astype(np.float32)
        truths[secret] = PackedTruth.of(answers, runs, named | (answers == 0))
    cases = {secret: Case(secret, fleet, rows, readings, truth) for secret, truth in truths.items()}
    for secret in () if truths else plantable(options):
        planted = Planted(fleet, secret, share=options.share, seed=options.seed)
        with_secret, planted_truths = _made(planted, rows)
        cases[secret] = Case(secret, planted, rows, with_secret, planted_truths[secret])
    plain, truth_kind = _plain(fleet, rows, readings), "labelled" if truths else "planted"
    return Study(plain, cases, truth_kind, options.seed, options.folds, few, columns, left_out, quality)


def _made(fleet: Synthetic, rows: Ints) -> tuple[Fleet, dict[str, PackedTruth]]:
    """These homes and the truth about each secret, made once and block by block."""
    sample = Subset(fleet, rows)
    make, pieces = partial(_block, fleet), [rows[block] for block in block_rows(sample)]
    count = min(workers.spare_workers(), len(pieces)) if isinstance(fleet, Simulation) else 0
    made = workers.map_in_workers(make, pieces, count) if count >= workers.MIN_WORKERS else map(make, pieces)
    truths: dict[str, list[PackedTruth]] = {secret: [] for secret in fleet.owners}

    def parts() -> Iterator[Readings]:
        for readings, own in made:
            for secret, truth in own.items():
                truths[secret].append(truth)
            yield readings

    return stored(sample, parts()), {secret: PackedTruth.joined(each) for secret, each in truths.items()}


def _block(fleet: Synthetic, rows: Ints) -> tuple[Readings, dict[str, PackedTruth]]:
    readings, truths = fleet.take_with_truth(rows)
    packed = {}
    for secret, truth in truths.items():
        assert truth.runs is not None and truth.runs_known is not None
        packed[secret] = PackedTruth.of(truth.labels, truth.runs, truth.runs_known)
    return readings, packed


def _left_out(fleet: Fleet, sampled: Ints, too_short: int = 0) -> dict[str, int]:
    counts = {"not sampled": len(fleet.ids) - len(sampled), "less than a day of readings": too_short}
    return {reason: count for reason, count in counts.items() if count}


def _plain(fleet: Fleet, rows: Ints, readings: Fleet) -> Case:
    return Case(None, fleet, rows, readings, Truth(np.full(len(rows), np.nan, np.float32)))


def _sample(fleet: Fleet, asked: int | None, labelled: Bools, seed: int) -> tuple[Ints, dict[str, Ints] | None]:
    """As many homes as asked for and as fit: the few first, then those with labels. Also the few, if it is a sample."""
    count = min(asked or len(fleet.ids), max(1, MAX_SAMPLE_CELLS // (fleet.days * fleet.slots)))
    if count >= len(fleet.ids):
        return np.arange(len(fleet.ids)), None
    few, turn = choose_the_few(fleet, count), np.where(labelled, 1, 2)
    turn[np.concatenate(list(few.values()))] = 0
    order = generator(seed, "sample").permutation(len(fleet.ids))
    return np.sort(order[np.argsort(turn[order], kind="stable")][:count]), few


def plantable(options: DataOptions) -> list[str]:
    for secret in options.secrets:
        if secret not in SECRETS:
            raise AuditError(f"The secret {secret!r} is not one of {', '.join(SECRETS)}, so it needs --labels.")
    return list(dict.fromkeys(options.secrets)) or ["pool"]
