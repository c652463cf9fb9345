from audit.contracts import Defense, NoiseSource, param
from audit.data.readings import MINUTES_PER_DAY, Ints, Readings
from audit.errors import AuditError


class Coarsen(Defense):
    """Sums readings into longer intervals on clock boundaries."""

    name = "coarsen"
    reach = "reading"
    minutes: int = param(60, "Length of a released interval.", low=1, high=MINUTES_PER_DAY)

    def apply(self, readings: Readings, noise: NoiseSource, groups: Ints | None = None) -> Readings:
        step = readings.interval_minutes
        if self.minutes % step or MINUTES_PER_DAY % self.minutes:
            fitting = [str(m) for m in range(step, MINUTES_PER_DAY + 1, step) if MINUTES_PER_DAY % m == 0]
            raise AuditError(
                f"{self.spec} does not fit readings every {step} minutes. The interval must be a multiple of "
                f"theirs and divide a day: {', '.join(fitting)}."
            )
        return readings.resampled(MINUTES_PER_DAY // self.minutes)
