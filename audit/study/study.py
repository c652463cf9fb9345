"""The homes under audit, and what is true of them: simulated, planted or labelled."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from audit.data.readings import Fleet, Ids, Ints, Readings, Truth
from audit.study.few import choose_the_few
from audit.study.fingerprint import Digests, study_digests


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
        return replace(self, plain=alone(self.plain), cases=cases, columns=columns, chosen_few=self.few)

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
            "fingerprint": self.digests.study,
        }
