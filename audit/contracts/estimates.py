"""Released values that come with error bars."""

from dataclasses import dataclass

from audit.data.readings import Floats, Readings


@dataclass(frozen=True, eq=False, repr=False)
class Estimates(Readings):
    """Readings of which about 95% lie within `margin_kwh` of the truth. A release file gives it a column."""

    margin_kwh: Floats

    def with_kwh(self, kwh: Floats) -> Readings:
        """Other values have other errors, so the bars are dropped."""
        return Readings(kwh, self.ids, self.first_day)
