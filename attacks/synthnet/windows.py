"""What the network sees: a month of a released row, beside daily profiles that reach over the whole period."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from attacks.arrays.points import sorted_quantiles
from audit.data.readings import Floats, Ints, Readings, numbered

DAYS = 32
SLOTS = 96
PROFILES = 10
USUAL_KW = 16  # a row whose upper quartile is larger, as under heavy noise, is scaled down to this
LIMIT_KW = 100

# Arrays with a row for each window: the network's inputs and, for training, its targets.
Windows = dict[str, NDArray[Any]]


def regridded(values: NDArray[Any], slots: int) -> Floats:
    """Row × day × slot values as means over other slots."""
    summed = Readings(values, numbered(len(values)), date.min).resampled(slots)
    return summed.kwh * np.float32(slots / values.shape[2])


def padded(values: NDArray[Any], fill: float) -> NDArray[Any]:
    """At least one window long."""
    short = DAYS - values.shape[1]
    return np.pad(values, ((0, 0), (0, short), (0, 0)), constant_values=fill) if short > 0 else values


def days_of(starts: Ints) -> tuple[Ints, Ints]:
    """The index that takes row × window × day from row × day, given each row's first days."""
    return np.arange(len(starts))[:, None, None], starts[..., None] + np.arange(DAYS)


def joined(parts: Sequence[Windows]) -> Windows:
    """The windows of all the parts, in order."""
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


@dataclass(frozen=True, eq=False)
class Grid:
    """Released rows as kW in quarter hours, whatever their own interval and scale."""

    kw: Floats
    first_day: date

    @classmethod
    def of(cls, release: Readings, gain: Floats | float = 1) -> "Grid":
        factor = np.reshape(gain, (-1, 1, 1)).astype(np.float32) * np.float32(SLOTS / 24)
        kw = release.with_kwh(release.kwh.clip(-1e30, 1e30)).resampled(SLOTS).kwh * factor
        sample = np.abs(kw.reshape(len(kw), -1)[:, :: 7 if release.days > DAYS else 1, None])
        kw /= np.fmax(_quantiles(sample, [0.75]) / USUAL_KW, 1)
        return cls(padded(kw.clip(-LIMIT_KW, LIMIT_KW, out=kw), np.nan), release.first_day)

    def covering_starts(self) -> Ints:
        """First days of the fewest windows that cover the period, as row × window."""
        rows, days, _ = self.kw.shape
        return np.tile(np.linspace(0, days - DAYS, -(-days // DAYS)).round().astype(int), (rows, 1))

    def random_starts(self, rng: np.random.Generator, count: int) -> Ints:
        """First days of windows that have readings, as row × window."""
        seen = ~np.isnan(self.kw[:, :, :: SLOTS // 4]).all(2)
        pick = (rng.random((len(self.kw), count)) * seen.sum(1)[:, None]).astype(int)
        day = np.take_along_axis(np.argsort(~seen, axis=1, kind="stable"), pick, 1)
        return np.clip(day - rng.integers(DAYS, size=day.shape), 0, self.kw.shape[1] - DAYS)

    def windows(self, starts: Ints) -> Windows:
        """The windows from these first days, row after row."""
        (rows, count), present = starts.shape, ~np.isnan(self.kw)
        kw = self.kw[days_of(starts)].reshape(-1, DAYS, SLOTS)
        distance = np.abs(np.arange(self.kw.shape[1]) - starts[..., None] - (DAYS - 1) / 2)
        spans = np.stack([distance < reach for reach in (DAYS / 2, 2 * DAYS, np.inf)], 2).astype(np.float32)
        spans = spans.reshape(rows, 3 * count, -1)
        counts = (spans @ present.astype(np.float32)).reshape(-1, 3, SLOTS)
        means = (spans @ np.where(present, self.kw, 0)).reshape(-1, 3, SLOTS) / counts.clip(1)
        # A timer's edge is in the median step, however much else goes on.
        edges = [_quantiles(kw - np.roll(kw, lag, 2), [0.5]) for lag in (1, 2)]
        whole = _quantiles(self.kw, [0.15, 0.5]).repeat(count, 0)
        profiles = np.concatenate([means, _quantiles(kw, [0.1, 0.3, 0.5]), whole, *edges], 1)
        season = 2 * np.pi * (self.first_day.timetuple().tm_yday + starts.ravel() + DAYS / 2) / 365.25
        facts = np.stack([np.sin(season), np.cos(season), *np.log1p(counts.mean(2).T) / 3 - 1], 1)
        return {"kw": kw, "profiles": np.nan_to_num(profiles), "facts": facts.astype(np.float32)}


def _quantiles(values: Floats, shares: Sequence[float]) -> Floats:
    """Along the middle axis, leaving out NaN."""
    return sorted_quantiles(np.sort(np.ascontiguousarray(values.swapaxes(1, 2))), shares).swapaxes(1, 2)
