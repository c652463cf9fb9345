"""Looking for a home in the release from some of its true readings."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from attacks.arrays.digits import angles, noise_step
from attacks.arrays.lazy import LazyRows, Rows, column_means, in_blocks, mapped
from attacks.arrays.points import mean_present, quantiles, series, unit, zero_gaps
from audit.contracts import NoNoise, param
from audit.contracts.identify import Identifier, Search, SearchKnowledge, View
from audit.data.readings import Floats, Readings

LEVELS = (np.arange(32) + 0.5) / 32
MAX_DIGIT_READINGS = 256


class Uniqueness(Identifier):
    """Finds a home in the release from some of its true readings, by their values, shape, levels, digits or gaps."""

    name = "uniqueness"
    runs_in_worker = True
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
        homes, cells, quiet = knowledge.homes, _released_cells(knowledge), NoNoise()

        def known_as(change: Callable[[Readings], Readings]) -> Rows:
            slots = knowledge.search.known_slots
            return LazyRows.of_fleet(homes, lambda part: series(change(_completed(part, slots)))[:, cells]).held()

        released = series(knowledge.release)[:, cells]
        expected = known_as(lambda part: knowledge.defense.apply(part, quiet))
        yield from _as_released(expected, released)
        step = noise_step(knowledge.defense, homes, knowledge.release, knowledge.rng)
        # A defense with randomness of its own cannot be replayed, so these start from the readings as they were.
        true = known_as(lambda part: part.resampled(knowledge.release.slots))
        if step:
            digits = partial(_digits, step)
            yield View("digits", mapped(digits, true), in_blocks(digits, released))
            if in_blocks(_differ, expected, true).any():
                yield View("digits as released", mapped(digits, expected), in_blocks(digits, released))
        if knowledge.search.known_slots is None:
            levels = [in_blocks(partial(quantiles, shares=LEVELS), side) for side in (true, released)]
            yield View("shape", _shape(true, levels[0]), _shape(released, levels[1])[:])
            small_kwh = 0.02 * knowledge.release.interval_hours
            yield View("levels", np.arcsinh(levels[0] / small_kwh), np.arcsinh(levels[1] / small_kwh))


def _completed(known: Readings, slots: range | None) -> Readings:
    """Whole days for the defense to work on: outside the known slots, a home stays at its mean."""
    if slots is None:
        return known
    inside = np.isin(np.arange(known.slots), slots)
    return known.with_kwh(np.where(inside, known.kwh, mean_present(known.kwh, 2)))


def _released_cells(knowledge: SearchKnowledge) -> slice:
    """The released intervals that the known readings cover whole, or failing that, those that they touch."""
    slots = knowledge.search.known_slots
    if slots is None:
        return slice(None)
    start, stop = (each * knowledge.release.slots / knowledge.homes.slots for each in (slots.start, slots.stop))
    if math.ceil(start) < math.floor(stop):
        return slice(math.ceil(start), math.floor(stop))
    return slice(math.floor(start), math.ceil(stop))


def _as_released(expected: Rows, released: Floats) -> Iterator[View]:
    """Compare with what the defense's deterministic steps make of the known readings."""
    usual = column_means(expected)

    def unusual(values: Floats) -> Floats:
        return zero_gaps(values - usual)

    yield View("values", mapped(unusual, expected), in_blocks(unusual, released))
    telling = np.isnan(released.min(0))
    if telling.any() and (telling := telling & (column_means(mapped(np.isnan, expected)) > 0)).any():

        def gaps(values: Floats) -> Floats:
            return np.isnan(values[:, telling]).astype(np.float32)

        yield View("gaps", mapped(gaps, expected), in_blocks(gaps, released))


def _differ(one: Floats, other: Floats) -> Floats:
    return np.count_nonzero((one != other) & ~(np.isnan(one) & np.isnan(other)), 1)


def _digits(step: float, values: Floats) -> Floats:
    """Each reading as a point on a circle that is one step of the noise around."""
    turned = angles(values[:, :: math.ceil(values.shape[1] / MAX_DIGIT_READINGS)], step)
    return zero_gaps(np.hstack([np.cos(turned), np.sin(turned)]))


def _shape(values: Rows, levels: Floats) -> LazyRows:
    """Free of each series' own offset and scale, with spikes squashed and the common profile taken out."""
    middle = np.median(levels, 1, keepdims=True)
    spread = np.abs(levels - middle).mean(1, keepdims=True)
    squashed = mapped(_squashed, values, middle, np.where(spread > 0, 2 * spread, 1)).held()
    common = column_means(squashed)
    return mapped(lambda part: unit(zero_gaps(part - common)), squashed)


def _squashed(values: Floats, middle: Floats, scale: Floats) -> Floats:
    shape = np.tanh((values - middle) / scale)
    return shape - mean_present(shape, 1)
