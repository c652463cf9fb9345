"""The options of `audit protect` and `audit releases`."""

from typing import Any

from audit.hints import FileOptions
from audit.options import ComputeOptions
from audit.parameters import REQUIRED, Parametrised, param


class AccountOptions(Parametrised):
    """The options of `audit releases`."""

    groups: str | None = param(None, "The account of all releases. Default: ~/.local/state/meter-audit/groups.npz.")
    forget: str | None = param(None, "Id of a release that was never handed out, to drop from the account.")


class _Own(Parametrised):
    data: tuple[Any, ...] = param(REQUIRED, "Files or folders of readings.", key="file", positional=True)
    defense: Any = param(REQUIRED, "The defense, as name:key=value, with + to chain.")
    out: str = param(REQUIRED, "The release: a .parquet or a .csv file.")
    audit: Any = param(None, "results.json of an audit of this defense on these readings. A proof needs none.")
    accept_risk: str | None = param(None, "Write a release that does not hold, with this reason in its note.")
    max_risk: float | None = param(None, "Highest risk that still holds (the audit's, or 0.1).", above=0, below=1)
    max_exposed: float | None = param(
        None, "Highest share of homes singled out that still holds (the audit's, or 0.01).", above=0, below=1
    )
    interval_minutes: int | None = param(
        None, "Interval of the input. A guarantee needs it, with --from and --to.", low=1, high=1440
    )
    key: str | None = param(None, "CSV file to write with each home's pseudonym. Without it, no key is kept.")
    labels: Any = param(None, "CSV with household_id and the column that the sums go by.")
    name_sums: bool = param(False, "Name each sum after its value in that column, not by a pseudonym.")
    groups: str | None = param(None, AccountOptions.params["groups"].help)
    scheduler: str | None = param(None, ComputeOptions.params["scheduler"].help)


class ProtectOptions(_Own, FileOptions):
    """The options of `audit protect`. There is no seed: whoever knew it could take the noise out again."""
