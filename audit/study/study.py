"""The homes under audit, and what is true of them: simulated, planted or labelled."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from audit.data.readings import MINUTES_PER_DAY, Fleet, Ids, Ints, Readings, Subset, Truth, blocks, load
from audit.data.seeds import generator
from audit.errors import AuditError
from audit.options import DataOptions
from audit.simulator.fleets import FIRST_DAY, Planted, Simulation
from audit.simulator.secrets import SECRETS

# Readings that a run holds at once, 1 GB. It is fixed so that the sample does not depend on the machine.
MAX_SAMPLE_CELLS = 250_000_000
SIMULATED_HOUSEHOLDS = 300
SIMULATED_DAYS = 396


@dataclass(frozen=True, eq=False)
class Case:
    """The homes as they are for one secret, or with `secret` None, as they came."""

    secret: str | None
    fleet: Fleet  # every home, since sums are built from all of them
    rows: Ints  # the homes of the fleet that are scored
    readings: Readings  # of those homes
    truth: Truth


@dataclass(frozen=True, eq=False)
class Study:
    plain: Case
    cases: dict[str, Case]
    truth_kind: str
    columns: dict[str, Ids] = field(default_factory=dict)  # for groups, a value for each home of the fleet
    left_out: dict[str, int] = field(default_factory=dict)
    quality: dict[str, Any] = field(default_factory=dict)

    def case(self, secret: str | None) -> Case:
        return self.plain if secret is None else self.cases[secret]

    def portable(self) -> "Study":
        """For a worker: real homes beyond the sample, which may lie in a file here, are left behind."""
        if self.truth_kind == "simulated":
            return self

        def alone(case: Case) -> Case:
            return replace(case, fleet=case.readings, rows=np.arange(len(case.rows)))

        cases = {secret: alone(case) for secret, case in self.cases.items()}
        columns = {name: values[self.plain.rows] for name, values in self.columns.items()}
        return replace(self, plain=alone(self.plain), cases=cases, columns=columns)

    def facts(self) -> dict[str, Any]:
        """The `data` part of the record."""
        readings = self.plain.readings
        return {
            "households": len(readings),
            "days": readings.days,
            "interval_minutes": readings.interval_minutes,
            "truth": self.truth_kind,
            "first_day": readings.first_day.isoformat(),
            "population": len(self.plain.fleet.ids),
            "left_out": self.left_out,
            "missing_share": round(float(np.isnan(readings.kwh).mean()), 4),
            "secrets": {
                secret: {
                    "yes": int((case.truth.labels == 1).sum()),
                    "no": int((case.truth.labels == 0).sum()),
                }
                for secret, case in self.cases.items()
            },
            "quality": self.quality,
            "fingerprint": self._fingerprint(),
        }

    def _fingerprint(self) -> str:
        """Of the inputs. Simulated homes go by their settings, since the last bits differ between machines."""
        fleet, digest = self.plain.fleet, hashlib.sha256()
        digest.update(repr((fleet.first_day, fleet.days, fleet.slots, len(fleet.ids), list(self.cases))).encode())
        if isinstance(fleet, Simulation):
            digest.update(str(fleet.seed).encode())
        else:
            for block in blocks(fleet):
                digest.update(np.ascontiguousarray(block.kwh).data)
        digest.update(self.plain.rows.astype(np.int64).data)
        for case in self.cases.values():
            digest.update(case.truth.labels.tobytes())
            if self.truth_kind == "labelled" and case.truth.runs is not None:
                digest.update(np.packbits(case.truth.runs).data)
        return digest.hexdigest()[:16]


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
    if options.label_columns and options.labels is None:
        raise AuditError("--label-column needs --labels.")
    if options.data:
        return _from_files(options, group_columns)
    if options.labels is not None or options.runs is not None:
        raise AuditError("--labels and --runs describe the homes of --data, which is missing.")
    fleet = simulation(options)
    rows = _sample(fleet, None, np.ones(len(fleet.ids), bool), options.seed)
    readings, truths = fleet.take_with_truth(rows)
    cases = {secret: Case(secret, fleet, rows, readings, truth) for secret, truth in truths.items()}
    return Study(_plain(fleet, rows, readings), cases, "simulated", left_out=_left_out(fleet, rows))


def _from_files(options: DataOptions, group_columns: Sequence[str]) -> Study:
    from audit.readers import Labels, open_fleet, read_runs

    if options.days or options.interval_minutes:
        raise AuditError("--days and --interval-minutes are for the simulator. With --data, use --from and --to.")
    fleet, quality = open_fleet(options.data, options)
    table = None if options.labels is None else Labels(options.labels, fleet.ids)
    columns = {name: table.text(name) for name in group_columns} if table else {}
    names = _label_columns(options, table.yes_no_columns, group_columns) if table else {}
    labels = {secret: table.yes_no(column) for secret, column in names.items()} if table else {}
    labelled = np.isfinite([np.full(len(fleet.ids), np.nan), *labels.values()]).sum(0) > 0

    rows = _sample(fleet, options.households, labelled, options.seed)
    readings = load(fleet if len(rows) == len(fleet.ids) else Subset(fleet, rows))
    usable = np.flatnonzero(np.count_nonzero(~np.isnan(readings.kwh), (1, 2)) >= fleet.slots)
    left_out = _left_out(fleet, rows, len(rows) - len(usable))
    if not usable.size:
        raise AuditError("No home has a day of readings in this period.")
    if len(usable) < len(rows):
        rows, readings = rows[usable], readings.take(usable)

    truths = {secret: Truth(values[rows]) for secret, values in labels.items()}
    for secret, truth in truths.items():
        _check_classes(names[secret], truth, enough_for_runs=options.runs is not None)
    if options.runs is not None:
        if len(truths or options.secrets) > 1:
            raise AuditError("--runs describes one appliance, so name one secret.")
        secret = next(iter(truths or options.secrets), "pool")
        runs, named = read_runs(options.runs, fleet, rows, options)
        answers = truths[secret].labels if truths else np.where(runs.any((1, 2)), 1, np.nan).astype(np.float32)
        truths[secret] = Truth(answers, runs, named | (answers == 0))
    cases = {secret: Case(secret, fleet, rows, readings, truth) for secret, truth in truths.items()}
    for secret in () if truths else plantable(options):
        planted = Planted(fleet, secret, share=options.share, seed=options.seed)
        with_secret, planted_truths = planted.take_with_truth(rows)
        cases[secret] = Case(secret, planted, rows, with_secret, planted_truths[secret])
    return Study(_plain(fleet, rows, readings), cases, "labelled" if truths else "planted", columns, left_out, quality)


def _left_out(fleet: Fleet, sampled: Ints, too_short: int = 0) -> dict[str, int]:
    counts = {"not sampled": len(fleet.ids) - len(sampled), "less than a day of readings": too_short}
    return {reason: count for reason, count in counts.items() if count}


def _plain(fleet: Fleet, rows: Ints, readings: Readings) -> Case:
    return Case(None, fleet, rows, readings, Truth(np.full(len(rows), np.nan, np.float32)))


def _sample(fleet: Fleet, asked: int | None, preferred: np.ndarray, seed: int) -> Ints:
    """As many homes as asked for and as fit, those with labels first."""
    count = min(asked or len(fleet.ids), max(1, MAX_SAMPLE_CELLS // (fleet.days * fleet.slots)))
    order = generator(seed, "sample").permutation(len(fleet.ids))
    return np.sort(order[np.argsort(~preferred[order], kind="stable")][:count])


def plantable(options: DataOptions) -> list[str]:
    for secret in options.secrets:
        if secret not in SECRETS:
            raise AuditError(f"The secret {secret!r} is not one of {', '.join(SECRETS)}, so it needs --labels.")
    return list(dict.fromkeys(options.secrets)) or ["pool"]


def _secret_of(column: str) -> str:
    """A column such as `has_pool_pump` is about a secret that attacks can plant for themselves."""
    words = column.lower().replace("_", "-").replace(" ", "-").removeprefix("has-")
    return next((name for name in SECRETS if words == name or words.startswith(f"{name}-")), column)


def _label_columns(options: DataOptions, yes_no: Sequence[str], group_columns: Sequence[str]) -> dict[str, str]:
    """The column of each secret."""
    if len(options.label_columns) == len(options.secrets) > 0:
        return dict(zip(options.secrets, options.label_columns, strict=True))
    candidates = [column for column in yes_no if column not in group_columns]
    columns = list(options.label_columns)
    for secret in options.secrets:
        fitting = [secret] if secret in candidates else [each for each in candidates if _secret_of(each) == secret]
        if len(fitting) == 1:
            columns += fitting
        elif candidates or not group_columns:
            raise AuditError(f"Name the column for {secret!r} with --label-column: {', '.join(candidates)}.")
    if not columns and len(candidates) > 1:
        raise AuditError(f"--labels has several yes/no columns. Choose with --label-column: {', '.join(candidates)}.")
    if not candidates and not columns and not group_columns:
        raise AuditError("--labels has no column of yes/no answers.")
    columns = list(dict.fromkeys(columns)) or candidates
    secrets = [_secret_of(column) for column in columns]
    return {
        secret if secrets.count(secret) == 1 else column: column
        for secret, column in zip(secrets, columns, strict=True)
    }


def _check_classes(column: str, truth: Truth, enough_for_runs: bool) -> None:
    yes, no = (truth.labels == 1).sum(), (truth.labels == 0).sum()
    if not yes + no:
        raise AuditError(f"The labels in {column!r} match no home in the readings. Do the ids agree?")
    if not (yes and no) and not enough_for_runs:
        raise AuditError(f"The labels in {column!r} are of one class only: {yes} homes yes and {no} no.")
