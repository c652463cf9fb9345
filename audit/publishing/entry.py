"""One release, as the account records it."""

import secrets
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from typing import Any

import numpy as np

from audit.data.readings import Ints

NO_GROUP = -1
DROWNING_MU = 1.0  # up to here the noise is at least as large as all that one home can contribute


@dataclass(frozen=True, eq=False, kw_only=True)
class Entry:
    """A release of readings, or a private model."""

    id: str = field(default_factory=lambda: f"r{secrets.token_hex(4)}")
    made: str | None = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    file: str | None = None
    defense: str | None  # None if an earlier version made the release, and kept only its groups
    kind: str
    start_day: int  # as date.toordinal counts
    stop_day: int
    verdict: str | None = None
    basis: str | None = None
    accepted_risk: str | None = None
    guarantee: dict[str, Any] | None = None  # for a whole household; never one that is only claimed

    # Of sums only:
    grouping: str = ""  # releases with the same text continue each other's groups and names
    size: int = 0  # the fewest homes in a sum
    recipe: str | None = None  # a keyed digest of how exact sums were made
    plain: bool = False  # whether each day's values follow from that day's sums of the readings as they are

    groups: Ints  # for each home of the account: its sum, 0 if there are no sums, or NO_GROUP if it took no part
    digests: Ints = field(default_factory=lambda: np.empty((0, 0), np.uint32))  # of the readings under exact sums

    @property
    def mu(self) -> float | None:
        """What it adds to the total of each of its homes. A model's ε is of another kind, and adds nothing."""
        return self.guarantee["mu"] if self.guarantee and self.kind != "model" else None

    @property
    def subtractable(self) -> bool:
        """Whether its rows have so little noise that arithmetic with another release's could show one home."""
        return self.kind in ("series", "sums") and (self.mu is None or self.mu > DROWNING_MU)

    def shares_homes(self, other: "Entry") -> bool:
        return bool(((self.groups != NO_GROUP) & (other.groups != NO_GROUP)).any())

    def shared_days(self, other: "Entry") -> range:
        return range(max(self.start_day, other.start_day), min(self.stop_day, other.stop_day))

    def outline(self) -> dict[str, Any]:
        """What another release's note may say of this one."""
        first_day, days = date.fromordinal(self.start_day).isoformat(), self.stop_day - self.start_day
        return {"id": self.id, "defense": self.defense, "kind": self.kind, "first_day": first_day, "days": days}
