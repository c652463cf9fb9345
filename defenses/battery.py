"""A lossless battery behind the meter, which starts half full and rests during gaps. All amounts are in kWh."""

import math

import numpy as np

from audit.contracts import Defense, NoiseSource, param
from audit.contracts.compiled import compiled
from audit.data.readings import Floats, Ints, Readings
from audit.errors import AuditError

KW_PER_AMPERE = 0.23
STEADY, DRAINING, CHARGING = range(3)


class Battery(Defense):
    """Masks each home's load with a battery behind the meter. It gives no formal guarantee."""

    name = "battery"
    reach = "household"
    method: str = param("best-effort", "How the battery is run.", choices=("best-effort", "nill", "lazy"))
    capacity_kwh: float = param(10.0, "Usable capacity.", above=0, high=1e9)
    power_kw: float = param(2.0, "Limit on charging and on discharging.", low=0.001, high=1e9)
    target_kw: float = param(0.5, "The load that nill tries to show at first.", low=0, high=1e9)

    def apply(self, readings: Readings, noise: NoiseSource, groups: Ints | None = None) -> Readings:
        hours = readings.interval_hours
        capacity, limit = self.capacity_kwh, self.power_kw * hours
        if self.method == "lazy" and capacity < 2 * limit:
            raise AuditError(
                f"{self.spec} does not fit readings every {readings.interval_minutes} minutes: lazy stepping needs "
                f"room for two intervals at full power, {2 * limit:g} kWh."
            )
        metered = readings.kwh.copy().reshape(len(readings), readings.days * readings.slots)
        for series in metered:
            if self.method == "nill":
                _nill(series, capacity, limit, self.target_kw * hours, KW_PER_AMPERE * hours)
            else:
                (_lazy if self.method == "lazy" else _best_effort)(series, capacity, limit)
        return readings.with_kwh(metered.reshape(readings.kwh.shape))


@compiled(inline="always")
def _nearest_possible(wanted: float, demand: float, charge: float, capacity: float, limit: float) -> float:
    return min(max(wanted, demand - min(limit, charge)), demand + min(limit, capacity - charge))


@compiled()
def _best_effort(series: Floats, capacity: float, limit: float) -> None:
    """Repeat the last reading for as long as the battery can."""
    charge, shown = capacity / 2, math.nan
    for at, demand in enumerate(series):
        if not math.isnan(demand):
            shown = _nearest_possible(demand if math.isnan(shown) else shown, demand, charge, capacity, limit)
            series[at], charge = shown, charge + shown - demand


@compiled()
def _nill(series: Floats, capacity: float, limit: float, target: float, ampere: float) -> None:
    """Hold a target. When the battery fills or empties, recover, and move the target halfway to the demand seen."""
    charge, state, draw, demanded, intervals = capacity / 2, STEADY, 0.0, 0.0, 0
    for at, demand in enumerate(series):
        if math.isnan(demand):
            continue
        drained = state == DRAINING and (charge <= 0.5 * capacity or demand > draw + 5 * ampere)
        if drained or (state == CHARGING and charge >= 0.8 * capacity):
            state, target = STEADY, (target + demanded / intervals) / 2
        if state == STEADY:
            after = charge + min(max(target - demand, -limit), limit)
            state = DRAINING if after > capacity else CHARGING if after < 0 else STEADY
            draw, demanded, intervals = math.inf, 0.0, 0
        if state == DRAINING:
            draw = min(draw, max(demand - 0.5 * ampere, min(demand, 0)))  # the battery never feeds the grid
        wanted = target if state == STEADY else draw if state == DRAINING else limit
        shown = _nearest_possible(wanted, demand, charge, capacity, limit)
        series[at], charge = shown, charge + shown - demand
        demanded, intervals = demanded + demand, intervals + 1


@compiled()
def _lazy(series: Floats, capacity: float, limit: float) -> None:
    """Show multiples of the limit, and change only when forced to: up if under half full, else down."""
    charge, shown = capacity / 2, math.nan
    for at, demand in enumerate(series):
        if math.isnan(demand):
            continue
        below, above = np.floor(demand / limit) * limit, np.ceil(demand / limit) * limit
        if math.isnan(shown):
            shown = below
        elif abs(shown - demand) > limit:
            shown = above if charge < capacity / 2 else below
        after = charge + shown - demand
        shown = above if after < 0 else below if after > capacity else shown
        series[at], charge = shown, charge + shown - demand
