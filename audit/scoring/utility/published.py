"""Each published row, a home or a sum, against its own truth. In the fleet's total their noise would cancel."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from audit.data.readings import MINUTES_PER_DAY, Fleet, Floats, Ints, Readings, block_rows
from audit.scoring.utility import forecast
from audit.scoring.utility.measures import LOAD_CURVE_TITLE, Measure, gaps_as_zero, size, unavailable
from audit.scoring.utility.rounding import Rounding, percent

TITLES = {
    "bill_flat": "Monthly bill error, flat tariff",
    "bill_time_of_use": "Monthly bill error, time-of-use tariff",
    "load_curve": LOAD_CURVE_TITLE,
    "peak": "Error in the peak",
    "forecast": "Added day-ahead forecast error",
}
MIN_FORECAST_DAYS = 14


def true_sums(fleet: Fleet, row_of_member: Ints) -> Readings:
    """What each row would be if it were exact. A home of row -1 is in none, and a gap adds nothing."""
    sums = np.zeros((row_of_member.max() + 1, fleet.days, fleet.slots), np.float32)
    members = np.flatnonzero(row_of_member >= 0)
    for part in np.array_split(members, min(len(members), len(block_rows(fleet)))):
        for row, kwh in zip(row_of_member[part], gaps_as_zero(fleet.take(part).kwh), strict=True):
            sums[row] += kwh
    return Readings(sums, np.arange(len(sums)).astype(object), fleet.first_day)


def curve_errors(true: Fleet, released: Fleet, homes_per_row: int, rounded: Rounding) -> dict[str, Measure]:
    """`load_curve` at the release's own interval, and `peak` at the original one. Rows match by position."""
    totals: Counter[str] = Counter()
    peak_shifts = []
    for raw, given in _pairs(true, released):
        spread = given.with_kwh(gaps_as_zero(given.kwh)).resampled(raw.slots).kwh
        totals.update(_published_totals(raw.resampled(given.slots).kwh, given.kwh))
        totals.update(_original_totals(raw.kwh, spread))
        peak_shifts.append(np.abs(spread.argmax(2) - raw.kwh.argmax(2))[raw.kwh.any(2)])
    if not totals["published"]:
        return dict.fromkeys(("load_curve", "peak"), unavailable("no energy is published"))
    hours_off = round(float(np.median(np.concatenate(peak_shifts))) * 24 / true.slots, 1)
    return {
        "load_curve": _load_curve(totals, true, released, homes_per_row, rounded),
        "peak": {
            "value": rounded(totals["peaks missed"] / totals["peaks"]),
            "hours_off": hours_off,
            "note": f"the daily peak is typically {hours_off:g} h off",
        },
    }


def _pairs(true: Fleet, released: Fleet) -> Iterator[tuple[Readings, Readings]]:
    for rows in block_rows(max(true, released, key=lambda fleet: fleet.slots)):
        raw = true.take(rows)
        yield raw.with_kwh(gaps_as_zero(raw.kwh)), released.take(rows)


def _published_totals(raw: Floats, given: Floats) -> dict[str, float]:
    withheld = np.isnan(given)
    missed = np.where(withheld, 0, given - raw)
    return {
        "published": size(np.where(withheld, 0, raw)),
        "withheld": size(raw[withheld]),
        "missed": size(missed),
        "excess": float(missed.sum(dtype=np.float64)),
    }


def _original_totals(raw: Floats, spread: Floats) -> dict[str, float]:
    peaks = np.abs(raw).max((1, 2))
    return {
        "original": size(raw),
        "original missed": size(spread - raw),
        "peaks": size(peaks),
        "peaks missed": size(np.abs(spread).max((1, 2)) - peaks),
    }


def _load_curve(totals: Counter[str], true: Fleet, released: Fleet, homes_per_row: int, rounded: Rounding) -> Measure:
    minutes, original_minutes = MINUTES_PER_DAY // released.slots, MINUTES_PER_DAY // true.slots
    withheld = rounded(totals["withheld"] / (totals["withheld"] + totals["published"]))
    at_original = rounded(totals["original missed"] / totals["original"])
    bias = rounded(totals["excess"] / totals["published"])
    said = [f"of each sum of {homes_per_row:,} homes" if homes_per_row > 1 else "of each home", rounded.words]
    if minutes != original_minutes:
        said.append(f"at {minutes} minutes, and {percent(at_original)} off at the original {original_minutes}")
    if withheld:
        said.append(f"{percent(withheld)} of the energy is withheld")
    return {
        "value": rounded(totals["missed"] / totals["published"]),
        "rounded_to": rounded.step,
        "homes_per_row": homes_per_row,
        "interval_minutes": minutes,
        "error_at_original_interval": at_original,
        "withheld": withheld,
        "energy_bias": bias,
        "note": "; ".join([*said, f"energy is off by {percent(bias, '+')}"]),
    }


def forecast_error(true: Readings, released: Readings, rounded: Rounding) -> Measure:
    """A forecast is fitted to two thirds of the released days, and scored on the rest against the truth."""
    if true.days < MIN_FORECAST_DAYS:
        return unavailable(f"it takes {MIN_FORECAST_DAYS} days of readings")
    start = max(forecast.LAGS_DAYS)
    cut = start + (true.days - start) * 2 // 3

    def error(readings: Readings) -> float | None:
        known = readings.with_kwh(gaps_as_zero(readings.kwh)).resampled(true.slots).kwh
        return forecast.error(forecast.fit(known[:, :cut]), known[:, cut - start :], true.kwh[:, cut - start :])

    ours, raw = error(released), error(true)
    if ours is None or raw is None:
        return unavailable("the last days have no energy to forecast")
    return forecast.added_error(ours, raw, rounded)
