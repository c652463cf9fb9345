"""How near a detached release is to the real homes, and beside that, how near two halves of the real homes are."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from audit.data.readings import MINUTES_PER_DAY, Fleet, Floats, Subset, blocks, homes_per_block
from audit.data.seeds import generator
from audit.scoring.utility import forecast
from audit.scoring.utility.measures import LOAD_CURVE_TITLE, Measure, evenly_spaced, priced, size, unavailable
from audit.scoring.utility.rounding import MIN_HOMES, TOO_FEW, Rounding, energies_kwh, percent
from audit.scoring.utility.summary import SPREADS, Summary

TITLES = {
    "load_curve": LOAD_CURVE_TITLE,
    "energy": "Error in the spread of homes' energy",
    "readings": "Error in the spread of readings",
    "daily_peaks": "Error in the spread of daily peaks",
    "ramps": "Error in the spread of ramps",
    "habit": "Error in day-to-day habit",
    "home_forecast": "Added error of a home's forecast",
}
NOTHING = "there are no readings to compare"
HABIT_STEP = 0.01  # the tallies keep no more of a correlation


def detached_utility(real: Fleet, released: Fleet) -> dict[str, Any]:
    """`utility` and `utility_loss` of a release with any rows, dates and interval. Both may be plain `Readings`."""
    energies = energies_kwh(real)
    if np.count_nonzero(energies) < MIN_HOMES:
        return priced(TITLES, {}, TOO_FEW)
    if not len(released.ids) or not released.days:
        return priced(TITLES, {}, "the release is empty")
    if any(np.isinf(block.kwh).any() for block in blocks(released)):
        return priced(TITLES, {}, "the release holds values that are not finite")
    comparison = _Comparison(real, released, energies)
    measures: dict[str, Callable[[], Measure]] = {name: partial(comparison.spread, name) for name in SPREADS}
    measures |= {"load_curve": comparison.load_curve, "habit": comparison.habit, "home_forecast": comparison.forecast}
    obstacles = _obstacles(real, released)
    found = {name: unavailable(obstacles[name]) if name in obstacles else each() for name, each in measures.items()}
    return priced(TITLES, found)


def _obstacles(real: Fleet, released: Fleet) -> dict[str, str]:
    """Why the shape of the data rules some measures out."""
    obstacles: dict[str, str] = {}
    if math.gcd(real.slots, released.slots) == 1:
        obstacles |= dict.fromkeys(("daily_peaks", "ramps", "habit"), "daily totals have no shape")
    if min(real.days, released.days) == 1:
        obstacles |= dict.fromkeys(("habit", "home_forecast"), "a single day has no day before")
    if released.days == 1 < real.days:
        obstacles["energy"] = "a row is a single day, not a home"
    return obstacles


class _Comparison:
    """The release and the real homes, at the finest interval that both have."""

    def __init__(self, real: Fleet, released: Fleet, energies_kwh: Floats) -> None:
        self.real, self.released, self.energies_kwh = real, released, energies_kwh
        self.slots = math.gcd(real.slots, released.slots)
        order = generator(0, "halves").permutation(len(real.ids))
        self.half_rows = [np.sort(order[::2]), np.sort(order[1::2])]
        self.halves = [Summary.of(Subset(real, rows), self.slots) for rows in self.half_rows]
        self.whole, self.made = self.halves[0] + self.halves[1], Summary.of(released, self.slots)
        self.rounded = Rounding.of(energies_kwh)
        self.rounded_halves = self._rounding(self.half_rows)

    def load_curve(self) -> Measure:
        real_days, released_days = self._shared_days()
        error = _curve_error(self.whole.curve(real_days), self.made.curve(released_days))
        if error is None:
            return unavailable(NOTHING)
        minutes = MINUTES_PER_DAY // self.slots
        said = ["of the mean home" if real_days else "of the mean day, for want of dates", self.rounded.words]
        if real_days and real_days.stop - real_days.start < self.real.days:
            said.append(f"on {real_days.stop - real_days.start} of {self.real.days} days")
        if self.slots < self.real.slots:
            said.append(f"at {minutes} minutes, not the original {MINUTES_PER_DAY // self.real.slots}")
        measure = {"value": self.rounded(error), "rounded_to": self.rounded.step, "interval_minutes": minutes}
        between = _curve_error(*(half.curve(real_days) for half in self.halves))
        return _beside(measure | {"note": "; ".join(said)}, between, self.rounded_halves)

    def spread(self, name: str) -> Measure:
        error = self.whole.distance(self.made, name)
        if error is None:
            return unavailable(NOTHING)
        measure = {"value": self.rounded(error), "note": "Wasserstein distance over the real mean"}
        return _beside(measure, self.halves[0].distance(self.halves[1], name), self.rounded_halves)

    def habit(self) -> Measure:
        real, made, first, second = (each.habit() for each in (self.whole, self.made, *self.halves))
        if real is None or made is None:
            return unavailable("no row has two whole days in a row that are not flat")
        rounded = Rounding(max(self.rounded.step, HABIT_STEP))
        measure = {"value": rounded(abs(made - real)), "correlation": rounded(made), "raw_correlation": rounded(real)}
        note = f"median correlation with the day before {rounded(made):g}, in the real homes {rounded(real):g}"
        between = None if first is None or second is None else abs(first - second)
        return _beside(measure | {"note": note}, between, Rounding(max(self.rounded_halves.step, HABIT_STEP)))

    def forecast(self) -> Measure:
        """Fitted to the release and scored on real homes, against the same forecast fitted to those."""
        lags = [lag for lag in forecast.LAGS_DAYS if lag < min(self.real.days, self.released.days)]
        most = max(MIN_HOMES, homes_per_block(self.real) // 2)
        rows = [half[evenly_spaced(len(half), most)] for half in self.half_rows]
        first, second = (self.real.take(each).resampled(self.slots).kwh for each in rows)
        both = np.concatenate([first, second])
        sample = evenly_spaced(len(self.released.ids), homes_per_block(self.released))
        made = self.released.take(sample).resampled(self.slots).kwh

        def error(trained_on: Floats, scored_on: Floats) -> float | None:
            return forecast.error(forecast.fit(trained_on, lags), scored_on, scored_on, lags)

        ours, raw, across, within = error(made, both), error(both, both), error(first, second), error(second, second)
        if ours is None or raw is None or np.isnan(made[:, 1:] + made[:, :-1]).all():
            return unavailable("no row has readings on enough days in a row")
        measure = forecast.added_error(ours, raw, self._rounding([np.concatenate(rows)]))
        between = None if across is None or within is None else max(0, across - within)
        return _beside(measure, between, self._rounding(rows))

    def _shared_days(self) -> tuple[slice, slice] | tuple[None, None]:
        """The days that both have, counted in each. One day in common may be a placeholder, so it is none."""
        offset = (self.released.first_day - self.real.first_day).days
        start, stop = max(0, offset), min(self.real.days, offset + self.released.days)
        if stop - start < min(2, self.real.days):
            return None, None
        return slice(start, stop), slice(start - offset, stop - offset)

    def _rounding(self, sets_of_homes: list[np.ndarray]) -> Rounding:
        return Rounding(max(Rounding.of(self.energies_kwh[rows]).step for rows in sets_of_homes))


def _curve_error(real: Floats, made: Floats) -> float | None:
    both = ~np.isnan(real + made)
    return size((made - real)[both]) / size(real[both]) if real[both].any() else None


def _beside(measure: Measure, between_halves: float | None, rounded: Rounding) -> Measure:
    if between_halves is None:
        return measure | {"between_halves": None}
    figure = rounded(between_halves)
    return measure | {"between_halves": figure, "note": f"{measure['note']}; {percent(figure)} between real halves"}
