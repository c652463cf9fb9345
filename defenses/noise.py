from audit.contracts import Defense, NoiseSource, param
from audit.data.readings import Ints, Readings


class Noise(Defense):
    """Adds unclamped Gaussian noise to every reading. It gives no formal guarantee."""

    name = "noise"
    reach = "reading"
    kw: float = param(0.5, "Standard deviation of the noise, as mean power over an interval.", above=0, high=1e9)

    def apply(self, readings: Readings, noise: NoiseSource, groups: Ints | None = None) -> Readings:
        return readings.with_kwh(noise.gaussian(readings.kwh, self.kw * readings.interval_hours))
