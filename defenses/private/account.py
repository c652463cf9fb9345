"""One privacy budget, from which every look at the readings is paid.

A look is a tally with Gaussian noise. Its shift μ is the tally's sensitivity over the noise's σ, and the shifts of
several looks add in squares (Dong, Roth and Su, 2022), also where earlier answers decide the later looks and their
shares (Smith and Thakurta, 2022). So the looks together are as private as one Gaussian release with the account's μ.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from audit.contracts import Defense, FleetDefense, NoiseSource, param
from audit.contracts.privacy import largest_shift
from audit.data.readings import Fleet, Floats
from audit.errors import AuditError
from defenses.private.tallies import GRID_STEPS, Tally

_SLACK = 1e-9  # shares that add up to 1 may pass it by a rounding error, so each buys this much less
_MAX_SD_STEPS = 2**56  # noise must fit the sampler's 64 bits


@dataclass(frozen=True, eq=False)
class Noisy:
    """A tally's values with noise, which are safe to use in any way, and that noise's standard deviation."""

    values: Floats
    sd: float


class Account:
    """A budget of μ², spent in shares that add up to 1 at most."""

    def __init__(self, mu: float, noise: NoiseSource) -> None:
        self.mu, self.noise = mu, noise
        self.left = 1.0

    def part(self, share: float) -> "Account":
        """Move a share into an account of its own."""
        if not 0 < share <= self.left + _SLACK / 2:
            raise ValueError(f"A share of {share} cannot be spent: {self.left} of the budget is left.")
        self.left -= share
        return Account(self.mu * math.sqrt(share * (1 - _SLACK)), self.noise)

    def release(self, tally: Tally, share: float) -> Noisy:
        """Spend a share on one look at a tally to which every home has been added."""
        sd_steps = tally.sensitivity / self.part(share).mu
        if sd_steps > _MAX_SD_STEPS:
            raise AuditError("This release needs more noise than a number can hold. Raise epsilon.")
        return Noisy(self.noise.whole_gaussian(tally.totals, sd_steps) * tally.step, sd_steps * tally.step)


class PrivateDefense(FleetDefense):
    """Protects all of a household's readings. Its `apply_to_fleet` may see them only through one `account`."""

    epsilon: float = param(0.6, "Privacy loss for a whole household; less is safer.", above=0, high=1e6)
    delta: float = param(1e-5, "The δ of (ε, δ)-privacy.", above=0, below=1)

    @property
    def mu(self) -> float:
        return largest_shift(epsilon=self.epsilon, delta=self.delta)

    def account(self, noise: NoiseSource) -> Account:
        """The budget of one release."""
        return Account(self.mu, noise)

    def guarantee(self, fleet: Fleet) -> dict[str, Any]:
        return {
            "epsilon": self.epsilon,
            "delta": self.delta,
            "unit": "household",
            "household_epsilon": self.epsilon,
            "mechanism": "gaussian",
            "mu": self.mu,
            "grid_steps": GRID_STEPS,
        }

    def placed_after(self, earlier: Sequence[Defense]) -> list[Defense]:
        refuse_after_private(self, earlier)
        for step in earlier:
            refuse_after_mixing(self, step)
        return [*earlier, self]


def refuse_after_private(defense: Defense, earlier: Sequence[Defense]) -> None:
    """A chain states one guarantee, so it has one private step."""
    if any(getattr(step, "epsilon", None) for step in earlier):
        raise AuditError(f"{defense.name} follows a step that is already private. Keep one of the two.")


def refuse_after_mixing(defense: Defense, step: Defense) -> None:
    """A private step bounds one row, so each row that reaches it must come from one home."""
    if step.reach is None:
        raise AuditError(
            f"{step.name} before {defense.name} could void the guarantee: it declares no reach, so it may mix homes."
        )
