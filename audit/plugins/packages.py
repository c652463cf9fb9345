"""Our packages have everyday names, so a user's own attacks.py or reports/ must not stand in for them."""

import sys
from functools import partial
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from threading import RLock
from types import ModuleType

ROOT = Path(__file__).parents[2]
_LOCK = RLock()


def own_package(name: str) -> ModuleType:
    """Import the package that was installed beside `audit`, whatever comes first on `sys.path`.

    If the user has already imported a module of that name, its contents stay within reach under it.
    """
    source = ROOT / name / "__init__.py"
    with _LOCK:
        present = sys.modules.get(name)
        if present and Path(getattr(present, "__file__", None) or "").resolve() == source.resolve():
            return present
        spec = spec_from_file_location(name, source)
        assert spec and spec.loader
        package = module_from_spec(spec)
        spec.loader.exec_module(package)
        if present:
            vars(package)["__getattr__"] = partial(getattr, present)
        sys.modules[name] = package
        return package
