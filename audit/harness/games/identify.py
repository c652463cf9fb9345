"""`identify`: the attacker knows something of each home, and looks for its series in the release."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import astuple
from typing import Any

import numpy as np

from audit.contracts import Defense
from audit.contracts.identify import Identifier, Search, SearchKnowledge
from audit.data.readings import Bools, Floats, Ints, Readings, numbered
from audit.data.seeds import generator
from audit.errors import NotApplicable
from audit.harness.cells import Cell, Progress
from audit.harness.games import wrong_kind
from audit.options import RunOptions
from audit.releases.audited import Release, release_of
from audit.scoring.identify import score_identification
from audit.scoring.rows import Row, Skip
from audit.study.study import Study

MAX_TARGETS = 10_000  # homes that are looked for; every released row is searched for each of them


def plan(
    study: Study, options: RunOptions, attacks: Sequence[Any], defenses: Sequence[Defense]
) -> Iterator[Cell | Skip]:
    for attack in (attack for attack in attacks if isinstance(attack, Identifier)):
        for defense in defenses:
            try:
                _check(study, options, attack, defense)
            except NotApplicable as reason:
                yield Skip(attack.spec, defense.spec, str(reason), "identify")
                continue
            if len(study.plain.rows) < 2:
                yield Skip(attack.spec, defense.spec, "it takes two homes to tell them apart", "identify", blocks=True)
            else:
                yield Cell("identify", attack, defense, ("identify",))


def _check(study: Study, options: RunOptions, attack: Identifier, defense: Defense) -> None:
    if reason := wrong_kind(attack, defense):
        raise NotApplicable(reason)
    if not any(_findable(study.plain.readings, search).any() for search in _searches(study, options, attack)):
        raise NotApplicable("no home has readings both on the days that it knows and on those that it searches")


def _searches(study: Study, options: RunOptions, attack: Identifier) -> list[Search]:
    """The same under every defense, so that rows can be compared."""
    readings = study.plain.readings
    return attack.searches(readings.days, readings.slots, generator(options.seed, "searches", attack.spec))


def _days(readings: Readings, days: range) -> Readings:
    return readings.between(days.start, days.stop)


def _findable(readings: Readings, search: Search) -> Bools:
    """Homes with no reading on one side do not count as misses, which would thin out the risk of the others."""
    known = _days(readings, search.known_days).kwh[:, :, search.known_slots or slice(None)]
    searched = _days(readings, search.searched_days).kwh
    return np.logical_and(~np.isnan(known).all((1, 2)), ~np.isnan(searched).all((1, 2)))


def _known(readings: Readings, release: Release, search: Search, homes: Ints) -> Readings:
    source, rows = (release.readings, release.row_of_home[homes]) if search.from_release else (readings, homes)
    known = _days(source, search.known_days).take(rows)
    if search.known_slots:
        known.kwh[:, :, ~np.isin(np.arange(known.slots), search.known_slots)] = np.nan
    return Readings(known.kwh, numbered(len(homes), "known-"), known.first_day)


def play(study: Study, options: RunOptions, cells: Sequence[Cell], progress: Progress) -> list[Row]:
    return [_play_one(study, options, cell, progress) for cell in cells]


def _play_one(study: Study, options: RunOptions, cell: Cell, progress: Progress) -> Row:
    from audit.scoring.matching import match  # Numba is slow to import, and every run plans this game

    readings = study.plain.readings
    release = release_of(study, study.plain, cell.defense, cell.repeat)
    rng = generator(options.seed, "identify", cell.attack.spec, cell.defense.spec, cell.repeat)
    order = generator(options.seed, "targets").permutation(len(readings))
    searches = _searches(study, options, cell.attack)
    findable = np.array([_findable(readings, search) for search in searches])
    targets = order[findable[:, order].any(0)][:MAX_TARGETS]

    credits: dict[str, Floats] = defaultdict(lambda: np.zeros((3, len(targets))))
    for done, (search, sought) in enumerate(zip(searches, findable[:, targets], strict=True), 1):
        if sought.any():
            homes, searched = targets[sought], _days(release.readings, search.searched_days)
            knowledge = SearchKnowledge(search, _known(readings, release, search, homes), searched, cell.defense, rng)
            for view in cell.attack.clone().views(knowledge):
                if (len(view.known), len(view.released)) != (len(homes), len(searched)):
                    raise ValueError("A view needs a point for each known home and for each released row.")
                credits[view.name][:, sought] += astuple(match(view.known, view.released, release.row_of_home[homes]))
        progress(done / len(searches))
    means = {view: total / findable[:, targets].sum(0) for view, total in credits.items()}
    return cell.row("identify", score_identification(means, len(release.readings), options.seed))
