"""Homes of one type, in multiples of their mean power. Nothing here sees a real home.

The type's traits say which values a home takes. A random field says which comes when: it is the sum of the fleet's
curve, the home's own daily habit, its busy and quiet days, and chance, and the highest value goes where it is highest.
"""

from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import expit, ndtri

from audit.data.readings import Bools, Floats
from defenses.private.synthetic.traits import BAND_EDGES, BANDS

MIN_BASE = 0.02  # of the mean power, in a home that does not export
STRETCHED_FROM, STRETCH_PER_KNOB = 0.93, 0.3  # the quantile above which the `peak` knob stretches values, and how far
# How homes of one type differ, in log: in peakiness, in the strength of their habit, and in how they follow the season.
PEAKINESS_SD, HABIT_SD, SEASON_SD = 0.06, 0.4, 0.5
DAY_MEMORY = 0.7  # how much of a busy day is left the next
WEEKEND_CORRELATION = 0.85  # of the weekend's habit with that of the week
DRIFT = 0.05  # how much of the field still shows while a load is held
SUN_SD_HOURS, SUN_WEIGHT, OWN_WEIGHT = 2.8, 3.0, 0.4  # the habit of a home that exports is mostly the sun's
DUSK = 0.2  # of the sun at noon; under it, export soon becomes unlikely
_BELOW_ALL = np.float32(100)
_SHARES = (np.arange(4000) + 0.5) / 4000
_SCORES, _BAND_OF = ndtri(_SHARES), np.searchsorted(BAND_EDGES, _SHARES) - 1
_FITTING_ROUNDS = 8


class Knobs(NamedTuple):
    """What sets a type's `Motion`, in the same order. Any real number will do for each."""

    memory: float = 0.7  # chance keeps tanh(this) of its last value
    peak: float = 0.0
    habit: float = 0.0  # the log of its weight beside chance
    hold: float = -0.7  # the log odds that a load stays as it is
    swing: float = -1.0  # the log of the days' weight beside chance


@dataclass(frozen=True, eq=False)
class Period:
    """What all homes share."""

    push: Floats  # day × slot: the fleet's curve, as a part of the field
    weekend: Bools

    @classmethod
    def of(cls, curve_kw: Floats, first_day: date) -> "Period":
        """The push goes by the log of the curve where that is high, and takes a curve through zero too."""
        push = np.arcsinh(2 * curve_kw / (np.abs(curve_kw).mean() or 1))
        days = np.datetime64(first_day) + np.arange(len(curve_kw))
        return cls((push - push.mean()).astype(np.float32), ~np.is_busday(days))


class Generator:
    """Makes homes whose bands hold the energy that these traits say."""

    def __init__(self, traits: Floats, exports: bool) -> None:
        self.exports = exports
        self.quantiles = _quantiles(traits[:BANDS], -np.inf if exports else MIN_BASE)

    def homes(self, count: int, knobs: Knobs, period: Period, rng: np.random.Generator) -> Floats:
        """Home × day × slot, each with a mean size of 1."""
        field = _held(self._field(count, knobs, period, rng).reshape(count, -1), expit(knobs.hold), rng)
        values = self._values(field.shape[1], knobs)
        if exported := int((values < 0).sum()):
            _export_by_day(field, exported, period.push.shape[1])
        exponents = np.exp(PEAKINESS_SD * rng.standard_normal((count, 1), np.float32).clip(-2, 2))
        sizes = np.abs(values) ** exponents
        sizes *= np.sign(values) / (sizes.mean(1, keepdims=True) + 1e-9)
        np.put_along_axis(field, field.argsort(1), sizes, axis=1)
        return field.reshape(count, *period.push.shape)

    def _values(self, count: int, knobs: Knobs) -> Floats:
        """A home's readings, sorted."""
        excess = np.maximum(self.quantiles - np.interp(STRETCHED_FROM, _SHARES, self.quantiles), 0)
        energy = np.r_[0, np.cumsum(self.quantiles + np.expm1(STRETCH_PER_KNOB * knobs.peak) * excess)]
        parts = np.diff(np.interp(np.linspace(0, len(_SHARES), count + 1), np.arange(len(energy)), energy))
        return (parts * count / len(_SHARES)).astype(np.float32)

    def _field(self, count: int, knobs: Knobs, period: Period, rng: np.random.Generator) -> Floats:
        def normal(*shape: int) -> Floats:
            return rng.standard_normal((count, *shape), np.float32)

        (days, slots), memory, swing = period.push.shape, np.tanh(knobs.memory), np.exp(np.float32(knobs.swing))
        strength = np.exp(np.float32(knobs.habit) + HABIT_SD * normal(1, 1))
        field = _wandering(normal(days * slots), memory).reshape(count, days, slots)
        field += (strength * self._habits(normal(2, slots), memory))[:, period.weekend.astype(int)]
        field += swing * _wandering(normal(days), DAY_MEMORY)[:, :, None]
        field /= np.sqrt(1 + strength**2 + swing**2)
        field += period.push
        field += SEASON_SD * normal(1, 1) * period.push.mean(1, keepdims=True)
        return field

    def _habits(self, white: Floats, memory: float) -> Floats:
        """Home × (weekday, weekend) × slot."""
        habits = _wandering(white, max(memory, 0) ** 0.5)
        habits[:, 1] = WEEKEND_CORRELATION * habits[:, 0] + (1 - WEEKEND_CORRELATION**2) ** 0.5 * habits[:, 1]
        if not self.exports:
            return habits
        sun = _sun(white.shape[2])
        return OWN_WEIGHT * habits - SUN_WEIGHT * (sun - sun.mean())


