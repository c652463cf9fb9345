from collections.abc import Mapping

import numpy as np

from audit.contracts import Defense, NoiseSource, param
from audit.errors import AuditError
from audit.readings import Ids, Ints, Readings, numbered


class Aggregate(Defense):
    """Releases only the sums of fixed groups of homes."""

    name = "aggregate"
    size: int = param(15, "Least number of homes in a sum.", low=2)

    def groups(self, households: int, columns: Mapping[str, Ids]) -> Ints:
        if households < self.size:
            raise AuditError(f"{self.spec} needs groups of {self.size} homes, but there are only {households}.")
        return np.arange(households) * (households // self.size) // households

    def apply(self, readings: Readings, noise: NoiseSource, groups: Ints | None = None) -> Readings:
        assert groups is not None
        sums = np.stack([readings.kwh[groups == group].sum(0) for group in range(groups.max() + 1)])
        return Readings(sums, numbered(len(sums), "sum-"), readings.first_day)
