"""A hash of classes as they are in memory: a notebook has no file, and an imported file may have been edited since."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from audit.plugins.imports import library_of, module_file
from audit.plugins.packages import ROOT

_PLAIN = (type(None), bool, int, float, complex, str, bytes)
_BOOKKEEPING = ("typed_name", "_abc_impl", "__annotate_func__")  # the last holds the class's line number


class LiveCode:
    """Follows a user's classes and functions to the values that they refer to. A library's go by their names."""

    def __init__(self) -> None:
        self.files: set[Path] = set()  # of the modules that were met
        self._words: list[object] | None = []
        self._seen: set[object] = set()

    @property
    def digest(self) -> str | None:
        """None if some value could not be read."""
        return None if self._words is None else hashlib.sha256(repr(self._words).encode()).hexdigest()

    def add(self, value: Any) -> None:
        if isinstance(value, type) and (file := module_file(value.__module__)):  # a plug-in may be installed
            self.files.add(file)
        try:
            words = list(self._described(value))
        except Exception:  # pickling can raise anything
            self._words = None
        if self._words is not None:
            self._words += words

    def _described(self, value: Any) -> Iterator[object]:
        if isinstance(value, _PLAIN):
            yield repr(value)
        elif isinstance(value, set | frozenset):  # their order differs from one process to the next
            yield sorted(repr(list(self._described(each))) for each in value)
        elif isinstance(value, list | tuple | dict):
            for each in value.items() if isinstance(value, dict) else value:
                yield list(self._described(each))
        elif isinstance(value, ModuleType):
            self._is_users(value.__name__)
            yield value.__name__
        elif isinstance(value, type | FunctionType):
            yield value.__qualname__
            if value not in self._seen and self._is_users(value.__module__):
                self._seen.add(value)
                yield from self._described(_contents(value))
        elif (parts := _parts(value)) is not None:
            yield from self._described(parts)
        else:
            yield hashlib.sha256(cloudpickle.dumps(value)).hexdigest()

    def _is_users(self, module: str) -> bool:
        """Whether this module is the user's own, or a notebook. Its file is noted."""
        file = module_file(module)
        ours = file and any(file.is_relative_to(ROOT.resolve() / name) for name in ("audit", "attacks", "defenses"))
        if module == "builtins" or ours or (file and library_of(file)):
            return False
        self.files |= {file} if file else set()
        return True


def _contents(value: type | FunctionType) -> object:
    if isinstance(value, type):
        own = {name: each for name, each in vars(value).items() if name not in _BOOKKEEPING}
        return value.__bases__, {name: each for name, each in own.items() if name[:2] != "__" or callable(each)}
    names = sorted(_names_in(value.__code__) & value.__globals__.keys())
    cells = []
    for cell in value.__closure__ or ():
        with suppress(ValueError):  # it has not been filled yet
            cells.append(cell.cell_contents)
    used = {name: value.__globals__[name] for name in names}
    return value.__code__, value.__defaults__, value.__kwdefaults__, cells, used


def _names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names_in(each) for each in code.co_consts if isinstance(each, CodeType)))


def _parts(value: Any) -> object:
    """What matters of code and of the wrappers around it, without the cell and the line that it came from."""
    if isinstance(value, CodeType):
        return value.co_code, value.co_consts, value.co_names
    if isinstance(value, property):
        return (value.fget,)
    if isinstance(value, cached_property):
        return (value.func,)
    if callable(value) or isinstance(value, classmethod):
        return getattr(value, "__wrapped__", None)
    return None
