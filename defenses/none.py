from audit.contracts import Defense, NoiseSource
from audit.data.readings import Ints, Readings


class NoDefense(Defense):
    """Releases the readings as they are: the control of every audit."""

    name = "none"
    reach = "reading"

    def apply(self, readings: Readings, noise: NoiseSource, groups: Ints | None = None) -> Readings:
        return readings
