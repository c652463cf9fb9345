"""Noise with a pattern, such as smooth noise or pairs that cancel, leaves some directions nearly free of it."""

from typing import NamedTuple, Self

import numpy as np

from audit.data.readings import Floats

MAX_READINGS = 1_000_000  # that a covariance is taken from
MAX_AXIS = 400
SAMPLES_PER_AXIS = 3
FLOOR = 1e-13  # of the largest variance: what float32 readings can resolve


class Whitening(NamedTuple):
    """Linear maps over slots and over days that shrink each direction by how much the rows vary in it."""

    slots: Floats
    days: Floats

    @classmethod
    def of(cls, released: Floats, true: Floats) -> Self:
        """From row × day × slot. The true rows keep a direction that the release lacks from being blown up."""
        samples = [_sample(each) for each in (released, true)]
        sides: list[Floats] = [each - samples[1].mean(0) for each in samples]
        slots = _inverse_root(sides)
        return cls(slots, _inverse_root([(each @ slots).swapaxes(1, 2) for each in sides]))

    def within_days(self, values: Floats) -> Floats:
        return (np.nan_to_num(values) @ self.slots).astype(np.float32)

    def __call__(self, values: Floats) -> Floats:
        return (self.days @ (np.nan_to_num(values) @ self.slots)).astype(np.float32)


def _sample(rows: Floats) -> Floats:
    return np.nan_to_num(rows[: max(2, MAX_READINGS // rows[0].size)]).astype(np.float64)


def _inverse_root(sides: list[Floats]) -> Floats:
    """Of the summed covariances along the last axis; the identity if there is too little to take them from."""
    size = sides[0].shape[2]
    flat = [each.reshape(-1, size) for each in sides]
    if size > MAX_AXIS or len(flat[0]) < SAMPLES_PER_AXIS * size:
        return np.eye(size)
    variances, axes = np.linalg.eigh(sum(each.T @ each / len(each) for each in flat))
    return axes / np.sqrt(variances.clip(FLOOR * variances.max() + 1e-30)) @ axes.T
