"""Groups for a release that follows others.

Sums of the same days over different groups can be solved for single homes. Homes that were together in every such
release form a *piece*, and no arithmetic on sums can see inside one. So no release may make a piece too small. Sums
whose noise drowns a home are free of this, and bind no later release.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from audit.contracts import Defense
from audit.data.readings import Bools, Ids, Ints
from audit.publishing.entry import NO_GROUP, Entry
from audit.publishing.ledger import Ledger
from audit.publishing.refusal import ReleaseRefused
from audit.releases.blocks import draw_groups, members_of


def with_groups(new: Entry, ledger: Ledger, defense: Defense, places: Ints, columns: Mapping[str, Ids]) -> Entry:
    """The release with each home's group. A home that cannot be released safely has NO_GROUP.

    `places` are those of the fleet's homes in the ledger. A group that continues an earlier one keeps its number.
    """
    fresh = draw_groups(defense, places.argsort(), columns)
    assert fresh is not None
    fresh = np.unique(fresh, return_inverse=True)[1]
    size = defense.min_group_size or int(np.bincount(fresh).min())
    # Random groups are cut once it is known who can take part, so until then all homes are one group.
    groups = fresh if defense.group_columns else np.zeros_like(fresh)
    new = replace(new, grouping=_grouping(defense, fresh, size), size=size, groups=ledger.spread(places, groups))

    related = [old for old in ledger.related(new) if old.kind == "sums"]
    same_days = [old for old in related if new.subtractable and old.subtractable and old.shared_days(new)]
    last = next((old for old in reversed(related) if old.grouping == new.grouping), None)
    if same_days:
        new = _without_exposed(new, same_days)
    if not defense.group_columns and (fresh.any() or new.subtractable):
        new = replace(new, groups=_reused(defense, new, same_days, last))
    unused = 1 + max((int(old.groups.max()) for old in ledger.entries if old.grouping == new.grouping), default=-1)
    return replace(new, groups=_numbered_after(last, new.groups, unused))


def _grouping(defense: Defense, fresh: Ints, size: int) -> str:
    if defense.group_columns:
        return f"by={','.join(defense.group_columns)}"
    return f"size={size}" if defense.min_group_size or fresh.any() else "all"


def _pieces(groupings: Sequence[Ints], homes: int) -> Ints:
    """A number for each home, shared by those that share a group in every grouping. The last grouping leads."""
    pieces = np.zeros(homes, int)
    for groups in groupings:
        pieces = np.unique(groups.astype(np.int64) * homes + pieces, return_inverse=True)[1]
    return pieces


def _without_exposed(new: Entry, same_days: Sequence[Entry]) -> Entry:
    kept = (new.groups != NO_GROUP) & ~_must_be_withheld(new, same_days)
    kept[kept] = np.bincount(new.groups[kept])[new.groups[kept]] >= new.size
    if not kept.any():
        raise ReleaseRefused(
            "These homes and days were released before in other groups, and the two releases together would give "
            "single homes away. Release later days, with --from, or use dp-sums. If these are other homes with the "
            "same ids, name a new file with --groups."
        )
    return replace(new, groups=np.where(kept, new.groups, NO_GROUP))


def _must_be_withheld(new: Entry, same_days: Sequence[Entry]) -> Bools:
    """The homes of pieces that would be too small, and those that were summed with them."""
    earlier = [old.groups for old in same_days]
    released = np.any([groups != NO_GROUP for groups in earlier], axis=0)
    before = _pieces(earlier, len(new.groups))
    after = _pieces([before, new.groups], len(new.groups))
    sizes = np.bincount(after)[after]
    # A piece that was accepted under a smaller size is no worse for being summed again whole.
    accepted = (sizes == np.bincount(before)[before]) & released
    exposed = sizes < np.where(accepted, min(each.size for each in (new, *same_days)), new.size)
    withheld = exposed.copy()
    for groups in earlier:
        withheld |= np.isin(groups, groups[exposed & (groups != NO_GROUP)])
    return withheld


def _reused(defense: Defense, new: Entry, same_days: Sequence[Entry], last: Entry | None) -> Ints:
    """Random groups, as near to earlier ones as can be. `last` is the latest release with the same grouping."""
    present = new.groups != NO_GROUP
    guides = same_days or ([last] if last else [])
    for old in reversed(guides):
        if old.grouping == new.grouping and np.array_equal(old.groups != NO_GROUP, present):
            return old.groups
    earlier = [old.groups[present] for old in guides]
    if not same_days:
        # On other days nothing can be subtracted, so what is left of a broken group is dealt out with the newcomers.
        earlier = [np.where(np.bincount(each + 1)[each + 1] < new.size, NO_GROUP, each) for each in earlier]
    groups = new.groups.copy()
    groups[present] = _from_pieces(defense, _pieces(earlier, present.sum()), new.size)
    return groups


def _from_pieces(defense: Defense, pieces: Ints, size: int) -> Ints:
    """A large piece is cut as the defense would cut it, and small ones are joined whole."""
    groups, count, waiting = np.full(len(pieces), NO_GROUP), 0, 0
    for rows in members_of(pieces):
        if len(rows) >= size:
            groups[rows] = count + np.asarray(defense.groups(len(rows), {}))
            count = groups[rows].max() + 1
    for rows in members_of(pieces):
        if len(rows) < size:
            groups[rows], waiting = count, waiting + len(rows)
            if waiting >= size:
                count, waiting = count + 1, 0
    groups[groups == count] = np.bincount(groups)[:count].argmin()  # leftovers join the smallest full group
    return groups


def _numbered_after(last: Entry | None, groups: Ints, unused: int) -> Ints:
    """A group keeps the number of the one that it continues. The others count from `unused`."""
    present = groups != NO_GROUP
    _, dense, sizes = np.unique(groups[present], return_inverse=True, return_counts=True)
    numbers = np.full(len(sizes), NO_GROUP)
    if last:
        before, old_sizes = last.groups[present], np.bincount(last.groups[last.groups != NO_GROUP])
        pairs, shared = np.unique((dense * unused + before)[before != NO_GROUP], return_counts=True)
        order = np.argsort(-shared, kind="stable")
        (new, old), shared = np.divmod(pairs[order], unused), shared[order]
        # Each must be the other's best match, and they must share at least half of the smaller one's homes.
        best = np.intersect1d(np.unique(new, return_index=True)[1], np.unique(old, return_index=True)[1])
        best = best[2 * shared[best] >= np.minimum(sizes[new[best]], old_sizes[old[best]])]
        numbers[new[best]] = old[best]
    numbers[numbers == NO_GROUP] = unused + np.arange((numbers == NO_GROUP).sum())
    numbered = np.full(len(groups), NO_GROUP, np.int32)
    numbered[present] = numbers[dense]
    return numbered
