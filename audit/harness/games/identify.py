"""`identify`: the attacker knows something of each home, and looks for its series in the release."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import astuple, replace
from typing import Any

import numpy as np

from audit.contracts import Defense
from audit.contracts.identify import Identifier, Search, SearchKnowledge
from audit.data.readings import Altered, Bools, Fleet, Floats, Ints, Readings, Subset, days_read, load, numbered
from audit.data.seeds import generator
from audit.data.spill import is_small
from audit.errors import NotApplicable
from audit.harness.cells import Cell, Progress
from audit.harness.games import wrong_kind
from audit.options import RunOptions
from audit.releases.audited import Release, release_of
from audit.scoring.few import few_identified
from audit.scoring.identify import score_identification
from audit.scoring.rows import Row, Skip
from audit.scoring.verdicts import leak
from audit.study.cohorts import cohorts
from audit.study.study import Study

MAX_TARGETS = 10_000  # homes that are looked for; every released row is searched for each of them


def plan(
    study: Study, options: RunOptions, attacks: Sequence[Any], defenses: Sequence[Defense]
) -> Iterator[Cell | Skip]:
    for attack in (attack for attack in attacks if isinstance(attack, Identifier)):
        for defense in defenses:
            try:
                _check(study, attack, defense)
            except NotApplicable as reason:
                yield Skip(attack.spec, defense.spec, str(reason), "identify")
                continue
            if len(study.plain.rows) < 2:
                yield Skip(attack.spec, defense.spec, "it takes two homes to tell them apart", "identify", blocks=True)
            else:
                yield Cell("identify", attack, defense, ("identify",))


def _check(study: Study, attack: Identifier, defense: Defense) -> None:
    if reason := wrong_kind(attack, defense):
        raise NotApplicable(reason)
    if not any(sought.any() for _, sought in _searches(study, attack)):
        raise NotApplicable("no home has readings both on the days that it knows and on those that it searches")


def _searches(study: Study, attack: Identifier) -> list[tuple[Search, Bools]]:
    """Each search with the homes that it looks for. They are the same under every defense, so rows can be compared."""
    readings, rng = study.plain.readings, generator(study.seed, "searches", attack.spec)
    searches, present = [], study.days_read
    for period, covers in cohorts(present):
        try:
            found = attack.searches(len(period), readings.slots, rng)
        except NotApplicable:
            if len(period) == readings.days:
                raise
            continue
        for search in found:
            known, searched = (period[days.start : days.stop] for days in (search.known_days, search.searched_days))
            search = replace(search, known_days=known, searched_days=searched)
            searches.append((search, covers & _findable(study, search)))
    return searches


def _findable(study: Study, search: Search) -> Bools:
    """Homes with no reading on one side do not count as misses, which would thin out the risk of the others."""
    homes = np.arange(len(study.plain.rows))
    known = study.days_read[:, search.known_days]
    if search.known_slots and study.missing_share:
        known = days_read(_known(study.plain.readings, homes, search))
    return np.logical_and(known.any(1), study.days_read[:, search.searched_days].any(1))


def _known(source: Fleet, rows: Ints, search: Search) -> Fleet:
    def hide_unknown_slots(homes: Readings) -> Readings:
        if search.known_slots:
            homes.kwh[:, :, ~np.isin(np.arange(homes.slots), search.known_slots)] = np.nan
        return homes

    known = Subset(source, rows, search.known_days.start, search.known_days.stop)
    return Altered(known, numbered(len(rows), "known-"), hide_unknown_slots)


def _knowledge(release: Release, search: Search, homes: Ints, rng: np.random.Generator) -> SearchKnowledge:
    if search.from_release:
        known = _known(release.readings, release.row_of_home[homes], search)
    else:
        known = _known(release.case.readings, homes, search)
    searched = release.readings.between(search.searched_days.start, search.searched_days.stop)
    return SearchKnowledge(search, load(known) if is_small(known) else known, searched, release.defense, rng)


def play(study: Study, options: RunOptions, cells: Sequence[Cell], progress: Progress) -> list[Row]:
    return [_play_one(study, options, cell, progress) for cell in cells]


def _play_one(study: Study, options: RunOptions, cell: Cell, progress: Progress) -> Row:
    from audit.scoring.matching import match  # Numba is slow to import, and every run plans this game

    release = release_of(study, study.plain, cell.defense, cell.repeat)
    rng = generator(options.seed, "identify", cell.attack.spec, cell.defense.spec, cell.repeat)
    order = generator(options.seed, "targets").permutation(len(study.plain.rows))
    searches, findable = zip(*_searches(study, cell.attack), strict=True)
    order = order[np.any(findable, 0)[order]]
    counted = min(len(order), MAX_TARGETS)
    few = np.concatenate(list(study.few.values()))
    targets = np.concatenate([order[:counted], np.intersect1d(order[counted:], few)])
    sought_in = np.array(findable)[:, targets]

    credits: dict[str, Floats] = defaultdict(lambda: np.zeros((3, len(targets))))
    for done, (search, sought) in enumerate(zip(searches, sought_in, strict=True), 1):
        if sought.any():
            homes = targets[sought]
            for view in cell.attack.clone().views(_knowledge(release, search, homes, rng)):
                if (len(view.known), len(view.released)) != (len(homes), len(release.readings)):
                    raise ValueError("A view needs a point for each known home and for each released row.")
                credits[view.name][:, sought] += astuple(
                    match(view.known, view.released, release.row_of_home[homes], options.device)
                )
                del view  # it may be as large as the release, and so may the next
        progress(done / len(searches))
    means = {view: total / sought_in.sum(0) for view, total in credits.items()}
    population = len(release.readings)
    scored = score_identification({view: each[:, :counted] for view, each in means.items()}, population, options.seed)
    row = cell.row("identify", scored)

    place = np.full(len(study.plain.rows), -1)
    place[targets] = np.arange(len(targets))
    sought_few = {whom: place[homes][place[homes] >= 0] for whom, homes in study.few.items()}
    matchings = [each[which] for each in means.values() for which in (0, 2)]  # nearest, and one to one
    if not leak(row, options.limits) and (
        finding := few_identified(matchings, sought_few, 1 / population, options.limits)
    ):
        row["few"] = finding
    return row
