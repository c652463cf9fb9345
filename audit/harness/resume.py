"""Finished parts of a grid, kept on disk until the whole is written, so that a broken run can go on."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from audit.data.files import write_whole
from audit.harness.cells import Cell
from audit.options import RunOptions
from audit.plugins.digests import source_digest
from audit.plugins.registry import is_built_in
from audit.releases.outside import OutsideRelease
from audit.results.record import environment
from audit.scoring.rows import Row
from audit.study.study import Study

FOLDER = ".parts"
MAX_CACHED = 1000
_SETTINGS = (
    "seed",
    "share",
    "folds",
    "effort",
    "device",
    "show_households",
    "max_risk",
    "max_exposed",
)  # what a part's rows depend on


class Parts:
    """A part holds rows as results.json does: metrics, and nothing about any single home."""

    def __init__(self, study: Study, options: RunOptions) -> None:
        self.folder = Path(options.out, FOLDER) if options.out else None
        # The control's parts outlast the run, so that one more defense does not repeat them.
        self.controls = None if options.show_households else user_cache_path("meter-audit") / "controls"
        columns = {name: values.tolist() for name, values in study.columns.items()}
        settings = [getattr(options, name) for name in _SETTINGS]
        self.key = _digest([study.digests.study, columns, settings, environment()])
        self._source = cache(_source)
        self.paths: set[Path] = set()

    def _path(self, cells: Sequence[Cell]) -> Path | None:
        if self.folder is None or any(isinstance(each.defense, OutsideRelease) for each in cells):
            return None
        sources = [self._source(each) for cell in cells for each in (cell.attack, cell.defense)]
        if None in sources:
            return None
        units = [(each.attack.spec, each.defense.spec, each.questions, each.secret, each.repeat) for each in cells]
        name = f"{_digest([self.key, sources, units])}.json"
        if self.controls and all(each.defense.spec == "none" and is_built_in(each.attack) for each in cells):
            return self.controls / name
        path = self.folder / name
        self.paths.add(path)
        return path

    def load(self, cells: Sequence[Cell]) -> list[Row] | None:
        path = self._path(cells)
        try:
            return json.loads(path.read_bytes()) if path else None
        except (OSError, ValueError):
            return None

    def save(self, cells: Sequence[Cell], rows: Sequence[Row]) -> None:
        """A failure is not kept, since it may pass."""
        if (path := self._path(cells)) and not any("error" in row for row in rows):
            with suppress(OSError) if path.parent == self.controls else nullcontext():  # a cache is no must
                write_whole(path, json.dumps(rows).encode(), private=True)

    def clear(self) -> None:
        """Remove this run's parts, and leave those of any other. Of the controls', the newest stay."""
        for path in self.paths:
            path.unlink(missing_ok=True)
        if self.folder:
            with suppress(OSError):
                self.folder.rmdir()
        with suppress(OSError):
            cached = sorted(
                self.controls.glob("*.json") if self.controls else (), key=lambda path: path.stat().st_mtime
            )
            for path in cached[:-MAX_CACHED]:
                path.unlink()


def _source(component: Any) -> list[str] | None:
    """Digests of a component's code, and of the files that its parameters name."""
    code = source_digest(component)
    named = [value for value in component.get_params().values() if isinstance(value, str) and Path(value).is_file()]
    return None if code is None else [code, *(hashlib.sha256(Path(each).read_bytes()).hexdigest() for each in named)]


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]
