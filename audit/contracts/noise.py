"""The randomness that a defense is given."""

import numpy as np

from audit.data.readings import Floats, Ints


class NoiseSource:
    """Where a defense gets its randomness: seeded in an audit, from the system in a real release.

    For a defense with a guarantee, a real release first rounds the values to whole watt-hours.
    """

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng

    def gaussian(self, kwh: Floats, sd_kwh: float) -> Floats:
        """The values with independent Gaussian noise added."""
        noisy = self.rng.standard_normal(kwh.shape, np.float32)
        noisy *= sd_kwh
        noisy += kwh
        return noisy

    def laplace(self, kwh: Floats, scale_kwh: float) -> Floats:
        """The values with independent Laplace noise added."""
        noisy = self.rng.standard_exponential(kwh.shape, np.float32)
        noisy -= self.rng.standard_exponential(kwh.shape, np.float32)
        noisy *= scale_kwh
        noisy += kwh
        return noisy

    def whole_gaussian(self, values: Ints, sd: float) -> Ints:
        """Whole numbers with independent Gaussian noise in whole numbers added."""
        return values + np.rint(self.rng.normal(0, sd, values.shape)).astype(np.int64)


class NoNoise(NoiseSource):
    """Adds no noise, which leaves a defense's deterministic steps."""

    def __init__(self) -> None:
        super().__init__(np.random.default_rng(0))

    def gaussian(self, kwh: Floats, sd_kwh: float) -> Floats:
        return kwh

    def laplace(self, kwh: Floats, scale_kwh: float) -> Floats:
        return kwh

    def whole_gaussian(self, values: Ints, sd: float) -> Ints:
        return values
