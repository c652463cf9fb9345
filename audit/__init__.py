"""A privacy audit for smart-meter data. Public names load on first use, so that commands start quickly."""

from importlib import import_module
from typing import Any

from audit.runtime.waiting import spin_briefly

__version__ = "0.1.0"

spin_briefly()  # before NumPy, torch or Numba load

_HOMES = {
    "Attack": "audit.contracts",
    "AuditError": "audit.errors",
    "ClassifierAttack": "audit.plugins.adapters",
    "Defense": "audit.contracts",
    "GateFailed": "audit.results.gate",
    "Knowledge": "audit.contracts",
    "ModuleAttack": "audit.plugins.adapters",
    "NoiseSource": "audit.contracts",
    "NotApplicable": "audit.errors",
    "Readings": "audit.data.readings",
    "ReleaseRefused": "audit.publishing.refusal",
    "Results": "audit.results.results",
    "account": "audit.publishing.account",
    "check_attack": "audit.plugins.checks",
    "check_defense": "audit.plugins.checks",
    "compare": "audit.results.results",
    "inspect": "audit.readers",
    "param": "audit.contracts",
    "plan": "audit.planning.plan",
    "predict": "audit.models.prediction",
    "protect": "audit.publishing.protect",
    "read": "audit.readers",
    "report": "audit.results.results",
    "run": "audit.harness.run",
    "simulate": "audit.study.simulate",
    "train": "audit.models.training",
}
__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'audit' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
