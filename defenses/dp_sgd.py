import warnings
from functools import cache
from typing import Any, Self

from audit.contracts import REQUIRED, Defense, NoiseSource, param
from audit.data.readings import Fleet, Ints, Readings
from audit.errors import AuditError


class DpSgd(Defense):
    """Releases a model trained with DP-SGD, which protects its training homes and no readings."""

    name = "dp-sgd"
    epsilon: float = param(REQUIRED, "Privacy budget of the whole training, for one household.", low=0.05, high=100)
    delta: float = param(1e-5, "Chance that the budget is exceeded.", low=1e-10, below=1)
    clip_norm: float = param(1.0, "Longest gradient that one home can contribute to a step.", above=0, key="clip")

    def apply(self, readings: Readings, noise: NoiseSource, groups: Ints | None = None) -> Readings:
        """The model's maker sees the readings as they are."""
        return readings

    @property
    def training_rule(self) -> Self:
        return self

    def noise_multiplier(self, sample_rate: float, steps: int) -> float:
        return _noise_multiplier(self.epsilon, self.delta, sample_rate, steps)

    def guarantee(self, fleet: Fleet) -> dict[str, Any]:
        if self.delta >= 1 / len(fleet.ids):
            raise AuditError(f"{self.spec}: delta must be below 1 in {len(fleet.ids)} homes, or it protects nobody.")
        return {"epsilon": self.epsilon, "delta": self.delta, "unit": "household", "household_epsilon": self.epsilon}


@cache
def _noise_multiplier(epsilon: float, delta: float, sample_rate: float, steps: int) -> float:
    from opacus.accountants.utils import get_noise_multiplier

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the RDP orders, which only size the PRV accountant's grid
        return get_noise_multiplier(
            target_epsilon=epsilon,
            target_delta=delta,
            sample_rate=sample_rate,
            steps=steps,
            accountant="prv",
            epsilon_tolerance=epsilon / 50,
            eps_error=epsilon / 100,
        )
