"""The small file beside a release. It travels with it, so under a guarantee it holds no figure from the readings."""

import logging
from collections.abc import Mapping
from typing import Any

import audit
from audit.contracts import Defense
from audit.data.readings import MINUTES_PER_DAY, Fleet, Ids, Readings
from audit.errors import AuditError
from audit.publishing.exact_noise import certified
from audit.results.results import Results
from audit.study.fingerprint import fingerprint, readings_digest

FORMAT = 1
NOT_AUDITED = "not audited"

log = logging.getLogger("audit")


def audited_entry(results: Any, defense: Defense) -> dict[str, Any]:
    """What the audit in `results` says of exactly this defense, with every parameter the same."""
    record = (results if isinstance(results, Results) else Results.load(results)).record
    entries = {entry["defense"]: entry for entry in record["defenses"]}
    if defense.spec not in entries:
        raise AuditError(f"--audit holds no verdict on {defense.spec}, only on: {'; '.join(entries)}.")
    return entries[defense.spec]


def verdict(entry: dict[str, Any] | None, defense: Defense, fleet: Fleet, columns: Mapping[str, Ids]) -> dict[str, Any]:
    """A verdict reached on other data does not carry over."""
    if entry is None:
        return {"verdict": NOT_AUDITED}
    if entry.get("fingerprint") != fingerprint(readings_digest(fleet), defense.group_columns, columns):
        log.warning("The audit was of other homes, days or groups, so this release counts as not audited.")
        return {"verdict": NOT_AUDITED, "verdict_on_other_data": entry["verdict"]}
    return {"verdict": entry["verdict"], "verdict_covers": entry.get("covers")}


def describe(defense: Defense, fleet: Fleet, sample: Readings) -> dict[str, Any]:
    """`sample` has the release's intervals."""
    guarantee = defense.guarantee(fleet)
    return {
        "format": FORMAT,
        "version": audit.__version__,
        "defense": defense.spec,
        "guarantee": guarantee and guarantee | {"opendp": certified(guarantee)},
        "caution": ("" if guarantee else "This release has no formal guarantee. ")
        + "Privacy loss adds up over releases: the epsilon of several releases of the same homes is their sum, "
        "and one release without a guarantee leaves none.",
        "first_day": fleet.first_day.isoformat(),
        "days": fleet.days,
        "interval_minutes": MINUTES_PER_DAY // sample.slots,
    }
