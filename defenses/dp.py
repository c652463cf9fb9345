"""Differential privacy for readings and for sums.

Neighbouring data sets differ in one home's readings, gaps included. The homes, their groups, the period and the
interval are public. Everything ahead of the noise is in whole watt-hours, so no rounding can stretch a bound.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from audit.contracts import Defense, NoiseSource, param
from audit.contracts.defense import UNITS
from audit.contracts.privacy import largest_shift, pure_shift, smallest_epsilon
from audit.data.readings import Fleet, Floats, Ints, Readings, numbered
from audit.errors import AuditError
from defenses.aggregate import Aggregate
from defenses.coarsen import Coarsen
from defenses.none import NoDefense
from defenses.private.account import refuse_after_mixing, refuse_after_private

MAX_KW = 300  # a day of this is still exact to the watt-hour in float32
MAX_SCALE_KWH = 1e12  # noise must fit the sampler's 64-bit watt-hours


class Dp(Defense):
    """Clips every reading, fills the gaps, and adds noise that gives differential privacy."""

    name = "dp"
    epsilon: float = param(1.0, "Privacy loss for one unit; less is safer.", above=0, high=1e6)
    delta: float = param(1e-5, "Above 0 the noise is Gaussian; at 0 it is Laplace.", low=0, below=1)
    unit: str = param("household", "What epsilon protects.", choices=UNITS[::-1])
    clip_kw: float = param(4.0, "Highest mean power of one home. Never take it from the data.", above=0, high=MAX_KW)
    export_kw: float = param(0.0, "Highest mean power that one home feeds in.", low=0, high=MAX_KW)

    def apply(self, readings: Readings, noise: NoiseSource, groups: Ints | None = None) -> Readings:
        return readings.with_kwh(self.perturbed_kwh(self.clipped_wh(readings), noise))

    def bounds_wh(self, slots: int) -> tuple[int, int]:
        wh_per_kw = 24_000 / slots
        return -round(self.export_kw * wh_per_kw), max(1, round(self.clip_kw * wh_per_kw))

    def clipped_wh(self, readings: Readings) -> Floats:
        """Whole watt-hours within the bounds. A gap is zero, since the pattern of gaps would single a home out."""
        low, high = self.bounds_wh(readings.slots)
        wh = readings.kwh.clip(low / 1000, high / 1000)
        wh *= 1000
        np.copyto(wh, 0, where=np.isnan(wh))
        return np.rint(wh, out=wh).clip(low, high, out=wh)

    def perturbed_kwh(self, wh: Floats, noise: NoiseSource) -> Floats:
        """Clipped homes, or sums of them, with noise in every cell."""
        return self.noised(wh / 1000, noise, *wh.shape[1:])

    def noised(self, kwh: Floats, noise: NoiseSource, days: int, slots: int) -> Floats:
        noisy = (noise.gaussian if self.delta else noise.laplace)(kwh, self.scale_kwh(days, slots))
        return noisy.round(3, noisy)  # a real release has whole watt-hours

    def day_sensitivity_wh(self, readings: int, slots: int) -> tuple[float, float]:
        """How far, in L1 and in L2, this many of a home's readings in one day can move the values that get noise."""
        low, high = self.bounds_wh(slots)
        return (high - low) * readings, (high - low) * math.sqrt(readings)

    def sensitivity_kwh(self, unit: str, days: int, slots: int) -> float:
        """In L2 for Gaussian noise, and in L1 for Laplace noise."""
        l1, l2 = self.day_sensitivity_wh(1 if unit == "reading" else slots, slots)
        days = days if unit == "household" else 1
        return (l2 * math.sqrt(days) if self.delta else l1 * days) / 1000

    def scale_kwh(self, days: int, slots: int) -> float:
        """Gaussian σ, or Laplace b."""
        shift = largest_shift(epsilon=self.epsilon, delta=self.delta) if self.delta else self.epsilon
        scale = self.sensitivity_kwh(self.unit, days, slots) / shift
        if scale > MAX_SCALE_KWH:
            raise AuditError(f"{self.spec} needs more noise than a number can hold. Raise epsilon.")
        return scale

    def guarantee(self, fleet: Fleet) -> dict[str, Any] | None:
        scale = self.scale_kwh(fleet.days, fleet.slots)
        asked, whole = (self.sensitivity_kwh(unit, fleet.days, fleet.slots) for unit in (self.unit, "household"))
        household_epsilon = self.epsilon * (whole / asked)
        if self.delta and whole > asked:
            household_epsilon = smallest_epsilon(shift=whole / scale, delta=self.delta)
        return {
            "epsilon": self.epsilon,
            "delta": self.delta,
            "unit": self.unit,
            "household_epsilon": household_epsilon,
            "mechanism": "gaussian" if self.delta else "laplace",
            "mu": whole / scale if self.delta else pure_shift(household_epsilon),
            "noise_scale_kwh": scale,
            "sensitivity_kwh": asked,
            "household_sensitivity_kwh": whole,
            "clip_kwh": [bound / 1000 for bound in self.bounds_wh(fleet.slots)],
        }

    def placed_after(self, earlier: Sequence[Defense]) -> list[Defense]:
        """After a sum, the clipping moves ahead of it, since it is one home's share that must be bounded."""
        refuse_after_private(self, earlier)
        at = next((at for at, step in enumerate(earlier) if isinstance(step, Aggregate)), len(earlier))
        for step in earlier[:at]:
            self._check_reach(step)
        for step in earlier[at + 1 :]:
            if not isinstance(step, Coarsen | NoDefense):  # these give the same before a sum as after it
                raise AuditError(
                    f"{step.name} between aggregate and {self.name} would void the guarantee. "
                    f"Put it before aggregate, or after {self.name}."
                )
        sums: list[Defense] = [PrivateSum(self, **step.get_params()) for step in earlier[at : at + 1]]
        return [*earlier[:at], *earlier[at + 1 :], *(sums or [self])]

    def _check_reach(self, step: Defense) -> None:
        refuse_after_mixing(self, step)
        if UNITS.index(str(step.reach)) > UNITS.index(self.unit):
            raise AuditError(
                f"unit={self.unit} after {step.name} would void the guarantee, since {step.name} spreads one "
                f"{self.unit} over many. Use unit={step.reach}, or put {step.name} after {self.name}."
            )


class PrivateSum(Aggregate):
    """`aggregate+dp` as one step, since a large sum in float32 is no longer exact to the watt-hour."""

    name = "aggregate"

    def __init__(self, dp: Dp, **grouping: Any) -> None:
        super().__init__(**grouping)
        self.dp, self.epsilon = dp, dp.epsilon

    def apply_to_group(self, parts: Iterable[Readings], noise: NoiseSource) -> Readings:
        wh: Any = 0
        for part in parts:
            wh += self.dp.clipped_wh(part).sum(0, np.float64, keepdims=True)
        return Readings(self.dp.perturbed_kwh(wh, noise), numbered(1, "sum-"), part.first_day)

    def guarantee(self, fleet: Fleet) -> dict[str, Any] | None:
        return self.dp.guarantee(fleet)
