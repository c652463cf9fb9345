from collections.abc import Iterator, Mapping

import numpy as np

from audit.contracts import NoiseSource, param
from audit.contracts.estimates import Estimates
from audit.data.readings import Fleet, Ids, Ints
from defenses.grouping import groups_of_at_least
from defenses.private.account import PrivateDefense
from defenses.private.curves import NAMED_UNLIKENESS, group_curves
from defenses.private.forecast import expected_error


class DpSums(PrivateDefense):
    """Releases private load curves, with error bars, of the whole fleet or of groups.

    It needs no bound: it finds its own, inside the guarantee. A gap counts as zero.
    """

    name = "dp-sums"
    kind = "sums"
    size: int | None = param(None, "Least number of homes in a sum. Without it or by, all homes form one.", low=1)
    by: str | None = param(None, "Column of --labels, such as a feeder, whose values are the groups.")

    @property
    def group_columns(self) -> tuple[str, ...]:
        return (self.by,) if self.by else ()

    @property
    def min_group_size(self) -> int:
        return self.size or (1 if self.by else 0)

    @property
    def _unlikeness(self) -> float:
        return NAMED_UNLIKENESS if self.by else 0

    def groups(self, households: int, columns: Mapping[str, Ids]) -> Ints:
        return groups_of_at_least(self.min_group_size or households, self, households, columns)

    def apply_to_fleet(self, fleet: Fleet, noise: NoiseSource, groups: Ints | None = None) -> Iterator[Estimates]:
        if groups is None:
            groups = np.zeros(len(fleet.ids), int)
        return group_curves(fleet, groups, self.account(noise), unlikeness=self._unlikeness)

    def expected_error(self, fleet: Fleet, homes: Ints) -> float:
        """The likely error of sums of these many homes. Only the fleet's period and interval are used."""
        return expected_error(fleet.first_day, fleet.days, fleet.slots, homes, self.mu, unlikeness=self._unlikeness)
