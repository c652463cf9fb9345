"""Finished parts of a grid, kept on disk until the whole is written, so that a broken run can go on."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from audit.data.files import write_whole
from audit.harness.cells import Cell
from audit.options import RunOptions
from audit.plugins.digests import source_digest
from audit.results.record import environment
from audit.scoring.rows import Row
from audit.study.study import Study

FOLDER = ".parts"
_SETTINGS = ("seed", "share", "folds", "effort", "device", "show_households")  # what a part's rows depend on


class Parts:
    """A part holds rows as results.json does: metrics, and nothing about any single home."""

    def __init__(self, study: Study, options: RunOptions) -> None:
        self.folder = Path(options.out, FOLDER) if options.out else None
        columns = {name: values.tolist() for name, values in study.columns.items()}
        settings = [getattr(options, name) for name in _SETTINGS]
        self.key = _digest([study.digests.study, columns, settings, environment()])
        self.paths: set[Path] = set()

    def _path(self, cells: Sequence[Cell]) -> Path | None:
        sources = [_source(each) for cell in cells for each in (cell.attack, cell.defense)]
        if self.folder is None or None in sources:
            return None
        units = [(each.attack.spec, each.defense.spec, each.questions, each.secret, each.repeat) for each in cells]
        path = self.folder / f"{_digest([self.key, sources, units])}.json"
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
            write_whole(path, json.dumps(rows).encode(), private=True)

    def clear(self) -> None:
        """Remove this run's parts, and leave those of any other."""
        for path in self.paths:
            path.unlink(missing_ok=True)
        if self.folder:
            with suppress(OSError):
                self.folder.rmdir()


def _source(component: Any) -> list[str] | None:
    """Digests of a component's code, and of the files that its parameters name."""
    code = source_digest(component)
    named = [value for value in component.get_params().values() if isinstance(value, str) and Path(value).is_file()]
    return None if code is None else [code, *(hashlib.sha256(Path(each).read_bytes()).hexdigest() for each in named)]


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]
