"""The contract between a defense that protects a model and the engine that trains it."""

from typing import Protocol


class TrainingRule(Protocol):
    """Clip each home's gradient, add noise to the sum, and draw batches by Poisson sampling."""

    @property
    def clip_norm(self) -> float: ...

    def noise_multiplier(self, sample_rate: float, steps: int) -> float:
        """The noise's standard deviation over `clip_norm`, for this much training."""
