"""Finding attacks and defenses by name or by file, importing only the one that is asked for."""

import hashlib
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from functools import cache, lru_cache
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from audit.contracts import Component, Defense
from audit.errors import AuditError
from audit.plugins.packages import ROOT, own_package

_OURS = ("audit", "attacks", "defenses")


def names(kind: str) -> dict[str, str]:
    """Each known `attack` or `defense`, with its place as `module:Class`. No package can replace a built-in one."""
    built_in = _built_in(kind)
    return built_in | {each.name: each.value for each in _installed(kind) if each.name not in built_in}


def _built_in(kind: str) -> dict[str, str]:
    return own_package(f"{kind}s").REGISTRY


def _installed(kind: str) -> Any:
    return entry_points(group=f"meter_audit.{kind}s")


def panel() -> tuple[str, ...]:
    """The attacks that run by default. Only all of them together can earn a defense `holds`."""
    return own_package("attacks").PANEL


def find(kind: str, name: str) -> type[Any]:
    """The class for a known name, or for `file.py:Class`."""
    if name in _built_in(kind):
        module, _, attribute = _built_in(kind)[name].partition(":")
        return getattr(import_module(module), attribute)
    for package in _OURS[1:]:  # a plug-in may build on these
        own_package(package)
    file, _, attribute = name.rpartition(":")
    if file.endswith(".py"):
        cls = verified(kind, _from_file(Path(file).expanduser(), attribute))
    elif name in names(kind):
        with _loading(name):
            cls = _installed(kind)[name].load()
        verified(kind, cls).name = name
    elif name.endswith(".py"):
        raise AuditError(f"Name the class too, as in {name}:My{kind.title()}.")
    else:
        guess = "".join(f" Did you mean {close}?" for close in get_close_matches(name, names(kind), 1))
        raise AuditError(f"There is no {kind} named {name!r}.{guess} The known ones: {', '.join(names(kind))}.")
    cls.typed_name = name
    return cls


def verified(kind: str, cls: Any) -> type[Any]:
    if not (isinstance(cls, type) and issubclass(cls, Component)) or issubclass(cls, Defense) != (kind == "defense"):
        raise AuditError(f"{getattr(cls, '__name__', type(cls).__name__)} is not a subclass of audit.{kind.title()}.")
    # Otherwise it could pass for the control, or for an attack of the default panel.
    if cls.name in _built_in(kind) and cls is not find(kind, cls.name):
        raise AuditError(f"{cls.__name__} is named {cls.name!r}, as a built-in {kind} is. Give it a name of its own.")
    return cls


def typed(component: Component) -> str:
    """The component's spec as it is typed in a command: a plug-in goes by its file."""
    return "+".join(
        vars(type(link)).get("typed_name", link.name) + link.spec.removeprefix(link.name) for link in _links(component)
    )


def _links(component: Component) -> list[Component]:
    return getattr(component, "links", [component])


def _from_file(path: Path, attribute: str) -> Any:
    if not path.is_file():
        raise AuditError(f"There is no file {path}.")
    module = _module(path.resolve(), path.read_bytes())
    if not hasattr(module, attribute):
        raise AuditError(f"{path} has no class named {attribute}.")
    return getattr(module, attribute)


@lru_cache(maxsize=64)
def _module(path: Path, source: bytes) -> ModuleType:
    """The file, run under a private name. Once out of `sys.modules`, its classes travel to workers by value."""
    digest = hashlib.sha256(source).hexdigest()
    module = ModuleType(f"_audit_plugin_{digest[:16]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses and type hints look their module up
    try:
        with _loading(path.name):
            exec(compile(source, path, "exec"), vars(module))
    finally:
        del sys.modules[module.__name__]
    for each in vars(module).values():
        if isinstance(each, type) and issubclass(each, Component) and each.__module__ == module.__name__:
            each._file_digest = digest  # type: ignore[attr-defined]
    return module


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:  # an exit with status 0 would pass the gate
        logging.getLogger("audit").debug("The failure in full:", exc_info=True)
        raise AuditError(f"{name} failed to load: {type(error).__name__}: {error}") from error


def source_digest(component: Component) -> str | None:
    """Changes with the code of the component or of its bases. None if that code is in no file, as in a notebook."""
    parts = [_digest(cls) for link in _links(component) for cls in type(link).__mro__ if issubclass(cls, Component)]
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
