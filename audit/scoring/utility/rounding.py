"""Figures too coarse to solve for one home, even for someone who knows all the other homes and the noise.

An error f is a ratio of sums over homes, so a home with a share s of the energy moves it by at most about
s (1 + |f|). A figure's step is wider than that for an average home, and spans much of the largest home too.
"""

import math
from dataclasses import dataclass

import numpy as np

from audit.data.readings import Fleet, Floats, blocks
from audit.scoring.utility.measures import gaps_as_zero

FINEST_STEP = 0.001
AVERAGE_HOMES_PER_STEP = 2
LARGEST_HOMES_PER_STEP = 0.25
MIN_HOMES = 10  # with fewer, a step is so wide that the figure says nothing
TOO_FEW = f"a figure of under {MIN_HOMES} homes could give one of them away"


def energies_kwh(fleet: Fleet) -> Floats:
    """Each home's energy, in and out alike."""
    return np.concatenate([np.abs(gaps_as_zero(block.kwh)).sum((1, 2), np.float64) for block in blocks(fleet)])


def _round_up(value: float) -> float:
    """To the next of 1, 2, 5, 10, 20 and so on."""
    decade = 10.0 ** math.floor(math.log10(value))
    return next(each * decade for each in (1, 2, 5, 10) if each * decade >= value * (1 - 1e-9))


@dataclass(frozen=True)
class Rounding:
    """Rounds the figures of one set of homes. Every figure in a measure or its note goes through this."""

    step: float

    @classmethod
    def of(cls, energies_kwh: Floats) -> "Rounding":
        """For figures that are summed over homes with these energies."""
        homes = max(1, int(np.count_nonzero(energies_kwh)))
        largest_share = float(energies_kwh.max(initial=0) / (energies_kwh.sum() or 1))
        return cls(_round_up(max(FINEST_STEP, AVERAGE_HOMES_PER_STEP / homes, LARGEST_HOMES_PER_STEP * largest_share)))

    def __call__(self, figure: float) -> float:
        step = self.step * _round_up(max(1, abs(figure)))
        return round(round(figure / step) * step, 6)

    def quantile(self, figure: float) -> float:
        """A quantile is one home's own figure, so it keeps a single digit."""
        return float(f"{self(figure):.0e}")

    @property
    def words(self) -> str:
        return f"to the nearest {percent(self.step)}"


def percent(share: float, sign: str = "") -> str:
    """A rounded share, without digits that it does not have. `sign` is "+" to show one."""
    return f"{100 * share:{sign},.1f}".removesuffix(".0") + "%"
