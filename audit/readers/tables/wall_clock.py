"""Wall-clock stamps in a known zone, where one hour is skipped each year and one comes twice."""

from collections import defaultdict
from zoneinfo import ZoneInfo

import numpy as np

from audit.readers.clocks import wall_offsets
from audit.readers.records import Channel, Records, Store


class WallClock:
    """Stores one table's records in UTC. Those of a repeated hour are held back until all of them are known."""

    def __init__(self, store: Store, zone: ZoneInfo, first_minutes: np.ndarray) -> None:
        self.store, self.zone = store, zone
        self.is_newest_first = np.sign(np.diff(first_minutes)).sum() < 0
        self.held: dict[Channel, list[Records]] = defaultdict(list)

    def _is_repeated(self, minutes: np.ndarray) -> np.ndarray:
        return np.greater(*wall_offsets(minutes, self.zone))

    def add(self, channel: Channel, records: Records) -> None:
        channel.clock.saw(0)
        before, after = wall_offsets(records.minutes, self.zone)
        held = before > after
        if channel.clock.at_end:
            held |= self._is_repeated(records.minutes - 1)
        if held.any():
            self.held[channel].append(records.where(held))
        # Tables of fixed width fill the skipped hour with zeros.
        is_filler = (before < after) & (records.values == 0) & (not channel.clock.at_end)
        self.store.add(channel, records._replace(minutes=records.minutes - before).where(~held & ~is_filler))

    def finish(self) -> None:
        for channel, parts in self.held.items():
            records = Records.joined(parts).where(slice(None, None, -1 if self.is_newest_first else 1))
            is_repeated = self._is_repeated(records.minutes)
            before, after = wall_offsets(records.minutes - ~is_repeated, self.zone)
            offsets = np.where(_is_second_pass(records, is_repeated), after, before)
            self.store.add(channel, records._replace(minutes=records.minutes - offsets))


def _is_second_pass(records: Records, is_repeated: np.ndarray) -> np.ndarray:
    """Which of these records, oldest first, fall after the clocks went back.

    Those not within the repeated hour are end stamps that close it: some meters write 02:15 to 03:00 twice,
    where most write 02:00 to 02:45 twice.
    """
    homes, values = np.broadcast_to(records.homes, len(is_repeated)), np.nan_to_num(records.values, nan=np.inf)
    rows = defaultdict(list)
    for row, key in enumerate(zip(homes.tolist(), records.minutes.tolist(), strict=True)):
        rows[key].append(row)
    second = np.ones(len(homes), bool)
    for (home, minute), same in rows.items():
        if is_repeated[same[0]] or len(rows.get((home, minute - 60), ())) < len(same):
            second[same] = values[same] != values[same[0]]  # past two rows, equal ones are duplicates
            second[same[-1]] |= len(same) > 1 and not second[same].any()
    return second
