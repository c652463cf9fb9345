"""What an audit found about the defense that is about to be released, and whether it was of the same data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from audit.contracts import Defense
from audit.data.readings import Fleet, Ids
from audit.errors import AuditError
from audit.plugins.digests import code_digest
from audit.publishing.options import ProtectOptions
from audit.readers import Labels, open_fleet
from audit.results.results import Results
from audit.scoring.verdicts import Limits
from audit.study.fingerprint import fingerprint, readings_digest


@dataclass(frozen=True, eq=False)
class Evidence:
    """One defense's entry in results.json, with the terms on which it was judged."""

    entry: dict[str, Any]
    limits: Limits
    public: list[str]
    same_code: bool

    @classmethod
    def of(cls, results: Any, defense: Defense) -> Self:
        """For exactly this defense, with every parameter the same."""
        record = (results if isinstance(results, Results) else Results.load(results)).record
        entries, settings = {entry["defense"]: entry for entry in record["defenses"]}, record["settings"]
        if defense.spec not in entries:
            raise AuditError(f"--audit holds no verdict on {defense.spec}, only on: {'; '.join(entries)}.")
        entry, code = entries[defense.spec], code_digest(defense)
        limits = Limits(settings["max_risk"], settings["max_exposed"])
        return cls(entry, limits, list(settings.get("public") or []), code is not None and entry.get("code") == code)

    def audited(
        self, options: ProtectOptions, defense: Defense, fleet: Fleet, columns: Mapping[str, Ids]
    ) -> Fleet | None:
        """The homes as the audit had them, or None if it was of other data."""
        if self._is_of(fleet, columns):
            return fleet
        if options.interval_minutes is None or not self.entry.get("fingerprint"):
            return None
        try:  # an audit takes its grid from the readings, and leaves out homes without any
            inferred, _ = open_fleet(options.data, options)
            return inferred if self._is_of(inferred, grouping_columns(options, defense, inferred)) else None
        except AuditError:
            return None

    def _is_of(self, fleet: Fleet, columns: Mapping[str, Ids]) -> bool:
        return self.entry.get("fingerprint") == fingerprint(readings_digest(fleet), list(columns), columns)


def grouping_columns(options: ProtectOptions, defense: Defense, fleet: Fleet) -> dict[str, Ids]:
    """Each home's value in the columns of --labels that the defense groups by."""
    if not defense.group_columns or options.labels is None:
        return {}
    labels = Labels(options.labels, fleet.ids)
    return {name: labels.text(name) for name in defense.group_columns}
