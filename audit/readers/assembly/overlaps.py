"""Files often give the same energy twice: totals beside tariffs, registers beside consumption, days beside hours."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from audit.data.readings import MINUTES_PER_DAY
from audit.readers.assembly.series import GAP, Axis, SeriesReader
from audit.readers.records import Channel, Records
from audit.readers.vocabulary import BOTH_WAYS, Meaning, Rank

Series = list[tuple[Meaning, Records]]


class _Standing(NamedTuple):
    """Series of one standing add up. Of two that overlap, the one that sorts first is used."""

    is_daily: bool
    is_generation: bool
    is_register: bool
    is_power: bool
    rank: Rank


_Kept = list[tuple[_Standing, Meaning, Records]]


def without_overlaps(found: Iterable[tuple[Channel, Records]], reader: SeriesReader) -> Series:
    """The series that add up to what the homes drew and fed in."""
    merged, gaps = defaultdict(list), []
    for (meaning, _, is_power, *_), records in found:
        if meaning == GAP:
            gaps.append((GAP, records))
            continue
        is_daily = bool(np.min(records.lengths) == MINUTES_PER_DAY)
        standing = _Standing(is_daily, meaning.direction == "generation", meaning.register, is_power, meaning.rank)
        merged[standing, meaning].append(records)
    kept: _Kept = []
    for standing, meaning in sorted(merged):
        parts = merged[standing, meaning]
        records = parts[0]
        if len(parts) > 1:
            records = reader.without_repeats(Records.joined(parts))
            records = records.where(~np.isnan(records.values))
        if meaning.direction == "net" and len(records.values):
            records = _beside(records, kept, standing)
        if meaning.part == BOTH_WAYS.part and len(records.values):
            records = records._replace(values=records.values - np.nan_to_num(_at(records, kept, "export")))
        for better, its_meaning, its_records in kept:
            if better != standing and len(records.values) and _includes(its_meaning, meaning):
                records = records.where(~_repeated(its_records, records, better, standing, reader.axis))
        if len(records.values):
            kept.append((standing, meaning, records))
    return [(meaning, records) for _, meaning, records in kept] + gaps


def _beside(net: Records, kept: _Kept, standing: _Standing) -> Records:
    """Net readings beside one direction alone give the other. Export is added back, so that it counts once."""
    drawn, fed_in = _at(net, kept, "import"), _at(net, kept, "export")
    is_implied = np.isnan(fed_in) & (drawn > net.values) & (net.values < 0)
    if is_implied.any():
        kept.append(
            (standing, Meaning("export", rank=Rank.NET), net._replace(values=drawn - net.values).where(is_implied))
        )
    return net._replace(values=net.values + np.abs(np.nan_to_num(fed_in)))


def _at(records: Records, kept: _Kept, direction: str) -> np.ndarray:
    """The sum of this direction's series in the intervals of these records, or NaN where they have nothing."""
    sums, counts = np.zeros((2, len(records.values)))
    for other in (each for _, meaning, each in kept if meaning.direction == direction):
        rows = (records.minutes.searchsorted(other.minutes, "right") - 1).clip(0)
        within = records.where(rows)
        is_within = (within.minutes <= other.minutes) & (
            other.minutes + other.lengths <= within.minutes + within.lengths
        )
        sums += np.bincount(rows, other.values * is_within, len(sums))
        counts += np.bincount(rows, is_within, len(sums))
    return np.where(counts > 0, sums, np.nan)


def _includes(better: Meaning, other: Meaning) -> bool:
    if other.direction == "generation" or better.direction == "net":
        return better.direction != "import"
    if better.direction != other.direction.replace("net", "import"):
        return False
    is_controlled = better.rank == Rank.CONTROLLED, other.rank == Rank.CONTROLLED  # a circuit of its own
    return better.rank == Rank.TOTAL or is_controlled[0] == is_controlled[1]


def _repeated(better: Records, other: Records, first: _Standing, second: _Standing, axis: Axis) -> np.ndarray:
    """Which of the other records only repeat the better ones."""
    if second.is_generation and not first.is_generation:  # the roof's whole output is not what is fed in
        return np.isin(other.minutes // axis.span, np.unique(better.minutes[better.values != 0] // axis.span))
    if second.rank != Rank.TARIFF or first[:-1] != second[:-1]:
        return np.isin(other.minutes // MINUTES_PER_DAY, better.minutes // MINUTES_PER_DAY)
    beside = better.where((better.minutes.searchsorted(other.minutes, "right") - 1).clip(0))
    is_covered = (beside.minutes <= other.minutes) & (other.minutes < beside.minutes + beside.lengths)
    # `Import` beside `Night` is no total if it is often the smaller.
    is_smaller = is_covered & (np.abs(beside.values) < 0.9 * np.abs(other.values))
    return is_covered & (first.rank == Rank.TOTAL or is_smaller.sum() <= np.count_nonzero(other.values) / 20)
