"""Matching each home's first half of the period to its second half, with a distance learnt without labels."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy.linalg import eigh

from attacks.arrays.points import unit
from attacks.identify.habits import Habits
from audit.contracts import NoiseSource, param
from audit.contracts.identify import Identifier, Search, SearchKnowledge, View
from audit.data.readings import Altered, Fleet, Floats, Readings, Subset, blocks
from audit.errors import NotApplicable

WINDOWS = 8  # in each half
MAX_SLOTS = 96
MAX_FIT_HOMES = 2000  # from each half
DIRECTIONS = 256
SHRINKAGE = 0.3


class Linkage(Identifier):
    """Matches each home's first half of the period to its second half, by its habits."""

    name = "linkage"
    runs_in_worker = True
    first_half: str = param("released", "How the attacker holds the first halves.", choices=("released", "raw"))

    @property
    def assumes(self) -> str:
        form = "as released" if self.first_half == "released" else "undefended"
        return f"the defense, and each home's first half of the period, {form}"

    def searches(self, days: int, slots: int, rng: np.random.Generator) -> list[Search]:
        if days < 2:
            raise NotApplicable("a single day has no two halves")
        return [Search(range(days // 2), range(days // 2, days), from_release=self.first_half == "released")]

    def views(self, knowledge: SearchKnowledge) -> Iterator[View]:
        known, noise = knowledge.homes, NoiseSource(knowledge.rng)
        if not knowledge.search.from_release:  # each home is taken once, so it has one draw of noise
            known = Altered(known, known.ids, lambda homes: knowledge.defense.apply(homes, noise))
        # Both halves come in random order, so their first rows are a sample.
        halves = known, knowledge.release
        samples = [Subset(half, np.arange(min(len(half.ids), MAX_FIT_HOMES))) for half in halves]
        habits = Habits(_kw(next(blocks(samples[1]))))
        fitted = [_Half(sample, habits) for sample in samples]
        directions = _discriminant(fitted)
        # The windows on either side of the cut are the most alike, so they count beside the mean of all.
        yield View("habits", fitted[0].embed(known, directions, -1), fitted[1].embed(knowledge.release, directions, 0))


def _kw(readings: Readings) -> Floats:
    return readings.resampled(min(readings.slots, MAX_SLOTS)).filled_kw()


class _Half:
    """One half's windows, each less its mean over homes, which takes out the weather."""

    def __init__(self, sample: Subset, habits: Habits) -> None:
        self.habits = habits
        self.features, self.weights = map(np.concatenate, zip(*map(self._windows, blocks(sample)), strict=True))
        self.usual = _weighted_mean(self.features, self.weights, axis=0)
        self.features -= self.usual

    def _windows(self, block: Readings) -> tuple[Floats, Floats]:
        """Home × window × feature, and the weight of each window, which falls quickly with its gaps."""
        count = min(WINDOWS, block.days)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            features = list(pool.map(self.habits, np.array_split(_kw(block), count, 1)))
        present = [window.mean((1, 2), np.float32) for window in np.array_split(~np.isnan(block.kwh), count, 1)]
        return np.stack(features, 1), np.stack(present, 1)[..., None] ** 2

    def embed(self, half: Fleet, directions: Floats, window_at_cut: int) -> Floats:
        def points(features: Floats, weights: Floats) -> Floats:
            windows = unit(features @ directions) * weights
            return unit(np.concatenate([unit(windows.sum(1)), 0.8 * windows[:, window_at_cut]], 1))

        rest = map(self._windows, blocks(Subset(half, np.arange(len(self.features), len(half.ids)))))
        others = [points(features - self.usual, weights) for features, weights in rest]
        return np.concatenate([points(self.features, self.weights), *others])


def _weighted_mean(features: Floats, weights: Floats, axis: int) -> Floats:
    return (features * weights).sum(axis, keepdims=True) / np.maximum(weights.sum(axis, keepdims=True), 1e-9)


def _discriminant(halves: list[_Half]) -> Floats:
    """Feature × direction: where series differ from each other, but not from one of their windows to the next."""

    def scatter(deviations: Floats, weights: Floats) -> Floats:
        rows = (deviations * np.sqrt(weights)).reshape(-1, deviations.shape[-1])
        return (rows.T @ rows).astype(np.float64) / max(float(weights.sum()), 1)

    within: Floats = np.zeros(())
    between: Floats = np.zeros(())
    for half in halves:
        means = _weighted_mean(half.features, half.weights, axis=1)
        within = within + scatter(half.features - means, half.weights)
        between = between + scatter(means, half.weights.sum(1, keepdims=True))
    scale = 1 / np.sqrt(np.diag(within + between) + 1e-6)
    within, between = (each * np.outer(scale, scale) for each in (within, between))
    prior = (np.diag(within) + np.diag(within).mean()) / 2 + 1e-3
    ratios, directions = eigh(between, (1 - SHRINKAGE) * within + SHRINKAGE * np.diag(prior))
    ratios = ratios[-DIRECTIONS:].clip(0)
    # Weak directions are mostly noise, and the strongest few would drown out the rest.
    weights = np.sqrt(ratios) / (1 + ratios) ** 0.8
    return (scale[:, None] * directions[:, -DIRECTIONS:] * weights).astype(np.float32)
