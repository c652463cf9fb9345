"""What run times are good for: each appliance's power and energy, and the peak that moving them would shave."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from audit.data.readings import MINUTES_PER_DAY, Bools, Floats, Readings, run_spans

NOT_LOADS = ("away", "solar")  # secrets that draw no power, and cannot be moved


@dataclass(frozen=True, eq=False)
class Usage:
    """For each home, over the readings that exist. Power is NaN where no run shows it."""

    hours: Floats
    power_kw: Floats

    @property
    def energy_kwh(self) -> Floats:
        return np.where(self.hours > 0, self.hours * self.power_kw, 0)


def usage(readings: Readings, on: Bools, secret: str) -> Usage:
    """Power is the median step in the home's load where a run starts or ends, which other loads hardly move."""
    hours, power_kw = on.sum((1, 2)) * readings.interval_hours, np.full(len(readings), np.nan)
    if secret in NOT_LOADS:
        return Usage(hours, power_kw)
    homes, start, end = run_spans(on)
    # A run covers only part of the slots next to its edge, so the step is measured across them.
    kwh = np.pad(readings.kwh.reshape(len(readings), -1), ((0, 0), (2, 2)), constant_values=np.nan)
    inward = (end - start > 2).astype(int)
    rises = kwh[homes, 2 + start + inward] - kwh[homes, start]
    falls = kwh[homes, 1 + end - inward] - kwh[homes, 3 + end]
    steps_kw = np.column_stack([rises, falls]) / readings.interval_hours
    owners, firsts = np.unique(homes, return_index=True)
    for home, own in zip(owners, np.split(steps_kw, firsts[1:]), strict=False):
        if (known := own[~np.isnan(own)]).size:
            power_kw[home] = max(0, np.median(known))
    return Usage(hours, power_kw)


@dataclass(frozen=True, eq=False)
class DayTotals:
    """Sums over homes and days for each slot of the day, which add up from block to block."""

    readings: Floats
    load_kw: Floats
    appliance_kw: Floats
    capacity_kw: Floats  # what the appliances would draw if they never stopped on the days when they run

    @classmethod
    def of(cls, readings: Readings, on: Bools, power_kw: Floats) -> Self:
        present = ~np.isnan(readings.kwh)
        return cls(
            readings=present.sum((0, 1), np.float64),
            load_kw=readings.kwh.sum((0, 1), np.float64, where=present) / readings.interval_hours,
            appliance_kw=power_kw @ on.sum(1),
            capacity_kw=power_kw @ (present & on.any(2, keepdims=True)).sum(1),
        )

    def __add__(self, other: Self) -> Self:
        return type(self)(**{name: totals + vars(other)[name] for name, totals in vars(self).items()})

    def load_curve(self) -> dict[str, Any]:
        """The mean home's mean day, as it is and with the appliances moved into its valleys."""
        seen = np.flatnonzero(self.readings)
        load_kw, appliance_kw, capacity_kw = (
            totals[seen] / self.readings[seen] for totals in (self.load_kw, self.appliance_kw, self.capacity_kw)
        )
        rest_kw = load_kw - appliance_kw
        shifted_kw = rest_kw + _fill_valleys(rest_kw, appliance_kw.sum(), capacity_kw)
        curves = {"before": load_kw, "after": shifted_kw}
        mean_kw = load_kw.mean()
        return {
            "peak_kw": {when: round(kw.max(), 5) for when, kw in curves.items()},
            "peak_to_average": {
                when: round(kw.max() / mean_kw, 4) if mean_kw > 0 else None for when, kw in curves.items()
            },
            "minute_of_day": (seen * (MINUTES_PER_DAY // len(self.readings))).tolist(),
            "load_kw": load_kw.round(5).tolist(),
            "appliance_kw": appliance_kw.round(5).tolist(),
            "shifted_load_kw": shifted_kw.round(5).tolist(),
        }


def _fill_valleys(rest_kw: Floats, total_kw: float, capacity_kw: Floats) -> Floats:
    """The spread of `total_kw` over the slots, none above its capacity, that gives the lowest peak."""
    levels_kw = np.sort(np.concatenate([rest_kw, rest_kw + capacity_kw]))
    placed_kw = (levels_kw[:, None] - rest_kw).clip(0, capacity_kw).sum(1)
    return (np.interp(total_kw, placed_kw, levels_kw) - rest_kw).clip(0, capacity_kw)
