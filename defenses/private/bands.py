"""A home as its size, and as cosine waves over days and over the hours of a day.

    day octave 0    its export, then its daily profile
    day octave 1    how its weekends differ
    the others      day-to-day change, slow to fast: of the whole day, then of the profile

Waves of the same octave in both directions form a band. The squares of a home's coefficients add up to the mean
square of its kW less its size, so an error in them is the same error in the curve.
"""

import math
from datetime import date

import numpy as np
from scipy.fft import dct, idct

from audit.data.readings import Floats, Readings

MAX_KWH = 1e9  # more is no reading, and its square could overflow
_SATURDAY = 5


class Bands:
    """The waves of one period and interval. It follows from public facts alone."""

    def __init__(self, first_day: date, days: int, slots: int) -> None:
        self.first_day, self.days, self.slots = first_day, days, slots
        self._weekend = _weekend_wave(first_day, days)
        day_octaves = np.concatenate([[0, 1], 1 + _octaves(days)[1:]])
        slot_octaves = _octaves(slots)
        self._rows, self._columns = (
            np.eye(each[-1] + 1, dtype=np.float32)[each] for each in (day_octaves, slot_octaves)
        )
        self.band_of = (day_octaves[:, None] * (slot_octaves[-1] + 1) + slot_octaves).ravel()  # for each coefficient
        self.lengths = np.bincount(self.band_of)  # for each band, as the next two
        self.day_octave, self.slot_octave = np.divmod(np.arange(len(self.lengths)), slot_octaves[-1] + 1)

    def split(self, homes: Readings) -> tuple[Floats, Floats]:
        """Each home's size, which is its mean kW drawn or fed in, and its coefficients. A gap counts as zero."""
        kw = homes.kwh.clip(-MAX_KWH, MAX_KWH)
        np.copyto(kw, 0, where=np.isnan(kw))
        kw /= np.float32(homes.interval_hours)
        size_kw = np.abs(kw).mean((1, 2))
        kw -= size_kw[:, None, None]
        kw /= np.float32(math.sqrt(self.days * self.slots))
        by_day = dct(kw, axis=2, norm="ortho", overwrite_x=True)
        weekend = (self._weekend @ by_day)[:, None]
        by_day -= self._weekend[:, None] * weekend
        waves = dct(by_day, axis=1, norm="ortho", overwrite_x=True)
        return size_kw, np.concatenate([waves[:, :1], weekend, waves[:, 1:]], axis=1).reshape(len(homes), -1)

    def joined(self, size_kw: Floats, coefficients: Floats) -> Floats:
        """The kW, as row × day × slot, that `split` would take apart into these."""
        waves = coefficients.reshape(-1, self.days + 1, self.slots)
        by_day = idct(np.delete(waves, 1, axis=1), axis=1, norm="ortho") + self._weekend[:, None] * waves[:, 1:2]
        return size_kw[:, None, None] + idct(by_day, axis=2, norm="ortho") * math.sqrt(self.days * self.slots)

    def energies(self, coefficients: Floats) -> Floats:
        """Each row's sum of squares in each band."""
        squares = np.square(coefficients).reshape(-1, self.days + 1, self.slots)
        return (self._rows.T @ squares @ self._columns).reshape(len(coefficients), -1)


def _octaves(count: int) -> np.ndarray:
    """0, 1, 1, 2, 2, 2, 2, 3, …"""
    return np.log2(np.arange(count) + 1).astype(int)


def _weekend_wave(first_day: date, days: int) -> Floats:
    """Weekends against weekdays, with a mean of zero and a norm of one. It is zero if all days are alike."""
    weekend = (first_day.weekday() + np.arange(days)) % 7 >= _SATURDAY
    contrast = weekend - weekend.mean()
    return (contrast / (np.linalg.norm(contrast) or 1)).astype(np.float32)
