"""The noise of a real release that has a guarantee, from OpenDP's exact samplers."""

from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

from audit.contracts import NoiseSource
from audit.data.readings import Floats, Ints
from audit.data.seeds import secure_generator
from audit.errors import AuditError

# A discrete Gaussian whose σ² is larger by this much is, to 1e-33 a value, a random rounding of the continuous
# one (Peikert, 2010), so the analytic guarantee carries over.
_ROUNDING_VARIANCE_WH2 = 4.0
_SAMPLES_AT_ONCE = 100_000


@cache
def _opendp() -> ModuleType:
    try:
        import opendp.combinators  # the prelude would import scikit-learn too, which takes over a second
        import opendp.domains
        import opendp.measurements
        import opendp.metrics
    except ImportError:
        raise AuditError('A release with a guarantee needs OpenDP: pip install "meter-audit[dp]".') from None
    opendp.mod.enable_features("contrib")
    return opendp


def _measurement(mechanism: str, scale_kwh: float) -> Any:
    opendp = _opendp()
    watt_hours = opendp.domains.vector_domain(opendp.domains.atom_domain(T="i64"))
    if mechanism == "laplace":
        return opendp.measurements.make_laplace(watt_hours, opendp.metrics.l1_distance(T="i64"), 1000 * scale_kwh)
    scale_wh = ((1000 * scale_kwh) ** 2 + _ROUNDING_VARIANCE_WH2) ** 0.5
    return opendp.measurements.make_gaussian(watt_hours, opendp.metrics.l2_distance(T="f64"), scale_wh)


class ExactNoise(NoiseSource):
    """OpenDP's exact samplers on whole watt-hours. The low bits of floating-point noise would betray the value."""

    def __init__(self) -> None:
        super().__init__(secure_generator())

    def gaussian(self, kwh: Floats, sd_kwh: float) -> Floats:
        return _noised(kwh, _measurement("gaussian", sd_kwh))

    def laplace(self, kwh: Floats, scale_kwh: float) -> Floats:
        return _noised(kwh, _measurement("laplace", scale_kwh))


def _noised(kwh: Floats, measurement: Callable[[Ints], list[int]]) -> Floats:
    noisy, present = kwh.astype(np.float64), ~np.isnan(kwh)
    wh = np.rint(1000 * noisy[present]).astype(np.int64)
    for start in range(0, len(wh), _SAMPLES_AT_ONCE):
        part = wh[start : start + _SAMPLES_AT_ONCE]
        part[:] = measurement(part)
    noisy[present] = wh / 1000
    return noisy


def certified(guarantee: dict[str, Any]) -> dict[str, float | None] | None:
    """The ε that OpenDP's own privacy map gives the sampler. For Gaussian noise it goes by zCDP, which is looser."""
    opendp = _opendp()
    if "household_sensitivity_kwh" not in guarantee:  # a plug-in's
        return None
    measurement = _measurement(guarantee["mechanism"], guarantee["noise_scale_kwh"])

    def epsilon(sensitivity_kwh: float) -> float | None:
        if guarantee["mechanism"] == "laplace":
            return measurement.map(round(1000 * sensitivity_kwh))
        try:
            profile = opendp.combinators.make_zCDP_to_approxDP(measurement).map(1000 * sensitivity_kwh)
            return profile.epsilon(guarantee["delta"])
        except opendp.OpenDPException:  # it overflows for an ε in the thousands
            return None

    return {
        "epsilon": epsilon(guarantee["sensitivity_kwh"]),
        "household_epsilon": epsilon(guarantee["household_sensitivity_kwh"]),
    }
