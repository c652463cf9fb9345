"""From the clock that a file was written in to local standard time."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np

from audit.errors import AuditError
from audit.readers.stamps import EPOCH
from audit.readings import MINUTES_PER_DAY

_MINUTE = timedelta(minutes=1)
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
    offset_minutes: int | None = None  # the smallest seen, where stamps are kept in UTC; else they are as written
    zone: ZoneInfo | None = None

    def saw(self, offset_minutes: int) -> None:
        self.offset_minutes = (
            offset_minutes if self.offset_minutes is None else min(self.offset_minutes, offset_minutes)
        )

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


def wall_offsets(minutes: np.ndarray, zone: ZoneInfo) -> tuple[np.ndarray, np.ndarray]:
    """The offset of each wall-clock stamp before and after a clock change. They differ in a repeated or skipped hour."""
    days, which = np.unique(minutes // MINUTES_PER_DAY, return_inverse=True)
    starts = (days * MINUTES_PER_DAY).tolist()
    around = np.array([(_offsets(zone, at - 120)[0], _offsets(zone, at + MINUTES_PER_DAY + 120)[1]) for at in starts])
    before, after = around[which, 0], around[which, 1]
    if (changing := before != after).any():
        exact, which = np.unique(minutes[changing], return_inverse=True)
        before[changing], after[changing] = np.array([_offsets(zone, at) for at in exact.tolist()])[which].T
    return before, after


def second_passes(homes: np.ndarray, minutes: np.ndarray, values: np.ndarray, repeated: np.ndarray) -> np.ndarray:
    """Which of these stamps around a repeated hour, oldest first, fall after the clocks went back.

    `repeated` marks the stamps within the hour. The others are end stamps that close it: some meters write
    02:15 to 03:00 twice, where most write 02:00 to 02:45 twice.
    """
    rows = defaultdict(list)
    for row, key in enumerate(zip(homes.tolist(), minutes.tolist(), strict=True)):
        rows[key].append(row)
    second = np.ones(len(homes), bool)
    for (home, minute), same in rows.items():
        if repeated[same[0]] or len(rows.get((home, minute - 60), ())) < len(same):
            # Past two rows, those that equal the first are its duplicates.
            second[same] = values[same] != values[same[0]]
            second[same[0]] = False
            second[same[-1]] |= len(same) > 1 and not second[same].any()
    return second
