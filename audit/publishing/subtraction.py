"""Exact sums of days that were released before.

Two exact sums over the same homes differ by whatever was not the same in both: a late reading, or a gap that one
recipe treats otherwise than the other. That may be one home, to the watt-hour. So a day of a sum is released again
only if, for every earlier sum of that day with which it shares a home,

- none of the earlier sum's readings has changed, and
- it is the same sum by the same recipe, or both are plain sums and neither has a gap.

The account holds a keyed digest of the readings under each sum and day. In a large release several sums share one,
which can only withhold more.

Exact series can be subtracted from a sum too, which leaves the homes that they lack.
"""

__lazy_modules__ = ["scipy.sparse"]  # slow to import, and only exact sums need it

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array, vstack

from audit.contracts import Defense
from audit.data.readings import Bools, Fleet, Ints, block_rows
from audit.plugins.digests import code_digest
from audit.plugins.registry import is_built_in
from audit.publishing.entry import NO_GROUP, Entry
from audit.publishing.ledger import Ledger
from audit.publishing.refusal import ReleaseRefused

MAX_DIGESTS = 250_000  # of one release: a megabyte
MIN_LEFT = 3  # homes of a sum that series must lack, unless they lack none; of two, either could work out the other
_ADDITIVE = ("none", "coarsen")  # without gaps, these give the same before a sum as after it

log = logging.getLogger("audit")


def with_digests(new: Entry, ledger: Ledger, defense: Defense, fleet: Fleet, places: Ints) -> tuple[Entry, Bools]:
    """A release of exact sums with its recipe and digests, and what must be withheld, as sum × day.

    The sums are in the order of their numbers, and `places` are those of the fleet's homes in the ledger.
    """
    plain = _is_plain(defense)
    # Other recipes may carry something from day to day, so over another period they are not the same.
    recipe = defense.spec if plain else repr((defense.spec, code_digest(defense) or new.id, new.start_day, fleet.days))
    new = replace(new, plain=plain, recipe=ledger.keyed(recipe, 8).hex())
    same_days = [old for old in ledger.related(new) if old.subtractable and old.shared_days(new)]
    series = [old for old in same_days if old.kind == "series"]
    same_days = [old for old in same_days if old.kind == "sums"]
    if any(old.defense is None for old in same_days):
        log.warning(
            "An earlier version released sums of these days, and kept no digests. If a reading has changed since, or "
            "the defense is another, the difference between the two releases can give a home away."
        )
    earlier = [_Sums(old, places, fleet.days) for old in same_days if old.defense is not None]
    own = _Sums(new, places, fleet.days)
    gaps = _tally(fleet, ledger, places, [own, *earlier])

    withheld = np.zeros((own.count, fleet.days), bool)
    for old in earlier:
        days = _shared(new, old.entry)
        withheld[:, days] |= _subtractable(own, old, gaps[:, days], days)
    for each in series:
        withheld[_nearly_covered(new, [other for other in series if other.shared_days(each)]), _shared(new, each)] = (
            True
        )
    return replace(new, digests=own.digests), withheld


def check_series(new: Entry, ledger: Ledger) -> None:
    """Refuse exact series that, taken from an earlier sum, would leave a home that is in no series."""
    same_days = [old for old in ledger.entries if old.subtractable and old.shared_days(new)]
    series = [new, *(old for old in same_days if old.kind == "series")]
    for old in same_days if new.subtractable else ():
        if old.kind == "sums" and (_nearly_covered(old, series) & ~_nearly_covered(old, series[1:])).any():
            raise ReleaseRefused(
                f"Even --accept-risk does not write these series: taken from the sums of {old.id}, they would give "
                "away a home that is not among them. Release later days. If those sums never left the house, drop "
                f"them with audit releases --forget {old.id}."
            )


def _nearly_covered(sums: Entry, series: Sequence[Entry]) -> Bools:
    """The sums of which these series have some homes, and lack only a few."""
    present = sums.groups != NO_GROUP
    _, dense, sizes = np.unique(sums.groups[present], return_inverse=True, return_counts=True)
    lacking = np.ones(len(dense), bool)
    for each in series:
        lacking &= each.groups[present] == NO_GROUP
    left = np.bincount(dense, lacking)
    return (left > 0) & (left < np.minimum(sizes, MIN_LEFT))


