"""From the clock that a file was written in to local standard time."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np

from audit.data.readings import MINUTES_PER_DAY
from audit.errors import AuditError
from audit.readers.stamps import EPOCH, NONE

_MINUTE = timedelta(minutes=1)
# One zone for each common rule of summer time, as examples in messages
_EXAMPLE_ZONES = (
    "Europe/Vienna",
    "Europe/London",
    "Europe/Helsinki",
    "America/New_York",
    "Australia/Sydney",
    "Pacific/Auckland",
)
_SANE_MINUTES = (-(10**8), 10**9)  # what `datetime` can hold with room to spare


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise AuditError(
            f"The time zone {name!r} is not known. --timezone takes a name such as Europe/Vienna."
        ) from None


@dataclass(eq=False)
class Clock:
    """How to take the stamps of all files of one layout. Later rows can still change it."""

    at_end: bool = False
    has_ends: bool = False  # as well as starts
    offset_minutes: int | None = None  # the smallest seen, where stamps are kept in UTC; else they are as written
    zone: ZoneInfo | None = None

    def saw(self, offset_minutes: int) -> None:
        self.offset_minutes = (
            offset_minutes if self.offset_minutes is None else min(self.offset_minutes, offset_minutes)
        )

    def saw_offsets(self, offsets: np.ndarray) -> None:
        if offsets.min() == NONE:
            raise AuditError("Some stamps have an offset from UTC and others have none.")
        self.saw(int(offsets.min()))

    def shift_minutes(self, latest_minute: int) -> int:
        """What turns a kept stamp into local standard time."""
        if self.offset_minutes is None or self.zone is None:
            return self.offset_minutes or 0
        # Not `dst()`: the zone data has Ireland on standard time in summer.
        year = (EPOCH + int(np.clip(latest_minute, *_SANE_MINUTES)) * _MINUTE).year
        return min(_offsets(self.zone, (datetime(year, month, 1) - EPOCH) // _MINUTE)[0] for month in (1, 7))


@lru_cache(100_000)
def _offsets(zone: ZoneInfo, minute: int) -> tuple[int, int]:
    wall = EPOCH + min(max(minute, _SANE_MINUTES[0]), _SANE_MINUTES[1]) * _MINUTE
    before, after = ((zone.utcoffset(wall.replace(fold=fold)) or timedelta()) // _MINUTE for fold in (0, 1))
    return before, after


def zone_changing_at(minute: int, within_minutes: int) -> str | None:
    """A zone whose clocks skip or repeat this wall-clock minute, or else one that near it."""
    for distance in range(0, within_minutes + 1, 60):
        for name in _EXAMPLE_ZONES:
            if any(len(set(_offsets(ZoneInfo(name), at))) > 1 for at in (minute - distance, minute + distance)):
                return name
    return None


def wall_offsets(minutes: np.ndarray, zone: ZoneInfo) -> tuple[np.ndarray, np.ndarray]:
    """Each stamp's offset before and after a clock change. They differ in a repeated or skipped hour."""
    days = (minutes // MINUTES_PER_DAY).clip(*(edge // MINUTES_PER_DAY for edge in _SANE_MINUTES))
    which = days - (first := int(days.min()))
    around = np.zeros((2, which.max() + 1), np.int32)
    for day in np.flatnonzero(np.bincount(which)).tolist():
        start = (first + day) * MINUTES_PER_DAY
        around[:, day] = _offsets(zone, start - 120)[0], _offsets(zone, start + MINUTES_PER_DAY + 120)[1]
    before, after = around.take(which, axis=1)
    if (changing := before != after).any():
        exact, which = np.unique(minutes[changing], return_inverse=True)
        before[changing], after[changing] = np.array([_offsets(zone, at) for at in exact.tolist()])[which].T
    return before, after
