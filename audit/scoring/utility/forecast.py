"""A linear day-ahead forecast, one for all rows, from the same time on earlier days and the recent mean."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from audit.data.readings import Floats
from audit.scoring.utility.measures import Measure, size
from audit.scoring.utility.rounding import Rounding, percent

LAGS_DAYS = (1, 2, 7)


def _predictors(kwh: Floats, lags: Sequence[int]) -> list[Floats]:
    """For every day of row × day × slot that has all the earlier days that it needs."""
    start = max(lags)
    recent = sliding_window_view(kwh[:, :-1].mean(2), start, axis=1).mean(2, keepdims=True)
    return [np.broadcast_to(recent, kwh[:, start:].shape), *(kwh[:, start - lag : -lag] for lag in lags)]


def fit(kwh: Floats, lags: Sequence[int] = LAGS_DAYS) -> Floats:
    """The least-squares weights. Rows count alike whatever their size, and values next to a gap are left out."""
    scale = np.nansum(np.abs(kwh), (1, 2), keepdims=True) / kwh[0].size
    kwh = kwh / np.where(scale > 0, scale, 1)
    table = np.stack([*_predictors(kwh, lags), kwh[:, max(lags) :]], dtype=np.float64).reshape(len(lags) + 2, -1)
    table[:, np.isnan(table.sum(0))] = 0
    products = table @ table.T
    return np.linalg.lstsq(products[:-1, :-1], products[:-1, -1], rcond=1e-9)[0]


def error(weights: Floats, known: Floats, true: Floats, lags: Sequence[int] = LAGS_DAYS) -> float | None:
    """Σ|forecast − true| / Σ|true|, for forecasts from the `known` days. None if there is nothing to forecast."""
    true = true[:, max(lags) :]
    missed = sum(float(weight) * each for weight, each in zip(weights, _predictors(known, lags), strict=True)) - true
    scored = ~np.isnan(missed)
    energy = size(true[scored])
    return size(missed[scored]) / energy if energy else None


def added_error(ours: float, raw: float, rounded: Rounding) -> Measure:
    """How much worse the forecast from the release is than that from the raw readings."""
    note = f"{percent(rounded(ours))} from the release, {percent(rounded(raw))} from the raw readings"
    return {"value": rounded(max(0, ours - raw)), "error": rounded(ours), "raw_error": rounded(raw), "note": note}
