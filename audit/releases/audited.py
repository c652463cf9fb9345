"""A defense's release of the homes under audit, with the map back to homes that attackers never see."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from audit.contracts import Defense, Knowledge, NoNoise
from audit.data.readings import Fleet, Ints, Readings, Subset, numbered
from audit.data.seeds import generator
from audit.data.spill import is_small
from audit.releases.blocks import Block, draw_groups, release_in_memory
from audit.releases.outside import OutsideRelease
from audit.study.splits import grouping_order
from audit.study.study import Case, Study


@dataclass(frozen=True, eq=False)
class Release:
    """What one defense makes of one case."""

    defense: Defense
    case: Case
    readings: Readings  # shuffled, under pseudonyms
    row_of_home: Ints  # for each home of the case; empty if the rows are detached
    group_sizes: Ints | None = None  # for each row, if the rows are sums
    row_of_member: Ints | None = None  # for each home of the whole fleet, if the rows are sums; -1 if in none of these

    def rows_of(self, homes: Ints) -> tuple[Readings, Ints]:
        """The rows that hold these homes, in the release's order, which says nothing; and each home's place there."""
        rows, places = np.unique(self.row_of_home[homes], return_inverse=True)
        return self.readings.take(rows), places

    def knowledge(
        self, train: Ints, rng: np.random.Generator, device: str, progress: Callable[[float], None]
    ) -> Knowledge:
        """What an attacker gets who knows the truth about the `train` homes."""
        return Knowledge(
            release=self.readings,
            rows=self.row_of_home[train],
            homes=Subset(self.case.readings, train),
            truth=self.case.truth.take(train),
            defense=self.defense,
            secret=str(self.case.secret),
            rng=rng,
            group_sizes=self.group_sizes,
            device=device,
            progress=progress,
        )


_LATEST: WeakKeyDictionary[Study, dict[object, Release]] = WeakKeyDictionary()


def release_of(study: Study, case: Case, defense: Defense, repeat: int = 0) -> Release:
    """The one release that attacks, utility and pictures share. Only the latest is kept, since it may be large."""
    latest, key = _LATEST.setdefault(study, {}), (case, defense, repeat)
    if (release := latest.get(key)) is None:
        latest.clear()
        release = make_release(study, case, defense, repeat)
        release.readings.kwh.flags.writeable = False  # or one attack could blind the next
        latest[key] = release
    return release


def make_room(study: Study) -> None:
    """Let go of a large release, before work that holds others."""
    if not is_small(study.plain.readings):
        _LATEST.pop(study, None)


def groups_of(study: Study, case: Case, defense: Defense) -> Ints | None:
    """The group of each home of the whole fleet, if the defense sums."""
    if defense.kind != "sums":
        return None
    if isinstance(defense, OutsideRelease):
        return defense.row_of_home
    return draw_groups(defense, grouping_order(case, study.folds, study.seed), study.columns)


def shuffled(
    readings: Readings, prefix: str, rng: np.random.Generator, in_place: bool = False
) -> tuple[Readings, Ints]:
    """The rows in an order and under names that say nothing, and the place that each row went to."""
    order, kwh = deepcopy(rng).permutation(len(readings)), readings.kwh if in_place else readings.kwh.copy()
    rng.shuffle(kwh)  # the same draws, so the same order
    return Readings(kwh, numbered(len(order), prefix), readings.first_day), np.argsort(order)


def make_release(
    study: Study, case: Case, defense: Defense, repeat: int = 0, draw: object = 0, groups: Ints | None = None
) -> Release:
    """A fresh release. Sums are built from the whole fleet, for every group that holds a home under audit."""
    rng = generator(study.seed, "shuffle", defense.spec, case.secret)
    if isinstance(defense, OutsideRelease):
        rows, place = shuffled(defense.keyed_rows, "row-", rng)
        row_of_home = place[defense.row_of_home]
        if defense.kind != "sums":
            return Release(defense, case, rows, row_of_home)
        return Release(defense, case, rows, row_of_home, np.bincount(row_of_home), row_of_home)

    seed = (study.seed, "noise", defense.spec, case.secret, repeat, draw)
    is_ours = not defense.sees_fleet  # otherwise the array is the defense's, and may be its input
    groups = groups_of(study, case, defense) if groups is None else groups
    if groups is None:
        rows, place = shuffled(release_in_memory(defense, case.readings, None, *seed), "row-", rng, is_ours)
        return Release(defense, case, rows, place[:0] if defense.kind == "detached" else place)

    # Where the sums lean on each other, all of them are made.
    wanted = np.unique(groups if defense.sees_fleet else groups[case.rows])
    members = np.flatnonzero(np.isin(groups, wanted))
    dense = np.searchsorted(wanted, groups[members])
    fleet: Fleet = Subset(case.fleet, members) if len(members) > len(case.rows) else case.readings
    rows, place = shuffled(release_in_memory(defense, fleet, dense, *seed), "row-", rng, is_ours)
    row_of_member = np.full(len(case.fleet.ids), -1)
    row_of_member[members] = place[dense]
    return Release(defense, case, rows, row_of_member[case.rows], np.bincount(place[dense]), row_of_member)


def preview(study: Study, defense: Defense) -> Readings:
    """A few released rows, so that a defense that does not fit fails at once. A detached one may need every home."""
    if defense.kind == "detached":
        return release_of(study, study.plain, defense).readings
    rows = np.arange(min(2, len(study.plain.rows)))
    groups = groups_of(study, study.plain, defense)
    block = Block(rows, None if groups is None else np.zeros(len(rows), int))
    return block.released(study.plain.readings, defense, NoNoise())
