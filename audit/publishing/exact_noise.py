"""The noise of a real release that has a guarantee, from OpenDP's exact samplers."""

import os
from concurrent.futures import ThreadPoolExecutor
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
_ROUNDING_VARIANCE = 4.0
_SAMPLES_AT_ONCE = 10_000  # a fraction of a second, so that the cores finish together and Ctrl-C is heard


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


def _measurement(mechanism: str, scale: float) -> Any:
    """OpenDP's sampler for whole numbers, with σ or b in those numbers."""
    opendp = _opendp()
    whole_numbers = opendp.domains.vector_domain(opendp.domains.atom_domain(T="i64"))
    if mechanism == "laplace":
        return opendp.measurements.make_laplace(whole_numbers, opendp.metrics.l1_distance(T="i64"), scale)
    widened = (scale**2 + _ROUNDING_VARIANCE) ** 0.5
    return opendp.measurements.make_gaussian(whole_numbers, opendp.metrics.l2_distance(T="f64"), widened)


class ExactNoise(NoiseSource):
    """OpenDP's exact samplers on whole numbers. The low bits of floating-point noise would betray the value."""

    def __init__(self) -> None:
        super().__init__(secure_generator())

    def gaussian(self, kwh: Floats, sd_kwh: float) -> Floats:
        return _noised_kwh(kwh, "gaussian", sd_kwh)

    def laplace(self, kwh: Floats, scale_kwh: float) -> Floats:
        return _noised_kwh(kwh, "laplace", scale_kwh)

    def whole_gaussian(self, values: Ints, sd: float) -> Ints:
        return _noised(values.ravel(), "gaussian", sd).reshape(values.shape)


def _noised_kwh(kwh: Floats, mechanism: str, scale_kwh: float) -> Floats:
    noisy, present = kwh.astype(np.float64), ~np.isnan(kwh)
    wh = np.rint(1000 * noisy[present]).astype(np.int64)
    noisy[present] = _noised(wh, mechanism, 1000 * scale_kwh) / 1000
    return noisy


def _noised(values: Ints, mechanism: str, scale: float) -> Ints:
    """Nearly all the time goes to OpenDP's arithmetic in Rust, which releases the GIL, so threads use every core."""
    measurement, noisy = _measurement(mechanism, scale), values.astype(np.int64)
    parts = [noisy[start : start + _SAMPLES_AT_ONCE] for start in range(0, len(noisy), _SAMPLES_AT_ONCE)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for part, drawn in zip(parts, pool.map(measurement, parts), strict=True):
            part[:] = drawn
    return noisy


def certified(guarantee: dict[str, Any]) -> dict[str, float | None] | None:
    """The ε that OpenDP's own privacy map gives the sampler. For Gaussian noise it goes by zCDP, which is looser."""
    opendp = _opendp()
    if "grid_steps" in guarantee:  # the looks of an account compose to one with the same μ
        steps = guarantee["grid_steps"]
        scale, asked, household = steps / guarantee["mu"], steps, steps
    elif "household_sensitivity_kwh" in guarantee:
        in_kwh = ("noise_scale_kwh", "sensitivity_kwh", "household_sensitivity_kwh")
        scale, asked, household = (1000 * guarantee[key] for key in in_kwh)
    else:  # a plug-in's
        return None
    measurement = _measurement(guarantee["mechanism"], scale)

    def epsilon(sensitivity: float) -> float | None:
        if guarantee["mechanism"] == "laplace":
            return measurement.map(round(sensitivity))
        try:
            profile = opendp.combinators.make_zCDP_to_approxDP(measurement).map(float(sensitivity))
            return profile.epsilon(guarantee["delta"])
        except opendp.OpenDPException:  # it overflows for an ε in the thousands
            return None

    return {"epsilon": epsilon(asked), "household_epsilon": epsilon(household)}