def _sun(slots: int) -> Floats:
    hours = (np.arange(slots, dtype=np.float32) + 0.5) * 24 / slots
    return np.exp(-0.5 * ((hours - 12) / SUN_SD_HOURS) ** 2)


def _export_by_day(field: Floats, exported: int, slots: int) -> None:
    """Lower each home's field at this many times, which then take its negative values, and none of them at night."""
    darkness = np.tile(np.maximum(DUSK / _sun(slots) - 1, 0), field.shape[1] // slots)
    ranked = field + darkness
    field -= _BELOW_ALL * (ranked <= np.partition(ranked, exported - 1)[:, exported - 1, None])


def _quantiles(band_energies: Floats, floor: float) -> Floats:
    """A rising curve over _SHARES whose bands hold about these energies. It is straight between the bands' middles."""
    widths = np.diff(BAND_EDGES)
    # Noise is the same in every band's energy, so it is largest in the means of the narrow ones.
    means = np.maximum(isotonic_regression(band_energies / widths, weights=widths**2).x, floor)
    middles, knots = _band_means(_SCORES), means
    for _ in range(_FITTING_ROUNDS):
        top = knots[-1] + (knots[-1] - knots[-2]) * (_SCORES[-1] - middles[-1]) / (middles[-1] - middles[-2])
        bottom = knots[0] - abs(knots[0]) / 2
        curve = np.interp(_SCORES, np.r_[_SCORES[0], middles, _SCORES[-1]], np.r_[bottom, knots, top]).clip(floor)
        knots = np.sort(knots + means - _band_means(curve))
    return curve


def _band_means(values: Floats) -> Floats:
    return np.bincount(_BAND_OF, values) / np.bincount(_BAND_OF)


def _wandering(white: Floats, memory: float) -> Floats:
    """Noise of variance 1 that keeps this share of its last value, along the last axis."""
    new, kept = np.array([np.sqrt(1 - memory**2)], np.float32), np.array([1, -memory], np.float32)
    from scipy.signal import lfilter  # slow to import, and `audit list` loads this module

    return lfilter(new, kept, white, zi=(1 - new) * white[..., :1])[0]


def _held(field: Floats, chance: float, rng: np.random.Generator) -> Floats:
    """At this chance a value stays almost as the last one was, as loads do between switchings."""
    switched = rng.random(field.shape, np.float32) >= chance
    switched[:, 0] = True
    times = np.flatnonzero(switched)
    held = np.repeat(field.ravel()[times], np.diff(times, append=field.size)).reshape(field.shape)
    held *= 1 - DRIFT
    held += DRIFT * field
    return held