def _shared(new: Entry, old: Entry) -> slice:
    """The days that both have, among the new release's."""
    days = new.shared_days(old)
    return slice(days.start - new.start_day, days.stop - new.start_day)


def _is_plain(defense: Defense) -> bool:
    """Whether it is `aggregate` on the readings as they are, followed only by steps that keep days apart."""
    names = [link.name for link in defense.links]
    if "aggregate" not in names or not all(map(is_built_in, defense.links)):
        return False
    at = names.index("aggregate")
    days_apart = all(link.reach in ("reading", "day") for link in defense.links[at + 1 :])
    return days_apart and all(name in _ADDITIVE for name in names[:at])


class _Sums:
    """A release's sums over the homes of the fleet at hand, with the digests of that fleet's readings."""

    def __init__(self, entry: Entry, places: Ints, days: int) -> None:
        self.entry, present = entry, entry.groups != NO_GROUP
        dense = np.full(len(present), NO_GROUP)
        _, dense[present], self.sizes = np.unique(entry.groups[present], return_inverse=True, return_counts=True)
        self.count, self.sum_of_home = len(self.sizes), dense[places]
        buckets = len(entry.digests) or min(self.count, max(1, MAX_DIGESTS // days))
        self.digests = np.zeros((buckets, days), np.uint32)

    def add(self, rows: Ints, digests: Ints) -> None:
        sums = self.sum_of_home[rows]
        np.add.at(self.digests, sums[sums != NO_GROUP] % len(self.digests), digests[sums != NO_GROUP])

    def members(self) -> csr_array:
        """Sum × home of the fleet."""
        homes = np.flatnonzero(self.sum_of_home != NO_GROUP)
        shape = self.count, len(self.sum_of_home)
        return csr_array((np.ones(len(homes), np.int32), (self.sum_of_home[homes], homes)), shape)


def _tally(fleet: Fleet, ledger: Ledger, places: Ints, releases: Sequence[_Sums]) -> csr_array:
    """Add the digest of each home's day to its sums. Gives the days with a gap, as home × day."""
    keys = np.frombuffer(hashlib.shake_256(ledger.salt).digest(8 * fleet.slots), "<u8") | 1
    gaps = []
    for rows in block_rows(fleet):
        kwh = fleet.take(rows).kwh
        missing = np.isnan(kwh)
        bits = np.where(missing, np.float32(np.inf), kwh + np.float32(0)).view(np.uint32)  # one NaN and one zero
        words = np.einsum("hds,s->hd", bits, keys) + ledger.tags[places[rows], None].view(np.uint64)
        digests = _mixed(words)
        for release in releases:
            release.add(rows, digests)
        gaps.append(csr_array(missing.any(2)))
    return vstack(gaps, format="csr")


def _mixed(words: Ints) -> Ints:
    """SplitMix64's finaliser, so that changes in two homes do not cancel when their digests are added."""
    words = (words ^ (words >> 30)) * 0xBF58476D1CE4E5B9
    words = (words ^ (words >> 27)) * 0x94D049BB133111EB
    return (words >> 32).astype(np.uint32)


def _subtractable(new: _Sums, old: _Sums, gaps: csr_array, days: slice) -> Bools:
    """New sum × shared day. `days` are the shared ones among the fleet's, and `gaps` are of those."""
    changed = np.ones((old.count, days.stop - days.start), bool)
    if old.entry.digests.size:  # it has none if it had a guarantee, with too little noise
        shift = new.entry.start_day - old.entry.start_day
        differs = old.digests[:, days] != old.entry.digests[:, days.start + shift : days.stop + shift]
        changed = differs[np.arange(old.count) % len(differs)]
    if not new.entry.plain:
        changed[:] = changed.any(1, keepdims=True)

    overlap = new.members() @ old.members().T  # the homes that each new sum has in common with each old one
    pairs = overlap.tocoo()
    same = (pairs.data == new.sizes[pairs.row]) & (pairs.data == old.sizes[pairs.col])
    same &= new.entry.recipe == old.entry.recipe
    remade = np.bincount(pairs.row[~same], minlength=new.count) > 0
    differently = remade[:, None]
    if new.entry.plain and old.entry.plain:
        with_gaps = (new.members() + overlap @ old.members()) @ gaps
        differently = differently & with_gaps.astype(bool).toarray()
    return differently | (overlap.astype(bool) @ changed)
