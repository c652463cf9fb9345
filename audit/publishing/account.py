"""`audit releases`: what was released and how much privacy is spent."""

from pathlib import Path
from typing import Any

import numpy as np

from audit.errors import AuditError
from audit.publishing.entry import NO_GROUP, Entry
from audit.publishing.ledger import Ledger, ledger_at, ledger_path
from audit.publishing.options import AccountOptions
from audit.publishing.spending import outside_total, total_of
from audit.signatures import takes

_SHOWN = ("made", "file", "verdict", "basis", "accepted_risk", "guarantee")


@takes(AccountOptions)
def account(**given: Any) -> dict[str, Any]:
    """Every release, the oldest first, and the `total` guarantee of the home that has spent the most."""
    options = AccountOptions(**given)
    path = ledger_path(options.groups)
    if options.groups and not path.exists():
        raise AuditError(f"There is no file {options.groups}.")
    if options.forget is not None:
        _forget(path, options.forget)
    ledger = Ledger.read(path)
    released = np.zeros(len(ledger.tags), bool)
    for entry in ledger.entries:
        released |= entry.groups != NO_GROUP
    return {
        "file": str(path),
        "households": int(released.sum()),
        "releases": [_described(entry) for entry in ledger.entries],
        "total": total_of(ledger.entries, released),
        "outside_total": [each["id"] for each in outside_total(ledger.entries)],
    }


def _forget(path: Path, release: str) -> None:
    with ledger_at(path) as ledger:
        kept = [entry for entry in ledger.entries if entry.id != release]
        if len(kept) == len(ledger.entries):
            raise AuditError(f"{path} has no release {release!r}. `audit releases` lists their ids.")
        ledger.entries = kept


def _described(entry: Entry) -> dict[str, Any]:
    households = int((entry.groups != NO_GROUP).sum())
    return entry.outline() | {"households": households} | {name: getattr(entry, name) for name in _SHOWN}
