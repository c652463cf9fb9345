"""Running a plug-in's file, to get at its classes."""

import hashlib
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

from audit.contracts import Component
from audit.errors import AuditError


def class_in_file(path: Path, attribute: str) -> Any:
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
        with loading(path.name):
            exec(compile(source, path, "exec"), vars(module))
    finally:
        del sys.modules[module.__name__]
    for each in vars(module).values():
        if isinstance(each, type) and issubclass(each, Component) and each.__module__ == module.__name__:
            each._file_digest = digest  # type: ignore[attr-defined]
    return module


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Inside, whatever goes wrong is reported as the fault of this plug-in."""
    try:
        yield
    except (Exception, SystemExit) as error:  # an exit with status 0 would pass the gate
        logging.getLogger("audit").debug("The failure in full:", exc_info=True)
        raise AuditError(f"{name} failed to load: {type(error).__name__}: {error}") from error
