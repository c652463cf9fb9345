"""Hashes of the code behind an attack or a defense."""

import hashlib
import sys
from functools import cache
from pathlib import Path

from audit.contracts import Component
from audit.plugins.packages import ROOT

_OURS = ("audit", "attacks", "defenses")


def source_digest(component: Component) -> str | None:
    """Changes with the code of the component or of its bases. None if that code is in no file, as in a notebook."""
    parts = [_digest(cls) for link in component.links for cls in type(link).__mro__ if issubclass(cls, Component)]
    return None if None in parts else hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _digest(cls: type) -> str | None:
    if "_file_digest" in vars(cls):
        return vars(cls)["_file_digest"]
    package, dot, _ = cls.__module__.partition(".")
    if package in _OURS:
        return _package_digest(package) if dot else None  # without the dot, it is a user's own attacks.py
    file = Path(getattr(sys.modules.get(cls.__module__), "__file__", ""))
    return hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else None


@cache
def _package_digest(package: str) -> str:
    """A built-in component leans on its whole package, shipped weights included."""
    digest = hashlib.sha256()
    for file in sorted((ROOT / package).rglob("*")):
        if file.suffix in (".py", ".safetensors"):
            digest.update(file.read_bytes())
    return digest.hexdigest()


def code_digest(defense: Component) -> str | None:
    """Ties a verdict to the code of the defense that it was reached on."""
    return source_digest(defense)
