"""Wall-clock stamps in a known zone, where one hour is skipped each year and one comes twice."""

from collections import defaultdict
from zoneinfo import ZoneInfo

import numpy as np

from audit.data.readings import MINUTES_PER_DAY
from audit.readers.clocks import wall_offsets, zone_changing_at
from audit.readers.records import Channel, Records, Store
from audit.readers.refusals import Unclear


def on_the_clock(records: Records, store: Store) -> Records:
    """Counted slots as times of day. Those beyond the day's end are left out, unless it may have had 25 hours."""
    slots = records.minutes % MINUTES_PER_DAY
    days, is_beyond = records.minutes - slots, slots * records.lengths >= MINUTES_PER_DAY
    lost = days[is_beyond & (np.nan_to_num(records.values) != 0)]
    if not store.zone and not store.public_interval:
        for day in np.unique(lost).tolist():
            if zone := zone_changing_at(day + 60, within_minutes=180):
                raise Unclear(
                    "A day has more slots than 24 hours. If the clocks went back, give your zone.", timezone=zone
                )
    store.counts["beyond_the_day"] += len(lost)
    return records._replace(minutes=days + slots * records.lengths).where(~is_beyond)


class WallClock:
    """Stores one table's records in UTC. Those around a clock change are held back until all of them are known."""

    def __init__(self, store: Store, zone: ZoneInfo, is_newest_first: bool) -> None:
        self.store, self.zone, self.is_newest_first = store, zone, is_newest_first
        self.held: dict[Channel, list[Records]] = defaultdict(list)
        self.held_days: dict[tuple[Channel, int, int], list[Records]] = defaultdict(list)  # by home and day

    def _is_repeated(self, minutes: np.ndarray) -> np.ndarray:
        return np.greater(*wall_offsets(minutes, self.zone))

    def add(self, channel: Channel, records: Records) -> None:
        channel.clock.saw(0)
        if not len(records.values):
            return
        before, after = wall_offsets(records.minutes, self.zone)
        held = (before > after) | self._is_repeated(records.minutes - 1)
        if held.any():
            self.held[channel].append(records.where(held))
        # Tables of fixed width fill the skipped hour with zeros.
        is_filler = (before < after) & (records.values == 0) & (not channel.clock.at_end)
        self.store.add(channel, records._replace(minutes=records.minutes - before).where(~held & ~is_filler))

    def add_counted(self, channel: Channel, records: Records) -> None:
        """Of records whose stamp is their day's start plus their slot's number."""
        days = records.minutes - records.minutes % MINUTES_PER_DAY
        changes = wall_offsets(days, self.zone)[0] != wall_offsets(days + MINUTES_PER_DAY, self.zone)[0]
        self.add(channel, on_the_clock(records.where(~changes), self.store))
        rows, homes = defaultdict(list), np.broadcast_to(records.homes, len(days))
        for row in np.flatnonzero(changes & ~np.isnan(records.values)).tolist():
            rows[channel, int(homes[row]), int(days[row])].append(row)
        for key, own in rows.items():
            self.held_days[key].append(records.where(own))

    def _add_changing_day(self, channel: Channel, day: int, records: Records) -> None:
        """Slots that are counted straight through follow one another. Others are numbered as the clock shows."""
        length, slots = records.lengths, records.minutes - day
        before, after = wall_offsets(day + np.arange(0, MINUTES_PER_DAY + 1, length), self.zone)
        usual, skipped = MINUTES_PER_DAY // length, int(before[-1] - before[0]) // length
        if skipped > 0 and slots.max() >= usual - skipped:  # some numbers were passed over, not always the clock's
            is_absent = np.bincount(slots, minlength=usual) == 0
            holes = np.flatnonzero(np.convolve(is_absent, np.ones(skipped), "valid") == skipped)
            if len(near := holes[np.abs(holes - np.argmax(before < after)) <= skipped]):
                slots = slots - skipped * (slots > near[0])
        is_straight = slots.max() < usual - skipped if skipped > 0 else slots.max() >= usual
        if not is_straight:
            return self.add(channel, on_the_clock(records, self.store))
        is_within = slots < usual - skipped
        self.store.counts["beyond_the_day"] += int((~is_within).sum())
        return self.store.add(channel, records._replace(minutes=day - before[0] + slots * length).where(is_within))

    def finish(self) -> None:
        for (channel, _, day), parts in self.held_days.items():
            self._add_changing_day(channel, day, Records.joined(parts))
        for channel, parts in self.held.items():
            records = Records.joined(parts).where(slice(None, None, -1 if self.is_newest_first else 1))
            is_repeated = self._is_repeated(records.minutes)
            before, after = wall_offsets(records.minutes - ~is_repeated, self.zone)
            offsets = np.where(_is_second_pass(records, is_repeated), after, before)
            self.store.add(channel, records._replace(minutes=records.minutes - offsets))


def _is_second_pass(records: Records, is_repeated: np.ndarray) -> np.ndarray:
    """Which of these records, oldest first, fall after the clocks went back.

    Those not within the repeated hour close it: some meters write 03:00 twice, where most write 02:00 twice.
    """
    homes, values = np.broadcast_to(records.homes, len(is_repeated)), np.nan_to_num(records.values, nan=np.inf)
    rows = defaultdict(list)
    seconds = np.broadcast_to(records.seconds, len(homes)) / 60
    for row, key in enumerate(zip(homes.tolist(), (records.minutes + seconds).tolist(), strict=True)):
        rows[key].append(row)
    second = np.ones(len(homes), bool)
    for (home, minute), same in rows.items():
        if is_repeated[same[0]] or max(1, len(rows.get((home, minute - 60), ()))) < len(same):
            second[same] = values[same] != values[same[0]]  # past two rows, equal ones are duplicates
            second[same[-1]] |= len(same) > 1 and not second[same].any()
    return second
