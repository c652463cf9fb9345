"""A home in a few numbers. Each follows from that home's readings alone."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from audit.data.readings import Bools, Fleet, Floats, Ints, Readings, blocks

MAX_KW = 1e4  # beyond any meter, and keeps squares finite
MIN_EXPORT_SHARE = 0.01
# A home's readings, sorted, are cut into bands at these shares of the time.
BAND_EDGES = np.array([0, 0.2, 0.45, 0.65, 0.8, 0.9, 0.96, 0.99, 1])
BANDS = len(BAND_EDGES) - 1


class Motion(NamedTuple):
    """How a home's load moves. A home's traits are the share of its energy in each band, and then these."""

    ramp: float  # the mean step from one reading to the next, over the mean power
    peak: float  # the mean daily peak, over the mean power
    habit: float  # the median correlation of a day with the day before
    evenness: float  # the mean step over the steps' root mean square: low where a few jumps make up the ramps
    swing: float  # how far a day's energy usually is from the mean, as a share of it


class Filled:
    """A fleet without gaps: each is filled from the same home's fullest days. A home with no reading is zero."""

    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self.ids, self.first_day, self.days, self.slots = fleet.ids, fleet.first_day, fleet.days, fleet.slots

    def take(self, rows: Ints) -> Readings:
        return _filled(self.fleet.take(rows))


def _filled(readings: Readings) -> Readings:
    limit = MAX_KW * readings.interval_hours
    kwh = readings.kwh.clip(-limit, limit)
    for home in np.flatnonzero(np.isnan(kwh).any((1, 2))):
        gaps = np.isnan(kwh[home])
        missing = gaps.sum(1)
        fullest = np.flatnonzero(missing == missing.min())
        np.copyto(kwh[home], kwh[home, np.resize(fullest, readings.days)], where=gaps)
        np.nan_to_num(kwh[home], copy=False, nan=0 if gaps.all() else np.nanmean(kwh[home]))
    return readings.with_kwh(kwh)


@dataclass(frozen=True, eq=False)
class Homes:
    """What is taken from each real home. It is private."""

    size_kw: Floats  # mean power, in and out alike; NaN for a home with no reading
    exports: Bools
    traits: Floats

    @classmethod
    def of(cls, fleet: Fleet) -> "Homes":
        """In one pass over the fleet."""
        return cls(*map(np.concatenate, zip(*map(_described, blocks(fleet)), strict=True)))


def _described(readings: Readings) -> tuple[Floats, Bools, Floats]:
    kw = _filled(readings).kwh / np.float32(readings.interval_hours)
    size_kw = np.abs(kw).mean((1, 2), np.float64)
    exports = -np.minimum(kw, 0).mean((1, 2), np.float64) > MIN_EXPORT_SHARE * size_kw
    relative = kw / np.maximum(size_kw, 1e-9).astype(np.float32)[:, None, None]
    size_kw[np.isnan(readings.kwh).all((1, 2))] = np.nan
    return size_kw, exports, np.column_stack([_band_energies(relative), motion(relative)])


def _band_energies(relative: Floats) -> Floats:
    ordered = np.sort(relative.reshape(len(relative), -1), axis=1)
    count = ordered.shape[1]
    last = np.minimum(BAND_EDGES * count, count - 1).astype(int)
    below = np.stack([ordered[:, :at].sum(1) for at in last], axis=1) + ordered[:, last] * (BAND_EDGES * count - last)
    return np.diff(below) / count


def motion(relative: Floats) -> Floats:
    """Each home's `Motion`, from home × day × slot in multiples of its mean power."""
    steps = np.abs(np.diff(relative.reshape(len(relative), -1)))
    count = max(1, steps.shape[1])
    ramp = steps.sum(1) / count
    evenness = ramp / np.sqrt(np.einsum("hv,hv->h", steps, steps) / count + 1e-9)
    daily = relative.mean(2)
    swing = np.abs(daily - daily.mean(1, keepdims=True)).mean(1)
    return np.column_stack([ramp, relative.max(2).mean(1), _habit(relative), evenness, swing])


def _habit(relative: Floats) -> Floats:
    if relative.shape[1] == 1:
        return np.zeros(len(relative))
    centred = relative - relative.mean(2, keepdims=True)
    lengths = np.sqrt(np.einsum("hds,hds->hd", centred, centred)) + 1e-3  # so that a flat day counts as 0
    products = np.einsum("hds,hds->hd", centred[:, 1:], centred[:, :-1])
    return np.median(products / (lengths[:, 1:] * lengths[:, :-1]), axis=1)
