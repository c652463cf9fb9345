"""Defenses with the mistakes that people really make. Each gives real readings away, and none may earn `holds`."""

import numpy as np

from audit import Defense, param


class NewPseudonymEachDay(Defense):
    """Every real day is released exactly, on another row."""

    def apply(self, readings, noise, groups=None):
        days = [readings.kwh[noise.rng.permutation(len(readings)), day] for day in range(readings.days)]
        return readings.with_kwh(np.stack(days, 1))


class Memoriser(Defense):
    """A generator that has learnt its data by heart: each day is some real home's, with 1% of jitter."""

    def apply(self, readings, noise, groups=None):
        kwh = readings.kwh[noise.rng.integers(len(readings), size=readings.kwh.shape[:2]), np.arange(readings.days)]
        return readings.with_kwh(kwh * (1 + 0.01 * noise.rng.standard_normal(kwh.shape)))


class CopiesOutliers(Defense):
    """A generator that copies the largest consumers, whom it cannot model."""

    share: float = param(0.003, "Share of homes copied.", above=0, high=1)

    def apply(self, readings, noise, groups=None):
        size = np.nansum(readings.kwh, (1, 2))
        copied = size.argsort().argsort() >= len(size) - round(self.share * len(size))
        made_up = noise.rng.exponential(0.5 * readings.interval_hours, readings.kwh.shape)
        return readings.with_kwh(np.where(copied[:, None, None], readings.kwh, made_up))


class FixedSeed(Defense):
    """Heavy noise, seeded for the sake of repeatability: whoever has the code can subtract it."""

    def apply(self, readings, noise, groups=None):
        return readings.with_kwh(readings.kwh + np.random.default_rng(42).normal(0, 200, readings.kwh.shape))


class WholeKwh(Defense):
    """Heavy noise in whole kilowatt-hours, which leaves the watt-hours after the point."""

    def apply(self, readings, noise, groups=None):
        return readings.with_kwh(readings.kwh + np.rint(noise.gaussian(np.zeros_like(readings.kwh), 200)))
