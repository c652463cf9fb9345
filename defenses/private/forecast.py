"""The error that private load curves will likely have, from public facts alone."""

import math
from datetime import date
from functools import cache

import numpy as np

from audit.contracts import NoNoise
from audit.data.readings import Ints
from audit.simulator.fleets import Simulation
from defenses.private.account import Account
from defenses.private.bands import Bands
from defenses.private.curves import budget_shares
from defenses.private.looks import Look
from defenses.private.survey import Survey, take_survey, usual_sizes

_SIMULATED_HOMES = 24
_MOST_GROUPS = 200
_BOUNDLESS_MU = 1e6
_USUAL_BIAS_PART = 0.4  # of the variance that the error bars allow for clipping, which covers heavy tails too
_MEAN_ERROR_SDS = 0.7  # under the 0.8 of a normal distribution, since the errors of loads have heavy tails


def expected_error(first_day: date, days: int, slots: int, homes: Ints, mu: float, *, unlikeness: float = 0) -> float:
    """Σ|released − true| / Σ|true| for groups of these many homes, if homes vary as simulated ones do."""
    bands, survey = _usual_fleet(first_day, days, slots)
    _, for_fleet, for_groups = budget_shares(homes, mu, unlikeness)
    look = Look(bands, survey, homes.sum(keepdims=True), mu * math.sqrt(for_fleet), unlikeness=1)
    of_size, of_bands = look.expected_variances()
    common = of_size[0] + sum(look.bias_variances(look.left_by(look.bound_kw))) * _USUAL_BIAS_PART
    of_size = np.zeros(1)
    if for_groups:
        homes = np.sort(homes)[:: math.ceil(len(homes) / _MOST_GROUPS)]  # a sample forecasts as well as all
        look = Look(bands, survey, homes, mu * math.sqrt(for_groups), unlikeness, of_bands[0])
        of_size, of_bands = look.expected_variances()
    sds = np.sqrt(common + of_size + of_bands @ bands.lengths)
    return _MEAN_ERROR_SDS * float(np.average(sds, weights=homes))


@cache
def _usual_fleet(first_day: date, days: int, slots: int) -> tuple[Bands, Survey]:
    bands = Bands(first_day, days, slots)
    simulated = Simulation(_SIMULATED_HOMES, days=days, slots=slots, secrets=(), first_day=first_day)
    return bands, Survey(usual_sizes(), take_survey(simulated, bands, Account(_BOUNDLESS_MU, NoNoise())).spreads)
