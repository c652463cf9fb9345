"""Dividing what the limits allow among releases."""

import math
from decimal import ROUND_DOWN, Context

from audit.contracts.privacy import largest_shift, smallest_epsilon
from audit.errors import AuditError
from audit.scoring.proof import largest_mu
from audit.scoring.verdicts import Limits

DELTA = 1e-5  # the private defenses' default
_INSIDE = 1 - 1e-9  # keeps the total off the very limit, where a rounding error would decide


def epsilon_of_each(limits: Limits, releases: int) -> float:
    """An ε, short enough to type, at which this many releases hold together and one more does not."""
    total_mu = largest_mu(limits)
    exact = smallest_epsilon(shift=_INSIDE * total_mu / math.sqrt(releases), delta=DELTA)
    if not exact:
        raise AuditError("These limits leave no budget for a release. Raise them, or plan fewer releases.")
    for digits in range(3, 12):
        epsilon = float(Context(digits, ROUND_DOWN).create_decimal(exact))
        if largest_shift(epsilon=epsilon, delta=DELTA) * math.sqrt(releases + 1) > total_mu:
            break
    return epsilon
