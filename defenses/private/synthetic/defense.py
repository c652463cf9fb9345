"""`dp-synthetic`.

The readings reach the release by two roads only: `load_curves` and `take_survey`, which share one account. Both see
each home after steps that use that home's readings alone. The homes are then made from those answers and from fresh
random numbers, which cannot weaken the guarantee.
"""

from collections.abc import Iterator

import numpy as np

from audit.contracts import NoiseSource, param
from audit.data.readings import Fleet, Floats, Ints, Readings, numbered
from defenses.private.account import Account, PrivateDefense
from defenses.private.curves import load_curves
from defenses.private.forecast import expected_error
from defenses.private.synthetic.fleet import synthetic_kw
from defenses.private.synthetic.survey import Survey, take_survey
from defenses.private.synthetic.traits import Filled, Homes

CURVE_SHARE = 0.55  # of μ². The mean synthetic home follows the curve, so it has the error of `dp-sums` at this share


class DpSynthetic(PrivateDefense):
    """Releases synthetic homes for the same period, made from a few noisy sums over the real ones."""

    name = "dp-synthetic"
    kind = "detached"
    homes: int | None = param(None, "How many homes to make (as many as there are).", low=1, high=10_000_000)

    def apply_to_fleet(self, fleet: Fleet, noise: NoiseSource, groups: Ints | None = None) -> Iterator[Readings]:
        survey, curve_kw = measure(fleet, self.account(noise))
        names, done = numbered(self.homes or len(fleet.ids), "synthetic-"), 0
        # Only the noise has to be secret, and a secure generator is slow.
        rng = np.random.default_rng(noise.rng.integers(2**62, size=4))
        for kw in synthetic_kw(survey, curve_kw, fleet.first_day, len(names), rng):
            kw *= 24 / fleet.slots
            yield Readings(kw.round(3), names[done : done + len(kw)], fleet.first_day)
            done += len(kw)

    def expected_error(self, fleet: Fleet, homes: Ints) -> float:
        """The likely error of the mean home's load curve. Only the fleet's period and interval are used."""
        return expected_error(fleet.first_day, fleet.days, fleet.slots, homes, self.mu * CURVE_SHARE**0.5)


def measure(fleet: Fleet, account: Account) -> tuple[Survey, Floats]:
    """Every look at the readings: the survey, and the mean home's curve in kW, as day × slot."""
    total_kwh = load_curves(Filled(fleet), account.part(CURVE_SHARE)).kwh[0]
    survey = take_survey(Homes.of(fleet), account.part(1 - CURVE_SHARE))
    return survey, total_kwh.astype(np.float64) * fleet.slots / 24 / survey.homes
