"""The outcome of a run."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from audit.files import whole_files


def output_paths(folder: Path) -> list[Path]:
    return [folder / "results.json", folder / "report.html"]


@dataclass(frozen=True)
class Results:
    record: dict[str, Any]

    def save(self, folder: str | Path) -> None:
        with whole_files(output_paths(Path(folder))[0]) as (record,):
            record.write(json.dumps(self.record, allow_nan=False).encode())
