"""Looking for a home in the release from some of its true readings."""

import math
from collections.abc import Iterator

import numpy as np

from attacks.arrays.digits import angles, noise_step
from attacks.arrays.points import mean_present, quantiles, series, unit, zero_gaps
from audit.contracts import NoNoise, param
from audit.contracts.identify import Identifier, Search, SearchKnowledge, View
from audit.data.readings import Floats, Readings

LEVELS = (np.arange(32) + 0.5) / 32
MAX_DIGIT_READINGS = 256


class Uniqueness(Identifier):
    """Finds a home in the release from some of its true readings, by their values, shape, levels, digits or gaps."""

    name = "uniqueness"
    known: str = param("week", "How much of each home the attacker knows.", choices=("readings", "week", "all"))
    readings: int = param(5, "Readings in a row that it knows, under known=readings.", low=1, high=10_000)

    @property
    def assumes(self) -> str:
        amounts = {"readings": f"{self.readings} true readings in a row", "week": "a week of true readings"}
        return f"the defense, and {amounts.get(self.known, 'all true readings')} of each home that it looks for"

    def searches(self, days: int, slots: int, rng: np.random.Generator) -> list[Search]:
        length = min(days, {"readings": math.ceil(self.readings / slots), "week": 7, "all": days}[self.known])
        part_of_day = self.known == "readings" and self.readings < slots
        count = 8 if part_of_day else min(4, days // length)
        # Spread over the period and over the day: far fewer homes stand out at night.
        first_days, first_slots = (
            ((rng.permutation(count) + rng.random(count)) / count * (room + 1)).astype(int).tolist()
            for room in (days - length, slots - self.readings)
        )
        windows = [range(first, first + length) for first in first_days]
        return [
            Search(window, window, range(first, first + self.readings) if part_of_day else None)
            for window, first in zip(windows, first_slots, strict=True)
        ]

    def views(self, knowledge: SearchKnowledge) -> Iterator[View]:
        known, cells = _completed(knowledge), _released_cells(knowledge)
        released = series(knowledge.release)[:, cells]
        expected = series(knowledge.defend(known, NoNoise()))[:, cells]
        yield from _as_released(expected, released)
        step = noise_step(knowledge.defense, known, knowledge.release, knowledge.rng)
        # A defense with randomness of its own cannot be replayed, so these start from the readings as they were.
        sides = series(known.resampled(knowledge.release.slots))[:, cells], released
        if step:
            yield View("digits", *(_digits(side, step) for side in sides))
            if not np.array_equal(expected, sides[0], equal_nan=True):
                yield View("digits as released", _digits(expected, step), _digits(released, step))
        if knowledge.search.known_slots is None:
            levels = [quantiles(side, LEVELS) for side in sides]
            yield View("shape", *map(_shape, sides, levels))
            yield View("levels", *(np.arcsinh(each / (0.02 * knowledge.release.interval_hours)) for each in levels))


def _completed(knowledge: SearchKnowledge) -> Readings:
    """Whole days for the defense to work on: outside the known slots, a home stays at its mean."""
    known, slots = knowledge.known, knowledge.search.known_slots
    if slots is None:
        return known
    inside = np.isin(np.arange(known.slots), slots)
    return known.with_kwh(np.where(inside, known.kwh, mean_present(known.kwh, 2)))


def _released_cells(knowledge: SearchKnowledge) -> slice:
    """The released intervals that the known readings cover whole, or failing that, those that they touch."""
    slots = knowledge.search.known_slots
    if slots is None:
        return slice(None)
    start, stop = (each * knowledge.release.slots / knowledge.known.slots for each in (slots.start, slots.stop))
    if math.ceil(start) < math.floor(stop):
        return slice(math.ceil(start), math.floor(stop))
    return slice(math.floor(start), math.ceil(stop))


def _as_released(expected: Floats, released: Floats) -> Iterator[View]:
    """Compare with what the defense's deterministic steps make of the known readings."""
    usual = mean_present(expected, 0)
    yield View("values", zero_gaps(expected - usual), zero_gaps(released - usual))
    gaps = np.isnan(expected), np.isnan(released)
    if (telling := gaps[0].any(0) & gaps[1].any(0)).any():
        yield View("gaps", *(side[:, telling].astype(np.float32) for side in gaps))


def _digits(values: Floats, step: float) -> Floats:
    """Each reading as a point on a circle that is one step of the noise around."""
    turned = angles(values[:, :: math.ceil(values.shape[1] / MAX_DIGIT_READINGS)], step)
    return zero_gaps(np.hstack([np.cos(turned), np.sin(turned)]))


def _shape(values: Floats, levels: Floats) -> Floats:
    """Free of each series' own offset and scale, with spikes squashed and the common profile taken out."""
    middle = np.median(levels, 1, keepdims=True)
    spread = np.abs(levels - middle).mean(1, keepdims=True)
    shape = values - middle
    shape /= np.where(spread > 0, 2 * spread, 1)
    np.tanh(shape, out=shape)
    shape -= mean_present(shape, 1)
    shape -= mean_present(shape, 0)
    return unit(zero_gaps(shape))
