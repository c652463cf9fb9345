"""Finding attacks and defenses by name, importing only the one that is asked for."""

from difflib import get_close_matches
from importlib import import_module
from typing import Any

from audit.contracts import Component, Defense
from audit.errors import AuditError


def names(kind: str) -> dict[str, str]:
    """Each known `attack` or `defense`, with its place as `module:Class`."""
    return import_module(f"{kind}s").REGISTRY


def panel() -> tuple[str, ...]:
    """The attacks that run by default. Only all of them together can earn a defense `holds`."""
    return import_module("attacks").PANEL


def find(kind: str, name: str) -> type[Any]:
    known = names(kind)
    if name not in known:
        guess = "".join(f" Did you mean {close}?" for close in get_close_matches(name, known, 1))
        raise AuditError(f"There is no {kind} named {name!r}.{guess} The known ones: {', '.join(known)}.")
    module, _, attribute = known[name].partition(":")
    return verified(kind, getattr(import_module(module), attribute))


def verified(kind: str, cls: type[Any]) -> type[Any]:
    if not issubclass(cls, Component) or issubclass(cls, Defense) != (kind == "defense"):
        raise AuditError(f"{cls.__name__} is not a subclass of audit.{kind.title()}.")
    return cls
