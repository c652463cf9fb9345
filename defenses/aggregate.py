import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from audit.contracts import Defense, NoiseSource, param
from audit.data.readings import Fleet, Ids, Ints, Readings, blocks, numbered
from audit.errors import AuditError
from defenses.grouping import groups_of_at_least


class Aggregate(Defense):
    """Releases only the sums of fixed groups of homes.

    A member's gap counts as zero. Where so many have gaps that the sum would show the few who remain, it is withheld.
    """

    name = "aggregate"
    size: int = param(15, "Least number of homes in a sum.", low=2)
    by: str | None = param(None, "Column of --labels, such as a feeder, whose values are the groups.")
    quorum: int | None = param(None, "Least number of readings in a released value (two thirds of size).", low=2)
    rule_homes: int | None = param(None, "For the 15/15 rule: least number of homes (15).", low=1)
    rule_share: float | None = param(None, "For the 15/15 rule: one home's largest share (0.15).", above=0, high=1)
    rule_days: int | None = param(None, "For the 15/15 rule: days over which a share is taken (all).", low=1)

    @property
    def group_columns(self) -> tuple[str, ...]:
        return (self.by,) if self.by else ()

    @property
    def min_group_size(self) -> int:
        return self.size

    @property
    def least_readings(self) -> int:
        # With only two readings in a value, either home could work out the other's.
        return self.quorum or min(self.size, max(3, math.ceil(2 * self.size / 3)))

    def groups(self, households: int, columns: Mapping[str, Ids]) -> Ints:
        if self.least_readings > self.size:
            raise AuditError(f"{self.spec}: the quorum cannot be larger than the size.")
        return groups_of_at_least(self.size, self, households, columns)

    def apply(self, readings: Readings, noise: NoiseSource, groups: Ints | None = None) -> Readings:
        if groups is None:
            raise AuditError(f"{self.spec} needs each home's group.")
        members = np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])
        sums = np.concatenate([self.apply_to_group([readings.take(rows)], noise).kwh for rows in members])
        return Readings(sums, numbered(len(sums), "sum-"), readings.first_day)

    def apply_to_group(self, parts: Iterable[Readings], noise: NoiseSource) -> Readings:
        total: Any = 0
        counts: Any = 0
        homes = 0
        for part in parts:
            present = ~np.isnan(part.kwh)
            total += np.where(present, part.kwh, 0).sum(0, np.float64, keepdims=True)
            counts += present.sum(0, np.int32, keepdims=True)
            homes += len(part)
        # Attackers pass in groups smaller than any released one.
        total[counts < min(self.least_readings, homes)] = np.nan
        return Readings(total, numbered(1, "sum-"), part.first_day)

    def group_rule(self, groups: Iterable[Fleet]) -> dict[str, Any]:
        homes, share = self.rule_homes or 15, self.rule_share or 0.15
        each = []
        for group in groups:
            days = min(self.rule_days or group.days, group.days)
            fewest, largest = self._concentration(group, days)
            each.append({"homes": len(group.ids), "passes": fewest >= homes and largest <= share * (1 + 1e-6)})
        return {
            "name": f"{homes}/{100 * share:g}",
            "min_homes": homes,
            "max_share": share,
            "period_days": days,
            "groups": len(each),
            "passing": sum(group["passes"] for group in each),
            "each": each,
        }

    def _concentration(self, group: Fleet, period_days: int) -> tuple[int, float]:
        """The fewest readings in a released value, and one home's largest share of a period's energy."""
        counts, by_period = np.zeros((group.days, group.slots), np.int32), []
        for block in blocks(group):
            counts += (~np.isnan(block.kwh)).sum(0, np.int32)
            daily = np.einsum("hds->hd", np.fmax(np.abs(block.kwh), 0))  # export counts too, and a gap as zero
            by_period.append(np.add.reduceat(daily, np.arange(0, group.days, period_days), axis=1, dtype=np.float64))
        energy, released = np.concatenate(by_period), counts[counts >= self.least_readings]
        shares = energy.max(0) / np.maximum(energy.sum(0), 1e-9)
        return int(released.min()) if released.size else 0, float(shares.max())
