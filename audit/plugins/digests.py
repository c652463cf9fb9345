"""Hashes of the code behind an attack or a defense."""

import hashlib
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from os import PathLike
from pathlib import Path

from audit.contracts import Component, Defense, NoiseSource
from audit.plugins.imports import module_file, with_imports
from audit.plugins.live_code import LiveCode
from audit.plugins.packages import ROOT
from audit.plugins.registry import is_built_in

_OURS = ("audit", "attacks", "defenses")


def source_digest(component: Component) -> str | None:
    """Changes with the code of the component or of its bases. None if that code is in no file, as in a notebook."""
    parts = [_digest(cls) for link in component.links for cls in type(link).__mro__ if issubclass(cls, Component)]
    if isinstance(component, Defense) and not all(map(is_built_in, component.links)):
        parts.append(code_digest(component))  # or rows from before an edit to its imports would count for the new code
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
    """Ties a verdict to what the defense does: its classes, the modules that they import, and a plug-in's files.

    Other people's libraries and the rest of this package do not count. None if something that a class from a
    notebook refers to cannot be hashed.
    """
    live, loaded = LiveCode(), []
    files = {module_file(cls.__module__) for cls in (NoiseSource, type(defense))}
    for link in defense.links:
        for cls in type(link).__mro__:
            if "_file_digest" in vars(cls):  # of the text that was run, which may have been edited since
                loaded.append(vars(cls)["_file_digest"])
            elif cls.__module__.partition(".")[0] in _OURS and module_file(cls.__module__, within=ROOT):
                files.add(module_file(cls.__module__))
            elif cls is not object:
                live.add(cls)
        if not is_built_in(link):
            live.add(link.get_params())
            loaded += [_file_digest(file) for value in link.get_params().values() for file in _named_files(value)]
    typed = {Path(vars(type(link)).get("typed_name", "").rpartition(":")[0]).expanduser() for link in defense.links}
    plug_ins = {file.resolve() for file in typed if file.is_file()}
    sources = with_imports({file for file in files if file} | live.files | plug_ins) - plug_ins
    if live.digest is None:
        return None
    return hashlib.sha256(repr((loaded, live.digest, sorted(map(_file_digest, sources)))).encode()).hexdigest()[:16]


def _named_files(value: object) -> Iterator[Path]:
    """The file that a parameter names, or the files in the folder that it names."""
    if isinstance(value, list | tuple):
        for each in value:
            yield from _named_files(each)
    elif isinstance(value, str | PathLike) and str(value):
        with suppress(OSError, ValueError, RuntimeError):  # the text cannot be a path
            path = Path(value).expanduser()
            yield from filter(Path.is_file, [path, *sorted(path.rglob("*"))] if path.is_dir() else [path])


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
