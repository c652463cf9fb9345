"""How far each home's monthly bills are off."""

import numpy as np

from audit.data.readings import MINUTES_PER_DAY, Floats, Readings
from audit.scoring.utility.measures import Measure, gaps_as_zero, unavailable
from audit.scoring.utility.rounding import Rounding, percent

# Relative prices for each hour of the day.
TARIFFS = {"bill_flat": [1.0] * 24, "bill_time_of_use": [0.5] * 7 + [1.0] * 9 + [2.0] * 5 + [1.0] * 3}
MIN_BILL = 1.0  # a month under a kilowatt-hour's worth has no meaningful relative error


def monthly_bills(readings: Readings) -> Floats:
    """Home × calendar month × tariff. A long interval pays the mean price, as if its energy were spread evenly."""
    by_minute = np.repeat(list(TARIFFS.values()), MINUTES_PER_DAY // 24, axis=1)
    prices = by_minute.reshape(len(TARIFFS), readings.slots, -1).mean(2, np.float32)
    months = (np.datetime64(readings.first_day) + np.arange(readings.days)).astype("M8[M]")
    daily = gaps_as_zero(readings.kwh) @ prices.T
    return np.add.reduceat(daily, np.unique(months, return_index=True)[1], axis=1, dtype=np.float64)


def bill_errors(raw_bills: Floats, released_bills: Floats, rounded: Rounding) -> dict[str, Measure]:
    """The median error of a bill under each tariff, with the 95th percentile."""
    measures = {}
    for name, raw, released in zip(TARIFFS, raw_bills.T, released_bills.T, strict=True):
        billed = np.abs(raw) >= MIN_BILL
        if billed.any():
            median, p95 = map(rounded.quantile, np.percentile(np.abs(released[billed] / raw[billed] - 1), [50, 95]))
            measures[name] = {"value": median, "p95": p95, "note": f"median; 95th percentile {percent(p95)}"}
        else:
            measures[name] = unavailable("no home has a bill")
    return measures
