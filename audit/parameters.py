"""Parameters declared once, for validation, help, the command line and reports alike."""

import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from types import NoneType, UnionType
from typing import Any, ClassVar, Self, get_args, get_origin, get_type_hints

from audit.errors import AuditError

REQUIRED: Any = ...
_KIND_WORDS = {int: "a whole number", float: "a number", bool: "true or false", date: "a date, YYYY-MM-DD"}


@dataclass(frozen=True)
class Param:
    """One parameter. `low` and `high` are inclusive bounds; `above` and `below` are exclusive."""

    default: Any
    help: str
    low: float | None = None
    high: float | None = None
    above: float | None = None
    below: float | None = None
    choices: Sequence[Any] | None = None
    paper: Any = None  # the default under `--effort paper`, where it differs
    key: str = ""  # what users type, where that is not the attribute's name
    positional: bool = False
    kind: Any = object
    many: bool = False

    def checked(self, value: Any, label: str) -> Any:
        """The value as its declared type, from text if need be. `label` names it in a message."""
        if value is REQUIRED:
            raise AuditError(f"{label} is required. {self.help}")
        if value is None and self.default is None:
            return None
        if self.many:
            values = value if isinstance(value, list | tuple) else [] if value is None else [value]
            return tuple(self._one(each, label) for each in values)
        return self._one(value, label)

    def _one(self, given: Any, label: str) -> Any:
        try:
            value = _convert(given, self.kind)
        except (TypeError, ValueError, KeyError):
            raise AuditError(f"{label} must be {_KIND_WORDS.get(self.kind, 'text')}, not {given!r}.") from None
        if self.choices is not None and value not in self.choices:
            raise AuditError(f"{label} must be one of {', '.join(map(str, self.choices))}, not {given!r}.")
        for words, bound, broken in (
            ("at least", self.low, lambda bound: value < bound),
            ("at most", self.high, lambda bound: value > bound),
            ("above", self.above, lambda bound: value <= bound),
            ("below", self.below, lambda bound: value >= bound),
        ):
            if bound is not None and broken(bound):
                raise AuditError(f"{label} must be {words} {spell(bound)}, not {spell(value)}.")
        return value


def _convert(value: Any, kind: Any) -> Any:
    if kind is bool:
        return {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}[str(value).lower()]
    if kind in (int, float):
        number = float(value)
        if isinstance(value, bool) or not math.isfinite(number) or (kind is int and not number.is_integer()):
            raise ValueError
        return int(value) if kind is int and str(value).isdigit() else kind(number)
    if kind is date:
        return date.fromisoformat(str(value).removesuffix(" 00:00:00"))
    return os.fspath(value) if kind is str else value


def param(default: Any, help: str, **rules: Any) -> Any:
    """Declare a parameter, with any of the rules of `Param`. Its type is the attribute's annotation."""
    return Param(default, help, **rules)


def spell(value: Any) -> str:
    """A value as it is typed in `name:key=value`."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return repr(value).removesuffix(".0")
    return str(value) if re.fullmatch(r"[\w.-]+", str(value)) else f'"{value}"'


class Parametrised:
    """Takes its declared parameters as keywords, checks them and stores them, as scikit-learn expects."""

    params: ClassVar[dict[str, Param]] = {}

    def __init_subclass__(cls) -> None:
        cls.params = {name: each for base in cls.__bases__ for name, each in getattr(base, "params", {}).items()}
        own = {name: each for name, each in vars(cls).items() if isinstance(each, Param)}
        hints = get_type_hints(cls) if own else {}
        for name, each in own.items():
            kind = hints.get(name, object if each.default in (None, REQUIRED) else type(each.default))
            if get_origin(kind) is UnionType:
                kinds = [arm for arm in get_args(kind) if arm is not NoneType]
                kind = kinds[0] if len(kinds) == 1 else object
            many = get_origin(kind) is tuple
            kind = get_args(kind)[0] if many else kind
            cls.params[name] = replace(each, kind=kind, many=many, key=each.key or name)

    def __init__(self, **given: Any) -> None:
        self._given: set[str] = set()
        self.set_params(**{name: each.default for name, each in self.params.items()} | self._named(given))
        self._given = set(self._named(given))

    def _named(self, given: dict[str, Any]) -> dict[str, Any]:
        names = {each.key: name for name, each in self.params.items()} | {name: name for name in self.params}
        for key in given:
            if key not in names:
                known = ", ".join(each.key for each in self.params.values()) or "none"
                raise AuditError(f"{self._naming(key)} is not known. The known ones: {known}.")
        return {names[key]: value for key, value in given.items()}

    def _naming(self, key: str) -> str:
        return f"--{key.replace('_', '-')}"

    def get_params(self, deep: bool = False) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.params}

    def set_params(self, **given: Any) -> Self:
        for name, value in self._named(given).items():
            each = self.params[name]
            setattr(self, name, each.checked(value, self._naming(each.key)))
            self._given.add(name)
        return self

    def given_params(self) -> dict[str, Any]:
        """The parameters that were set on purpose, defaults left out."""
        return {name: value for name, value in self.get_params().items() if name in self._given}
