import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.fft import irfft, rfft

from audit.contracts import Defense, NoiseSource, param
from audit.data.readings import Fleet, Floats, Ints, Readings
from audit.errors import AuditError
from defenses.dp import Dp


class Fourier(Dp):
    """Keeps only each day's slowest waves. Given an epsilon, it is dp with the noise on those waves."""

    name = "fourier"
    reach = "day"
    k: int = param(5, "Fourier coefficients kept of each day, its mean included.", low=1)
    epsilon: float = param(None, "As for dp. Without it there is no clipping, noise or guarantee.", above=0, high=1e6)
    delta: float = param(0.0, Dp.params["delta"].help, low=0, below=1)

    def get_params(self, deep: bool = False) -> dict[str, Any]:
        return {"k": self.k} | super().get_params()  # k leads the spec

    def apply(self, readings: Readings, noise: NoiseSource, groups: Ints | None = None) -> Readings:
        if self.epsilon:
            return super().apply(readings, noise)
        gaps = np.isnan(readings.kwh)
        kwh = np.where(gaps, 0, readings.kwh)
        day_means = kwh.sum(2, keepdims=True) / np.maximum(readings.slots - gaps.sum(2, keepdims=True), 1)
        np.copyto(kwh, day_means, where=gaps)
        smooth = irfft(self._coefficients(kwh), readings.slots, norm="ortho")
        smooth[gaps] = np.nan
        return readings.with_kwh(smooth)

    def _coefficients(self, values: Floats) -> np.ndarray:
        slots = values.shape[2]
        if self.k > slots // 2 + 1:
            raise AuditError(f"{self.spec} does not fit {slots} readings a day: k can be at most {slots // 2 + 1}.")
        # The sensitivity below holds only for the orthonormal transform.
        return np.ascontiguousarray(rfft(values, norm="ortho")[..., : self.k])

    def perturbed_kwh(self, wh: Floats, noise: NoiseSource) -> Floats:
        parts_wh = np.rint(self._coefficients(wh.astype(np.float64)).view(np.float64))  # real and imaginary
        noisy = self.noised(parts_wh / 1000, noise, *wh.shape[1:])
        return irfft(noisy[..., 0::2] + 1j * noisy[..., 1::2], wh.shape[2], norm="ortho")

    def day_sensitivity_wh(self, readings: int, slots: int) -> tuple[float, float]:
        """Rounding can move each of the 2k parts by a further watt-hour."""
        _, l2 = super().day_sensitivity_wh(readings, slots)
        return math.sqrt(self.k) * l2 + 2 * self.k, l2 + math.sqrt(2 * self.k)

    def guarantee(self, fleet: Fleet) -> dict[str, Any] | None:
        return super().guarantee(fleet) if self.epsilon else None

    def placed_after(self, earlier: Sequence[Defense]) -> list[Defense]:
        return super().placed_after(earlier) if self.epsilon else [*earlier, self]
