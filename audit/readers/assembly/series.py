"""From the records of one channel to energy in intervals: duplicates, lengths, registers, power and end stamps.

The homes of a block lie one after another on a single axis of minutes, so every step is one array operation.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from audit.data.readings import MINUTES_PER_DAY
from audit.errors import AuditError
from audit.readers.clocks import Clock
from audit.readers.records import Channel, Records
from audit.readers.vocabulary import Meaning

MONTHLY = "The readings lie more than a day apart, like monthly bills. They must be daily or finer."
GAP = Meaning("gap")  # of records that say where a reading is known to be missing
_LEAST_MINUTE_SECONDS = 50  # between stamps that are meant to be a minute apart
_MONTH_MINUTES = 27 * MINUTES_PER_DAY


class Axis(NamedTuple):
    origin: int  # the minute at which each home's stretch begins
    span: int  # minutes in a stretch

    @property
    def days(self) -> int:
        return self.span // MINUTES_PER_DAY


class Clash(Exception):
    """Two readings claim one place on the axis."""

    def __init__(self, position: int, kind: str) -> None:
        self.position, self.kind = int(position), kind


def _one_or_many(lengths: np.ndarray, repeats: Any = 1) -> Any:
    return int(lengths[0]) if (lengths == lengths[0]).all() else np.repeat(lengths.astype(np.int32), repeats)


@dataclass
class SeriesReader:
    """Learns from each block what a later, sparser one could not tell."""

    axis: Axis
    drops_conflicts: bool = False
    stated_interval: int | None = None  # taken where a home's own stamps do not show another
    counts: Counter[str] = field(default_factory=Counter)
    gaps: dict[Clock, Counter[int]] = field(default_factory=lambda: defaultdict(Counter))
    registers: set[Channel] = field(default_factory=set)

    def energies(self, found: list[tuple[Channel, Records]]) -> Iterator[tuple[Channel, Records]]:
        """From stamps on the axis to starts on it, with kWh and lengths, and no blanks."""
        series = []
        for channel, whole in found:
            for part in self._by_length(whole):
                records = self._with_lengths(channel, part)
                is_blank = np.isnan(records.values)
                if channel.is_required and is_blank.any():
                    yield channel._replace(meaning=GAP), records.where(is_blank)
                if not is_blank.all():
                    series.append((channel, self._on_grid(records.where(~is_blank) if is_blank.any() else records)))
        self.registers |= {channel for channel, records in series if self._counts_up(channel, records)}
        counting = {channel.clock for channel in self.registers}
        for channel, records in series:
            is_register = channel in self.registers or (channel.clock in counting and self._is_still(channel, records))
            if is_register:
                self.counts["unnamed_registers"] += not channel.meaning.register
                records = _rises(records, channel.clock)
            elif channel.clock.at_end:
                records = records._replace(minutes=records.minutes - records.lengths)
            if channel.is_power and not is_register:
                records = records._replace(values=records.values * (records.lengths / 60))
            if (is_blank := np.isnan(records.values)).any():  # conflicts that were dropped
                records = records.where(~is_blank)
            if len(records.values):
                yield channel._replace(meaning=channel.meaning._replace(register=is_register)), records

    def without_repeats(self, records: Records, ticks_per_minute: int = 1) -> Records:
        """Sorted, and one record a stamp: the latest revision, and a number before a blank."""
        if (records.minutes[1:] > records.minutes[:-1]).all():
            return records
        records = records.in_order()
        same = records.minutes[1:] == records.minutes[:-1]
        if not same.any():
            return records
        involved = np.append(same, False) | np.append(False, same)
        rows = np.flatnonzero(involved)
        revisions = np.broadcast_to(records.revisions, len(involved))
        is_blank = np.isnan(records.values[rows])
        # A blank in a later revision withdraws a reading, but a blank beside a substitute (-1) is why that exists.
        ranks = np.where(is_blank & (revisions[rows] <= 0), -np.inf, revisions[rows])
        rows = rows[np.lexsort((~is_blank, ranks, records.minutes[rows]))]
        lasts = np.flatnonzero(np.append(np.diff(records.minutes[rows]) > 0, True))
        winners = np.repeat(rows[lasts], np.diff(lasts, prepend=-1))
        losers = (rows != winners) & ~np.isnan(records.values[rows])
        is_equal = np.isclose(records.values[rows], records.values[winners], rtol=2e-7, atol=1e-9)
        clashes = losers & ~is_equal & (revisions[rows] == revisions[winners])
        if clashes.any():
            if not self.drops_conflicts:
                raise Clash(records.minutes[rows[clashes][0]] // ticks_per_minute, "with different values")
            records = records._replace(values=records.values.copy())
            records.values[winners[clashes]] = np.nan
        self.counts["conflicts"] += int(clashes.sum())
        self.counts["duplicates"] += int((losers & is_equal).sum())
        self.counts["revised"] += int((losers & ~is_equal & ~clashes).sum())
        involved[winners] = False
        return records.where(~involved)

    def _by_length(self, records: Records) -> list[Records]:
        """Daily readings apart from finer ones, since they may be copies. Longer ones are of no use."""
        if np.max(records.lengths) < MINUTES_PER_DAY:
            return [records]
        lengths = np.broadcast_to(records.lengths, len(records.values))
        self.counts["monthly"] += int((lengths > MINUTES_PER_DAY).sum())
        return [records.where(rows) for rows in (lengths < MINUTES_PER_DAY, lengths == MINUTES_PER_DAY) if rows.any()]

    def _with_lengths(self, channel: Channel, records: Records) -> Records:
        if np.any(records.seconds):
            records = self._whole_minutes(channel, records)
        records = self.without_repeats(records)
        if np.min(records.lengths) == 0:
            inferred = self._lengths(channel.clock, records.minutes)
            lengths = np.where(records.lengths, records.lengths, inferred) if np.ndim(records.lengths) else inferred
            records = records._replace(lengths=lengths)
        if np.ndim(records.lengths):
            records = records._replace(lengths=_one_or_many(records.lengths))
        if np.max(records.lengths) > MINUTES_PER_DAY:
            is_monthly = np.broadcast_to(records.lengths > MINUTES_PER_DAY, len(records.values))
            self.counts["monthly"] += int(is_monthly.sum())
            return records.where(~is_monthly)
        return records

    def _whole_minutes(self, channel: Channel, records: Records) -> Records:
        """Homes that are read several times a minute get one record a minute. Other seconds are only jitter."""
        seconds = records.minutes.astype(np.int64) * 60 + records.seconds
        bounds = records.minutes.searchsorted(np.arange(records.minutes[-1] // self.axis.span + 2) * self.axis.span)
        homes = []
        for rows in map(slice, bounds[:-1], bounds[1:]):
            own, steps = records.where(rows)._replace(seconds=0), np.diff(np.sort(seconds[rows]))
            if steps.any() and np.median(steps[steps > 0]) < _LEAST_MINUTE_SECONDS:
                own = self.without_repeats(own._replace(minutes=seconds[rows]), ticks_per_minute=60)
                own = _by_minute(
                    own, channel, self._counts_up(channel, own._replace(minutes=own.minutes // 60, lengths=1))
                )
            homes.append(own)
        return Records.joined(homes)

    def _on_grid(self, records: Records) -> Records:
        snapped = (records.minutes + (records.lengths - 1) // 2) // records.lengths * records.lengths
        if (moved := snapped != records.minutes).any():
            self.counts["off_grid"] += int((moved & (records.lengths < MINUTES_PER_DAY)).sum())
            return self.without_repeats(records._replace(minutes=snapped))
        return records

    def _lengths(self, clock: Clock, minutes: np.ndarray) -> Any:
        """Each record's length, from the gaps between stamps.

        A long run of equal gaps is an interval; a short one is missing readings, and takes the interval beside it.
        """
        gaps = np.zeros(len(minutes), minutes.dtype)
        np.subtract(minutes[1:], minutes[:-1], out=gaps[1:] if clock.at_end else gaps[:-1])
        firsts = np.append(0, np.flatnonzero(gaps[1:] != gaps[:-1]) + 1)
        runs, gaps, homes = np.diff(firsts, append=len(gaps)), gaps[firsts], minutes[firsts] // self.axis.span
        is_within = (gaps > 0) & ((minutes[firsts] + (-gaps if clock.at_end else gaps)) // self.axis.span == homes)
        kinds, which = np.unique(gaps[is_within], return_inverse=True)
        self.gaps[clock].update(dict(zip(kinds.tolist(), np.bincount(which, runs[is_within]).tolist(), strict=True)))
        usual = self.stated_interval or self._usual(clock)

        is_all = runs + 1 == np.bincount(homes, runs)[homes]
        is_long = (runs >= 20) | ((runs >= 5) & (runs * gaps >= MINUTES_PER_DAY))
        is_sure = (
            is_within
            & (MINUTES_PER_DAY % np.maximum(gaps, 1) == 0)
            & (is_long | ((runs >= 3) & (is_all | (gaps < usual))))
        )
        numbers = np.arange(len(runs))
        before = np.maximum.accumulate(np.where(is_sure, numbers, 0))
        after = np.minimum.accumulate(np.where(is_sure, numbers, len(runs) - 1)[::-1])[::-1]
        beside = np.min([np.where(is_sure[at] & (homes[at] == homes), gaps[at], 9999) for at in (before, after)], 0)
        near, far = (
            np.bincount(homes, runs * is_within * side) for side in (gaps < _MONTH_MINUTES, gaps >= _MONTH_MINUTES)
        )
        unsure = np.where((near == 0) & (far > 1), _MONTH_MINUTES, usual)[homes]
        return _one_or_many(np.where(beside > MINUTES_PER_DAY, unsure, beside), runs)

    def _usual(self, clock: Clock) -> int:
        seen = self.gaps[clock] or sum(self.gaps.values(), Counter())
        if not seen:
            raise AuditError("No home has two readings, so their interval is unknown.")
        usual = min(seen, key=lambda gap: (-seen[gap], gap))
        if min(seen) > MINUTES_PER_DAY + 60 or (usual > MINUTES_PER_DAY + 60 and MINUTES_PER_DAY not in seen):
            raise AuditError(MONTHLY)
        if usual < MINUTES_PER_DAY - 60 and MINUTES_PER_DAY % usual:
            raise AuditError(f"The stamps are mostly {usual} minutes apart, which is no regular part of a day.")
        return usual if usual < MINUTES_PER_DAY - 60 else MINUTES_PER_DAY

    def _steps(self, records: Records) -> tuple[np.ndarray, np.ndarray]:
        """Some changes from one value to the next within a home, and the values before them."""
        count = len(records.values) - 1
        rows = np.arange(count) if count < 5000 else np.random.default_rng(0).integers(count, size=5000)
        rows = rows[records.minutes[rows] // self.axis.span == records.minutes[rows + 1] // self.axis.span]
        return records.values[rows + 1] - records.values[rows], records.values[rows]

    def _counts_up(self, channel: Channel, records: Records) -> bool:
        """Whether these are the states of a register. Headers often do not say, and sometimes mislead."""
        if channel.is_power or channel.is_per_interval:
            return False
        steps, values = self._steps(records)
        rises, falls = steps[steps > 0], int((steps < 0).sum())
        if channel.meaning.register:
            return falls <= len(steps) / 4 or bool(np.abs(steps).mean() < np.abs(values).mean() / 10)
        if len(rises) < 2 or falls > len(rises) / 20:
            return False
        if len(rises) < 12:  # a few readings may well rise by chance
            return bool(np.median(values) > 500 * np.median(rises))
        is_absurd = values.max() * 60 / np.min(records.lengths) > 20  # kW
        return bool(np.median(values) > 100 * np.median(rises) or (is_absurd and rises.std() > rises.mean() / 100))

    def _is_still(self, channel: Channel, records: Records) -> bool:
        """A register that hardly moves is known only by those beside it."""
        steps, values = self._steps(records)
        return not channel.is_power and bool((steps >= 0).all() and values.any())


def _by_minute(records: Records, channel: Channel, is_register: bool) -> Records:
    """From records stamped in seconds: the sum of energy, the mean of power, or the first state of a register."""
    at_end = channel.clock.at_end and not is_register
    minutes = (records.minutes + 59 * at_end) // 60
    firsts = np.flatnonzero(np.diff(minutes, prepend=-1))
    counts, sums = np.diff(firsts, append=len(minutes)), np.add.reduceat(records.values, firsts, dtype=float)
    steps = np.diff(records.minutes)
    if is_register:
        values = records.values[firsts]
    elif channel.is_power:
        values = sums / counts
    else:  # where stamps are regular, it shows when a minute lacks a part
        is_regular = 60 % steps.min() == 0 and np.median(steps) == steps.min()
        values = np.where(is_regular & (counts * steps.min() < 60), np.nan, sums)
    return Records(0, minutes[firsts].astype(np.int32), values, 1)


def _rises(records: Records, clock: Clock) -> Records:
    """A fall or a gap is missing, and so is the jump back from a single bad state."""
    rises = np.diff(records.values)
    earlier = records.where(slice(None, -1))
    is_back = np.zeros(len(rises), bool)
    is_back[1:] = (rises[:-1] < 0) & (rises[1:] >= -rises[:-1]) & (np.diff(records.minutes)[:-1] <= MINUTES_PER_DAY)
    owners = records.where(slice(1, None)) if clock.has_ends else earlier  # then it was read as its interval ended
    return owners._replace(values=rises).where((np.diff(records.minutes) == earlier.lengths) & (rises >= 0) & ~is_back)
