from datetime import date

import numpy as np
import pytest

from audit.contracts import NoiseSource
from audit.data.readings import Readings, numbered
from audit.plugins.specs import defenses_from


@pytest.fixture(scope="session")
def homes():
    """Readings from values that are home × slot, or home × day × slot."""

    def make(kwh):
        kwh = np.asarray(kwh, np.float32)
        return Readings(kwh[:, None] if kwh.ndim == 2 else kwh, numbered(len(kwh)), date(2024, 1, 1))

    return make


@pytest.fixture(scope="session")
def release(homes):
    """The released values. Sums take all homes as one group, unless `groups` are given."""

    def apply(spec, kwh, noise=None, groups=None):
        (defense,), readings = defenses_from([spec]), homes(kwh)
        before = readings.kwh.copy()
        groups = np.zeros(len(readings), int) if groups is None else np.asarray(groups)
        released = defense.apply(readings, noise or NoiseSource(np.random.default_rng(0)), groups).kwh
        np.testing.assert_array_equal(readings.kwh, before)
        return released[:, 0] if np.ndim(kwh) == 2 else released

    return apply
