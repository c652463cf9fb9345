"""The source files that some code leans on: a user's own modules and our defenses, but nobody's libraries."""

import ast
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from audit.plugins.packages import ROOT

_INSTALLED = ("site-packages", "dist-packages")
_HARNESS = ROOT.resolve() / "audit"


def module_file(name: str, within: Path | None = None) -> Path | None:
    """The file of a module that has been imported, if it has one in this folder."""
    file = Path(getattr(sys.modules.get(name), "__file__", None) or "").resolve()
    return file if file.is_file() and (within is None or file.is_relative_to(within.resolve())) else None


def library_of(file: Path) -> Path | None:
    """The installed package that holds this file, or the standard library. None for a user's own file."""
    for folder in (file, *file.parents):
        if folder.parent.name in _INSTALLED:
            return folder
    standard = Path(sysconfig.get_path("stdlib")).resolve()
    return standard if file.is_relative_to(standard) else None


def with_imports(files: Iterable[Path]) -> set[Path]:
    """These files and those that they import, at any depth. An installed one is followed only within its package.

    Modules of `audit` count where they are imported, but their own imports would lead to all of it.
    """
    found, waiting = set(), list(files)
    while waiting:
        if (file := waiting.pop()) in found:
            continue
        found.add(file)
        if file.suffix == ".py" and not file.is_relative_to(_HARNESS):
            waiting += [each for each in _imported_by(file) if _counts(each, file)]
    return found


def _counts(imported: Path, importer: Path) -> bool:
    if imported.is_relative_to(_HARNESS) or imported.parent == ROOT.resolve() / "defenses":
        return imported.name != "__init__.py"  # those only list names
    return library_of(imported) in (None, library_of(importer))


def _imported_by(file: Path) -> Iterator[Path]:
    """By its text, so that imports inside functions count too. No module is run."""
    with suppress(SyntaxError):  # it is being edited, and its text counts anyway
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    yield from _files_along(None, alias.name.split("."))
            elif isinstance(node, ast.ImportFrom):
                package = file.parents[node.level - 1] if node.level else None
                for alias in node.names:
                    yield from _files_along(package, [*filter(None, (node.module or "").split(".")), alias.name])


def _files_along(package: Path | None, names: list[str]) -> Iterator[Path]:
    """The files that importing this dotted name would run, from this package or else from the top."""
    folders = [package] if package else []
    if package is None:
        with suppress(ImportError, ValueError):
            if spec := find_spec(names.pop(0)):
                folders = [Path(each) for each in spec.submodule_search_locations or ()]
                if spec.has_location and Path(str(spec.origin)).is_file():
                    yield Path(str(spec.origin)).resolve()
    for name in names:
        candidates = [each for folder in folders for each in (folder / f"{name}.py", folder / name / "__init__.py")]
        yield from (each.resolve() for each in candidates if each.is_file())
        folders = [folder / name for folder in folders]
