"""What a release is still good for. Each measure is an error against the raw readings, as a share: 0 is no loss."""

from typing import Any

import numpy as np

from audit.data.readings import MINUTES_PER_DAY, Fleet, Floats, Readings, blocks

Measure = dict[str, Any]  # `value`, None where the use is not served; a `note` in words; any further figures

TITLES = {
    "bill_flat": "Monthly bill error, flat tariff",
    "bill_time_of_use": "Monthly bill error, time-of-use tariff",
    "load_curve": "Error in the fleet's load curve",
    "peak": "Error in the fleet's peak",
    "forecast": "Added day-ahead forecast error",
}
# Relative prices for each hour of the day.
TARIFFS = {"bill_flat": [1.0] * 24, "bill_time_of_use": [0.5] * 7 + [1.0] * 9 + [2.0] * 5 + [1.0] * 3}
MIN_BILL = 1.0  # a month under a kilowatt-hour's worth has no meaningful relative error
FORECAST_LAGS_DAYS = (1, 2, 7)
MIN_FORECAST_DAYS = 14


def unavailable(reason: str) -> Measure:
    return {"value": None, "note": f"not available: {reason}"}


def titled(measures: dict[str, Measure], otherwise: str) -> dict[str, Measure]:
    """Every measure, in one order. Those left out are not available, for the reason given."""
    return {name: {"title": title} | measures.get(name, unavailable(otherwise)) for name, title in TITLES.items()}


def utility_loss(utility: dict[str, Measure]) -> float:
    """One figure to rank by, from 0 to 1. An error e counts e / (1 + e), and a use that is not served counts 1."""
    errors = [measure["value"] for measure in utility.values()]
    return float(np.mean([1 if error is None else error / (1 + error) for error in errors]))


def _gaps_as_zero(readings: Readings) -> Floats:
    return np.where(np.isnan(readings.kwh), 0, readings.kwh)


def monthly_bills(readings: Readings) -> Floats:
    """Home × calendar month × tariff. A long interval pays the mean price, as if its energy were spread evenly."""
    by_minute = np.repeat(list(TARIFFS.values()), MINUTES_PER_DAY // 24, axis=1)
    prices = by_minute.reshape(len(TARIFFS), readings.slots, -1).mean(2, np.float32)
    months = (np.datetime64(readings.first_day) + np.arange(readings.days)).astype("M8[M]")
    daily = _gaps_as_zero(readings) @ prices.T
    return np.add.reduceat(daily, np.unique(months, return_index=True)[1], axis=1, dtype=np.float64)


def bill_errors(raw_bills: Floats, released_bills: Floats) -> dict[str, Measure]:
    measures = {}
    for name, raw, released in zip(TARIFFS, raw_bills.T, released_bills.T, strict=True):
        billed = np.abs(raw) >= MIN_BILL
        if billed.any():
            median, p95 = np.percentile(np.abs(released[billed] / raw[billed] - 1), [50, 95]).tolist()
            measures[name] = {"value": median, "p95": p95, "note": f"median; 95th percentile {p95:,.1%}"}
        else:
            measures[name] = unavailable("no home has a bill")
    return measures


def fleet_load(fleet: Fleet, slots: int) -> Floats:
    """The sum of all readings that exist, as day × slot, spread evenly where the fleet's intervals are longer."""
    total = sum(_gaps_as_zero(block).sum(0, np.float64, keepdims=True) for block in blocks(fleet))
    return Readings(np.asarray(total), fleet.ids[:1], fleet.first_day).resampled(slots).kwh[0].astype(np.float64)


def load_errors(raw: Floats, released: Floats) -> dict[str, Measure]:
    """For a fleet's load, as day × slot."""
    energy, peak = np.abs(raw).sum(), np.abs(raw).max()
    if not energy:
        return dict.fromkeys(("load_curve", "peak", "forecast"), unavailable("the fleet uses no energy"))
    bias = float((released - raw).sum() / energy)
    slots_off = np.abs(released.argmax(1) - raw.argmax(1))[raw.any(1)]
    hours_off = float(np.median(slots_off) * 24 / raw.shape[1])
    return {
        "load_curve": {"value": _error(raw, released), "energy_bias": bias, "note": f"energy is off by {bias:+,.1%}"},
        "peak": {
            "value": float(abs(np.abs(released).max() / peak - 1)),
            "hours_off": hours_off,
            "note": f"the daily peak is typically {hours_off:.2g} h off",
        },
        "forecast": _forecast(raw, released),
    }


def _error(raw: Floats, estimate: Floats) -> float:
    return float(np.abs(estimate - raw).sum() / np.abs(raw).sum())


def _forecast(raw: Floats, released: Floats) -> Measure:
    """A linear forecast from earlier days is fitted on two thirds of the days, and scored on the rest, raw."""
    days, start = len(raw), max(FORECAST_LAGS_DAYS)
    cut = start + (days - start) * 2 // 3
    if days < MIN_FORECAST_DAYS or not raw[cut:].any():
        return unavailable(f"it takes {MIN_FORECAST_DAYS} days of readings")

    def error(known: Floats) -> float:
        past = np.stack([np.ones_like(known), *(np.roll(known, lag, 0) for lag in FORECAST_LAGS_DAYS)], axis=2)
        weights = np.linalg.lstsq(np.concatenate(past[start:cut]), known[start:cut].ravel())[0]
        return _error(raw[cut:], past[cut:] @ weights)

    ours, best = error(released), error(raw)
    note = f"{ours:,.1%} from the release, {best:,.1%} from the raw readings"
    return {"value": max(0.0, ours - best), "error": ours, "raw_error": best, "note": note}
