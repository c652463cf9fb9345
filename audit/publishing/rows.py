"""Which home goes into which row of a release, under what name, and what is withheld."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from audit.contracts import Defense
from audit.data.readings import Bools, Fleet, Ids, Ints
from audit.publishing.entry import NO_GROUP, Entry
from audit.publishing.grouping import with_groups
from audit.publishing.ledger import Ledger
from audit.publishing.names import lasting_names
from audit.publishing.randomness import pseudonyms, random_order
from audit.publishing.refusal import ReleaseRefused
from audit.publishing.subtraction import with_digests

log = logging.getLogger("audit")


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows of a release, in an order that says nothing. For a detached one, only the order of its input."""

    row_of_home: Ints  # NO_GROUP if the home is withheld
    names: Ids
    withheld: Bools | None = None  # row × day, of exact sums

    @property
    def order(self) -> Ints:
        """The homes that take part, by row."""
        return self.row_of_home.argsort(kind="stable")[(self.row_of_home == NO_GROUP).sum() :]


def shuffled_rows(homes: int) -> Rows:
    return Rows(random_order(homes), pseudonyms(homes))


def sum_rows(
    new: Entry, ledger: Ledger, defense: Defense, fleet: Fleet, places: Ints, columns: Mapping[str, Ids]
) -> tuple[Entry, Rows]:
    """The release with its groups, and those of its sums that earlier releases allow."""
    new = with_groups(new, ledger, defense, places, columns)
    groups = new.groups[places]
    if left_out := (groups == NO_GROUP).sum():
        log.warning(
            "%d of %d homes are withheld: with an earlier release of these days, their sums would give away a home "
            "that has come or gone. If these are other homes with the same ids, name a new file with --groups.",
            left_out,
            len(groups),
        )
    numbers = np.unique(groups[groups != NO_GROUP])
    names = lasting_names(ledger, new.grouping, numbers)
    order, withheld = names.argsort(), None
    if new.guarantee is None:  # under a guarantee, the readings must not decide what is released
        new, withheld = with_digests(new, ledger, defense, fleet, places)
        _report(withheld)
        order = order[~withheld[order].all(1)]
        withheld = withheld[order]
    row_of_group = np.full(numbers.max() + 1, NO_GROUP)
    row_of_group[numbers[order]] = np.arange(len(order))
    return new, Rows(np.where(groups == NO_GROUP, NO_GROUP, row_of_group[groups]), names[order], withheld)


def _report(withheld: Bools) -> None:
    why = (
        "were released before, from other readings or in another way, and the difference could give a home away. "
        "Release later days, or use dp-sums. If the earlier release never left the house, drop it with "
        "audit releases --forget ID."
    )
    if withheld.all():
        raise ReleaseRefused(f"Even --accept-risk does not write these sums: they {why}")
    if withheld.any():
        sums = withheld.any(1).sum()
        log.warning("%d days of %d of the %d sums are withheld: they %s", withheld.sum(), sums, len(withheld), why)
