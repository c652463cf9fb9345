"""Groups for a release that follows others.

Sums of the same days over different groups can be solved for single homes. Homes that were together in every such
release form a *piece*, and no arithmetic on sums can see inside one. So no release may make a piece too small.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from audit.contracts import Defense
from audit.data.readings import Bools, Fleet, Ids, Ints
from audit.errors import AuditError
from audit.publishing.ledger import NO_GROUP, Entry, Ledger
from audit.releases.blocks import draw_groups, members_of


def assign_groups(ledger: Ledger, defense: Defense, fleet: Fleet, columns: Mapping[str, Ids]) -> Ints:
    """Each home's group, noted in the ledger. A home that cannot be released safely has NO_GROUP."""
    tags, start = ledger.tags(fleet.ids), fleet.first_day.toordinal()
    order = tags.argsort()
    fresh = draw_groups(defense, order, columns)
    assert fresh is not None
    size = defense.min_group_size or min(map(len, members_of(fresh)))
    # Random groups are cut once it is known who can take part, so until then all homes are one group.
    groups = fresh[order] if defense.group_columns else np.zeros_like(fresh)
    new = Entry(start, start + fleet.days, size, bool(defense.group_columns), tags[order], groups)

    related = [old for old in ledger.entries if (old.groups_of(new.tags) != NO_GROUP).any()]
    same_days = [old for old in related if old.shared_days(new) > 0]
    kept = ~_must_be_withheld(new, same_days)
    kept &= np.bincount(groups, kept)[groups] >= size
    if not kept.any():
        raise AuditError(
            "These homes and days were released before in other groups, and the two releases together would give "
            "single homes away. Release later days, with --from. If these are other homes with the same ids, name a "
            "new file with --groups."
        )
    new = replace(new, tags=new.tags[kept], groups=groups[kept])
    if not new.by_column:
        new = replace(new, groups=_reused(defense, new, same_days, related))
    ledger.add(new)
    return new.groups_of(tags)


def _pieces(groupings: Sequence[Ints], homes: int) -> Ints:
    """A number for each home, shared by those that share a group in every grouping. The last grouping leads."""
    pieces = np.zeros(homes, int)
    for groups in groupings:
        pieces = np.unique(groups * homes + pieces, return_inverse=True)[1]
    return pieces


def _must_be_withheld(new: Entry, same_days: Sequence[Entry]) -> Bools:
    """The homes of pieces that would be too small, and those that were summed with them."""
    tags = np.unique(np.concatenate([each.tags for each in (new, *same_days)]))
    earlier = [old.groups_of(tags) for old in same_days]
    before = _pieces(earlier, len(tags))
    after = _pieces([before, new.groups_of(tags)], len(tags))
    sizes = np.bincount(after)[after]
    # A piece that was accepted under a smaller size is no worse for being summed again whole.
    accepted = (sizes == np.bincount(before)[before]) & np.any([groups != NO_GROUP for groups in earlier], axis=0)
    exposed = sizes < np.where(accepted, min(each.size for each in (new, *same_days)), new.size)
    withheld = exposed.copy()
    for groups in earlier:
        withheld |= np.isin(groups, groups[exposed & (groups != NO_GROUP)])
    return withheld[np.searchsorted(tags, new.tags)]


def _reused(defense: Defense, new: Entry, same_days: Sequence[Entry], related: Sequence[Entry]) -> Ints:
    for old in reversed(same_days):
        if old.same_kind(new) and np.array_equal(old.tags, new.tags):
            return old.groups
    earlier = [old.groups_of(new.tags) for old in same_days]
    if not same_days and (alike := [old for old in related if old.same_kind(new)]):
        # On other days nothing can be subtracted, so what is left of a broken group is dealt out with the newcomers.
        last = alike[-1].groups_of(new.tags)
        earlier = [np.where(np.bincount(last + 1)[last + 1] < new.size, NO_GROUP, last)]
    return _from_pieces(defense, _pieces(earlier, len(new.tags)), new.size)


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
