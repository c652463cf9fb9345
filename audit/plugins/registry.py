"""Finding attacks and defenses by name or by file, importing only the one that is asked for."""

from difflib import get_close_matches
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from audit.contracts import Component, Defense
from audit.errors import AuditError
from audit.plugins.files import class_in_file, loading
from audit.plugins.packages import own_package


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
    for package in ("attacks", "defenses"):  # a plug-in may build on these
        own_package(package)
    file, _, attribute = name.rpartition(":")
    if file.endswith(".py"):
        cls = verified(kind, class_in_file(Path(file).expanduser(), attribute))
    elif name in names(kind):
        with loading(name):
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


def is_built_in(component: Component) -> bool:
    """Whether this is one of our own classes. A subclass is not: it may do anything."""
    kind = "defense" if isinstance(component, Defense) else "attack"
    return component.name in _built_in(kind) and type(component) is find(kind, component.name)


def typed(component: Component) -> str:
    """The component's spec as it is typed in a command: a plug-in goes by its file."""
    return "+".join(
        vars(type(link)).get("typed_name", link.name) + link.spec.removeprefix(link.name) for link in component.links
    )
