"""A release that another tool made, standing where a defense stands. It cannot be made again."""

from dataclasses import replace

import numpy as np

from audit.contracts import Defense, NoiseSource
from audit.data.readings import Bools, Ids, Ints, Readings, numbered, stacked
from audit.errors import AuditError


class OutsideRelease(Defense):
    """A file that another tool made from these homes."""

    name = "file"

    def __init__(
        self,
        members: Readings,
        real_ids: Ids,
        rows: Readings,
        holdout: Readings | None = None,
        keyed: tuple[Readings, Ints] | None = None,
    ) -> None:
        """`keyed` has the rows on the study's days, and the row of each of its homes, if there is a key."""
        super().__init__()
        self.members, self.real_ids, self.rows, self.holdout = members, real_ids, rows, holdout
        self.keyed_rows = keyed[0] if keyed else rows
        self.row_of_home: Ints = keyed[1] if keyed else np.empty(0, int)

    @property
    def kind(self) -> str:
        if not self.row_of_home.size:
            return "detached"
        return "sums" if np.bincount(self.row_of_home).max() > 1 else "series"

    def apply(self, readings: Readings, noise: NoiseSource, groups: Ints | None = None) -> Readings:
        """All that an attacker can tell of the tool from its file: the interval, and whether it sums."""
        readings = readings.resampled(self.rows.slots)
        if groups is None:
            return readings
        sums = np.zeros((groups.max() + 1, readings.days, readings.slots), np.float32)
        np.add.at(sums, groups, np.nan_to_num(readings.kwh))
        return Readings(sums, numbered(len(sums), "sum-"), readings.first_day)

    def members_and_holdout(self) -> tuple[Readings, Bools]:
        """Both on the days and the interval that they share, or those alone would tell them apart."""
        assert self.holdout is not None
        sides = self.members, self.holdout
        first_day = max(side.first_day for side in sides)
        starts = [(first_day - side.first_day).days for side in sides]
        days = min(side.days - start for side, start in zip(sides, starts, strict=True))
        if days < 1:
            raise AuditError("--holdout must cover days that --data covers, or the dates alone would tell them apart.")
        slots = min(side.slots for side in sides)
        homes = stacked(
            side.between(start, start + days).resampled(slots) for side, start in zip(sides, starts, strict=True)
        )
        return replace(homes, ids=numbered(len(homes))), np.arange(len(homes)) < len(self.members)
