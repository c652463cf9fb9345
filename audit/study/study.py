"""The homes under audit, and what is true of them: simulated, planted or labelled."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from audit.data.readings import MINUTES_PER_DAY, Bools, Fleet, Ids, Ints, Truth, blocks, days_read, load
from audit.study.few import choose_the_few
from audit.study.fingerprint import Digests, study_digests


@dataclass(frozen=True, eq=False)
class Case:
    """The homes as they are for one secret, or with `secret` None, as they came."""

    secret: str | None
    fleet: Fleet  # every home, since sums are built from all of them
    rows: Ints  # the homes of the fleet that are scored
    readings: Fleet  # of those homes; on disk if they are many
    truth: Truth


@dataclass(frozen=True, eq=False)
class Study:
    """All that an audit's defenses share: the homes, their truth, and what fixes the splits."""

    plain: Case
    cases: dict[str, Case]  # by secret
    truth_kind: str  # simulated, planted or labelled
    seed: int
    folds: int
    chosen_few: dict[str, Ints] | None  # rows of the whole fleet, where a sample had to include them
    columns: dict[str, Ids] = field(default_factory=dict)  # for groups, a value for each home of the fleet
    left_out: dict[str, int] = field(default_factory=dict)
    quality: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def digests(self) -> Digests:
        truths = {secret: case.truth for secret, case in self.cases.items()}
        return study_digests(self.plain.fleet, self.plain.rows, truths, given_runs=self.truth_kind == "labelled")

    @cached_property
    def few(self) -> dict[str, Ints]:
        """The largest and the most unusual homes, as numbers among those under audit."""
        rows = self.plain.rows
        if self.chosen_few is None:
            return choose_the_few(self.plain.readings, len(rows))
        return {name: np.searchsorted(rows, each[np.isin(each, rows)]) for name, each in self.chosen_few.items()}

    @cached_property
    def days_read(self) -> Bools:
        """Home × day: whether it has any reading."""
        return days_read(self.plain.readings)

    @cached_property
    def missing_share(self) -> float:
        readings = self.plain.readings
        missing = sum(np.count_nonzero(np.isnan(block.kwh)) for block in blocks(readings))
        return float(missing / (len(readings.ids) * readings.days * readings.slots))

    def case(self, secret: str | None) -> Case:
        return self.plain if secret is None else self.cases[secret]

    def portable(self) -> "Study":
        """For a worker, which cannot read this machine's files. Real homes beyond the sample are left behind."""
        simulated = self.truth_kind == "simulated"
        loaded = {each: load(each) for each in {case.readings for case in (self.plain, *self.cases.values())}}

        def alone(case: Case) -> Case:
            case = replace(case, readings=loaded[case.readings])
            return case if simulated else replace(case, fleet=case.readings, rows=np.arange(len(case.rows)))

        cases = {secret: alone(case) for secret, case in self.cases.items()}
        columns = {name: values[self.plain.rows] for name, values in self.columns.items()}
        few = self.chosen_few if simulated else self.few
        return replace(self, plain=alone(self.plain), cases=cases, columns=columns, chosen_few=few)

    def facts(self) -> dict[str, Any]:
        """The `data` part of the record."""
        readings = self.plain.readings
        return {
            "households": len(readings.ids),
            "days": readings.days,
            "interval_minutes": MINUTES_PER_DAY // readings.slots,
            "truth": self.truth_kind,
            "first_day": readings.first_day.isoformat(),
            "population": len(self.plain.fleet.ids),
            "left_out": self.left_out,
            "missing_share": round(self.missing_share, 4),
            "secrets": {
                secret: {
                    "yes": int((case.truth.labels == 1).sum()),
                    "no": int((case.truth.labels == 0).sum()),
                }
                for secret, case in self.cases.items()
            },
            "quality": self.quality,
            "fingerprint": self.digests.study,
        }
