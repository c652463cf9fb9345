import numpy as np

from audit.contracts import Defense, NoiseSource, param
from audit.data.readings import Ints, Readings


class Round(Defense):
    """Rounds every reading to a step, halves upward."""

    name = "round"
    reach = "reading"
    wh: int = param(100, "The step, in watt-hours.", low=1, high=10**9)

    def apply(self, readings: Readings, noise: NoiseSource, groups: Ints | None = None) -> Readings:
        # Whole watt-hours first: as a float, 0.35 kWh lies just below the half.
        steps = np.rint(np.multiply(readings.kwh, 1000, dtype=np.float64))
        steps += self.wh / 2
        steps /= self.wh
        np.floor(steps, out=steps)
        steps *= self.wh / 1000
        return readings.with_kwh(steps)
