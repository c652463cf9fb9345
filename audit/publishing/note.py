"""The small file beside a release. It travels with it, so under a guarantee it holds no figure from the readings."""

import logging
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

import numpy as np

import audit
from audit.contracts import Defense
from audit.data.readings import Fleet, Readings
from audit.publishing.entry import NO_GROUP, Entry
from audit.publishing.exact_noise import certified
from audit.publishing.gate import Verdict
from audit.publishing.rows import Rows
from audit.publishing.spending import outside_total, total_of
from audit.releases.blocks import group_rule

FORMAT = 1
_OF_A_CLAIM = ("epsilon", "delta", "unit", "household_epsilon", "claimed", "risk_bound", "exposed_bound")

log = logging.getLogger("audit")


def describe(
    new: Entry, earlier: Sequence[Entry], defense: Defense, guarantee: Mapping[str, Any] | None, verdict: Verdict
) -> dict[str, Any]:
    """What the release is, on what terms it holds, and what was released of its homes before."""
    homes, covers = new.groups != NO_GROUP, verdict.covers
    if covers and new.guarantee:  # an audit counts only the homes that have enough readings
        covers = {name: value for name, value in covers.items() if name != "households"}
    return {
        "format": FORMAT,
        "version": audit.__version__,
        "id": new.id,
        "defense": defense.spec,
        "kind": new.kind,
        "verdict": verdict.word,
        "basis": verdict.basis,
        "reason": verdict.reason,
        "accepted_risk": new.accepted_risk,
        "max_risk": verdict.limits.risk,
        "max_exposed": verdict.limits.exposed,
        "public": verdict.public,
        "verdict_covers": covers,
        "guarantee": _stated(guarantee),
        "total": total_of([*earlier, new], homes),
        "outside_total": outside_total(earlier),
        "caution": " ".join(_cautions(new, earlier, defense, verdict)),
    }


def _stated(guarantee: Mapping[str, Any] | None) -> dict[str, Any] | None:
    if not guarantee:
        return None
    if guarantee["claimed"]:  # its other figures may come from the readings
        return {name: guarantee.get(name) for name in _OF_A_CLAIM} | {"opendp": None}
    return {**guarantee, "opendp": certified(dict(guarantee))}


def _cautions(new: Entry, earlier: Sequence[Entry], defense: Defense, verdict: Verdict) -> list[str]:
    if new.guarantee:
        said = ["The guarantee takes the period, the interval, the list of homes and their groups as public."]
    else:
        said = ["This release has no formal guarantee."]
    if "membership" in verdict.public:
        said.append("The verdict assumes that who is in which sum is known anyway.")
    if defense.group_columns and new.guarantee:
        said.append("It bounds what a home's own readings add: what a whole group has in common still shows.")
    said.append("Privacy loss adds up over releases: `total` is that of these homes' releases with a guarantee so far.")
    if outside_total(earlier):
        said.append("What the releases in `outside_total` give away comes on top, and has no such bound.")
    return said


def shape_of(block: Readings) -> dict[str, Any]:
    """The grid of the release to which this block belongs."""
    return {"first_day": block.first_day.isoformat(), "days": block.days, "interval_minutes": block.interval_minutes}


def about_sums(defense: Defense, fleet: Fleet, rows: Rows, private: bool) -> dict[str, Any]:
    """The size of each sum. Without a guarantee, also its withheld days and whether it meets the rule for sums."""
    rule = group_rule(defense, fleet, rows.row_of_home)
    if rule:
        log.info("%(passing)d of %(groups)d sums meet the %(name)s rule, which is no guarantee.", dict(rule))
    sizes = np.bincount(rows.row_of_home[rows.row_of_home != NO_GROUP]).tolist()
    log.info("Each sum has %s homes.", " to ".join(f"{size:,}" for size in sorted({min(sizes), max(sizes)})))
    sums: dict[str, dict[str, Any]] = {name: {"homes": homes} for name, homes in zip(rows.names, sizes, strict=True)}
    for row, day in np.argwhere(rows.withheld).tolist() if rows.withheld is not None else ():
        sums[rows.names[row]].setdefault("withheld_days", []).append((fleet.first_day + timedelta(day)).isoformat())
    if private or not rule:  # whether a group passes depends on its readings, without noise
        return {"sums": sums}
    for each, found in zip(sums.values(), rule.pop("each"), strict=True):
        each["passes"] = found["passes"]
    return {"group_rule": rule, "sums": sums}
