"""A synthetic fleet from a survey and a load curve, in bounded memory. Nothing here sees a real home."""

import math
from collections.abc import Iterator
from datetime import date

import numpy as np

from audit.data.readings import BLOCK_CELLS, Floats, Ints
from defenses.private.synthetic.generator import Period
from defenses.private.synthetic.survey import Survey
from defenses.private.synthetic.tuning import TunedGenerator, tune

BATCH_CELLS = 64_000_000  # readings that are held at once, to fit their mean to the curve
MIN_HOMES = 500  # the mean of fewer is too rough for that, so more are made and a sample is released
MAX_FACTOR = 2.0
SIZES_WEIGHT = 0.5  # the sizes and the curve each tell the fleet's energy, and this much goes by the sizes
_GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples fill 0 to 1 evenly


def synthetic_kw(
    survey: Survey, curve_kw: Floats, first_day: date, homes: int, rng: np.random.Generator
) -> Iterator[Floats]:
    """This many homes in random order, in blocks of home × day × slot. `curve_kw` is that of the mean home."""
    type_of, size_kw = _planned_homes(survey, max(homes, MIN_HOMES))
    generators = [TunedGenerator(each, int(rng.integers(2**62))) for each in survey.types]
    weights_kw = np.bincount(type_of, size_kw, len(generators)) / len(size_kw)
    period = tune(generators, weights_kw, curve_kw, Period.of(curve_kw, first_day))

    batches = min(len(size_kw), math.ceil(len(size_kw) * curve_kw.size / BATCH_CELLS))
    released = rng.permutation(len(size_kw)) < homes
    for batch in rng.permutation(batches):
        rows = np.arange(batch, len(size_kw), batches)  # each batch has homes of every size
        if released[rows].any():
            kw = _batch_kw(generators, type_of[rows], size_kw[rows], period, rng)
            factor = _factor(kw, curve_kw * size_kw[rows].mean() / size_kw.mean())
            for block in _in_blocks(rng.permutation(np.flatnonzero(released[rows])), curve_kw.size):
                yield kw[block] * np.where(kw[block] > 0, factor, 1 / factor)
            del kw


def _planned_homes(survey: Survey, count: int) -> tuple[Ints, Floats]:
    """Each home's type and size. They are spread evenly, since drawing them would only add error."""
    ends = np.rint(np.cumsum([each.homes for each in survey.classes]) * count / survey.homes).astype(int)
    type_of, size_kw = [], []
    for size_class, homes in zip(survey.classes, np.diff(ends, prepend=0), strict=True):
        own = np.flatnonzero([each.size_class is size_class for each in survey.types])
        cuts = np.cumsum([survey.types[at].share for at in own])[:-1]
        type_of.append(own[np.searchsorted(cuts, np.arange(homes) * _GOLDEN % 1)])
        shares = np.linspace(size_class.low, size_class.high, 2 * homes + 1)[1::2]
        size_kw.append(size_class.sizes.quantiles_kw(shares))
    return np.concatenate(type_of), np.concatenate(size_kw).astype(np.float32)


def _in_blocks(rows: Ints, cells_per_home: int) -> list[Ints]:
    size = max(1, BLOCK_CELLS // cells_per_home)
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def _batch_kw(
    generators: list[TunedGenerator], type_of: Ints, size_kw: Floats, period: Period, rng: np.random.Generator
) -> Floats:
    kw = np.empty((len(type_of), *period.push.shape), np.float32)
    for at, generator in enumerate(generators):
        for rows in _in_blocks(np.flatnonzero(type_of == at), period.push.size):
            kw[rows] = generator.homes(len(rows), generator.knobs, period, rng) * size_kw[rows, None, None]
    return kw


def _factor(kw: Floats, curve_kw: Floats) -> Floats:
    """For each time, the f that makes the mean home meet the curve: f × drawn − exported / f."""
    drawn = kw.sum(0, np.float64, where=kw > 0) / len(kw)
    net = kw.mean(0, np.float64)
    exported = np.maximum(drawn - net, 0)
    gross = drawn + exported + 1e-9
    curve_kw = curve_kw + SIZES_WEIGHT * (net.mean() - curve_kw.mean()) * gross / gross.mean()
    drawn, exported = drawn + 1e-6 * gross, exported + 1e-6 * gross
    factor = (curve_kw + np.sqrt(curve_kw**2 + 4 * drawn * exported)) / (2 * drawn)
    # Only a period of many years leaves a batch so small that its own roughness would be pressed into its homes.
    return (factor.clip(1 / MAX_FACTOR, MAX_FACTOR) ** min(1, len(kw) / MIN_HOMES)).astype(np.float32)
