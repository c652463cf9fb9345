from typing import Any

from audit.hints import FileOptions
from audit.options import ComputeOptions
from audit.parameters import REQUIRED, Parametrised, param


class _Own(Parametrised):
    data: tuple[Any, ...] = param(REQUIRED, "Files or folders of readings.", key="file", positional=True)
    defense: Any = param(REQUIRED, "The defense, as name:key=value, with + to chain.")
    out: str = param(REQUIRED, "The release: a .parquet or a .csv file.")
    audit: Any = param(None, "results.json of an audit of this defense, whose verdict goes beside the release.")
    key: str | None = param(None, "CSV file to write with each home's pseudonym. Without it, no key is kept.")
    labels: Any = param(None, "CSV with household_id and the column that aggregate groups by.")
    name_sums: bool = param(False, "Name each sum after its value in that column, not by a pseudonym.")
    groups: str | None = param(None, "File that remembers the groups. Default: ~/.local/state/meter-audit/groups.npz.")
    scheduler: str | None = param(None, ComputeOptions.params["scheduler"].help)


class ProtectOptions(_Own, FileOptions):
    """The options of `audit protect`. There is no seed: whoever knew it could take the noise out again."""
