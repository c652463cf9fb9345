"""Noise that comes in whole steps leaves each reading's low-order digits as they were."""

import math

import numpy as np
from scipy.fft import rfft

from attacks.arrays.trials import steady_homes, tried
from audit.contracts import Defense, NoiseSource
from audit.data.readings import Fleet, Floats, Readings

MAX_VALUES = 200_000
PROBE_READINGS = 20_000
BINS = 2**18
BIN_KWH = 0.001  # bins are whole multiples of this, so that a meter's own resolution shows as no step
MAX_PEAKS = 8


def noise_step(defense: Defense | None, homes: Fleet, release: Readings, rng: np.random.Generator) -> float | None:
    """The step of the noise in kWh, if it has one. A release of homes that use nothing shows the noise by itself."""
    if defense is not None:
        idle = steady_homes(homes, 0, PROBE_READINGS)
        if (noise := tried(defense, idle, NoiseSource(rng))) is not None and (step := find_step(noise.kwh)):
            return step
    return find_step(release.kwh)


def find_step(kwh: Floats) -> float | None:
    """The longest period in how often each value occurs, or None."""
    values = kwh.flat[:: kwh.size // MAX_VALUES | 1].astype(np.float64)
    values = values[np.isfinite(values)]
    if not values.size:
        return None
    middle = np.quantile(values, [0.25, 0.75]).mean()
    reach = np.quantile(np.abs(values - middle), 0.99)
    # Under very wide noise, the bins are fine enough for a small step only over the middle of the range.
    for radius in sorted({1.5 * reach, min(1.5 * reach, BINS * BIN_KWH)} - {0}, reverse=True):
        if frequency := _lowest_frequency(values[np.abs(values - middle) < radius] - middle, radius):
            # Noise of plus or minus one has the period two, but only one divides it.
            return (1 if np.cos(2 * np.pi * frequency * values).mean() > 0 else 0.5) / frequency
    return None


def _lowest_frequency(values: Floats, radius: float) -> float | None:
    """In cycles a kWh: the first peak of the histogram's spectrum that stands clear of all before it."""
    if not values.size:
        return None
    width = BIN_KWH * math.ceil(2 * radius / BINS / BIN_KWH)
    taper = np.cos(np.pi / 2 * values / radius) ** 4
    counts = np.bincount(np.rint((values - values.min()) / width + 0.01).astype(int), taper)
    length = 4 * 2 ** len(counts).bit_length()
    spectrum = np.abs(rfft(counts, length)) / taper.sum()
    floor = np.minimum.accumulate(spectrum)
    rise = spectrum - 4 * floor
    least = max(5 * np.linalg.norm(taper) / taper.sum(), 0.1 * rise.max())
    inner = spectrum[1:-1]
    peaks = 1 + np.flatnonzero((rise[1:-1] > least) & (inner > spectrum[:-2]) & (inner >= spectrum[2:]))
    for peak in peaks[:MAX_PEAKS]:
        frequency = peak / (length * width)
        if abs(np.average(np.exp(2j * np.pi * frequency * values), weights=taper)) > least:  # not made by the bins
            return _refined(frequency, values)
    return None


def _refined(frequency: float, values: Floats) -> float:
    """Newton's method on the peak, since an error in the step grows with every step that the noise takes."""
    centred = values - values.mean()
    for _ in range(4):
        turns = np.exp(2j * np.pi * frequency * centred)
        turns *= turns.mean().conjugate()
        if (curvature := np.square(centred) @ turns.real) <= 0:
            break
        frequency -= centred @ turns.imag / curvature / (2 * np.pi)
    return float(frequency)


def angles(kwh: Floats, step: float) -> Floats:
    """Where each value lies within a step, in radians. Whole steps of noise do not change it."""
    with np.errstate(invalid="ignore"):  # an infinite value has no digits
        turns = kwh / np.float64(step)
        turns -= np.rint(turns)
    return turns.astype(np.float32) * np.float32(2 * np.pi)
