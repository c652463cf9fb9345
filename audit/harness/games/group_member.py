"""`member` for sums: each home is tried against its own sum and against another, and the attacker must tell which."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from audit.contracts import Defense
from audit.contracts.member import SumAttack, SumKnowledge
from audit.data.readings import Floats, Ints, Readings, Subset, load, numbered
from audit.data.seeds import generator
from audit.harness.cells import Cell, Progress
from audit.harness.games import wrong_kind
from audit.options import RunOptions
from audit.plugins.specs import defenses_from
from audit.releases.audited import groups_of, release_of
from audit.scoring.detect import score_detection
from audit.scoring.intervals import Scored
from audit.scoring.rows import Row, Skip
from audit.scoring.verdicts import MIN_GROUPS
from audit.study.loading import MAX_SAMPLE_CELLS
from audit.study.study import Case, Study

CONTROL_SIZE = 15
MAX_CANDIDATES = 10_000
MIN_SUMS = 200  # attacked where there are that many, however large they are


def plan(
    study: Study, options: RunOptions, attacks: Sequence[Any], defenses: Sequence[Defense]
) -> Iterator[Cell | Skip]:
    asked = [attack for attack in attacks if isinstance(attack, SumAttack)]
    if not asked:
        return
    control = defenses_from([f"aggregate:size={CONTROL_SIZE}"])[0]
    sums = {defense: _count_sums(study, defense) for defense in defenses}
    listed = control.spec in {defense.spec for defense in defenses}
    if (
        (not options.whole_panel or any(sums.values()))
        and not listed
        and not options.public
        and len(study.plain.fleet.ids) >= 2 * CONTROL_SIZE
    ):
        sums = {control: _count_sums(study, control)} | sums
    for attack in asked:
        for defense, count in sums.items():
            skip = partial(Skip, attack.spec, defense.spec, question="member")
            if reason := wrong_kind(attack, defense):
                yield skip(reason)
            elif "membership" in options.public:
                yield skip("who is in which sum was declared public")
            elif count == 1:
                yield skip("with one sum, no home is known to be outside it", blocks=True)
            else:
                yield Cell("group_member", attack, defense, ("member",), control=control.spec)


def _count_sums(study: Study, defense: Defense) -> int:
    groups = groups_of(study, study.plain, defense)
    return 0 if groups is None else len(np.unique(groups[study.plain.rows]))


def play(study: Study, options: RunOptions, cells: Sequence[Cell], progress: Progress) -> list[Row]:
    return [_play_one(study, options, cell) for cell in cells]


def _play_one(study: Study, options: RunOptions, cell: Cell) -> Row:
    case = study.plain
    release = release_of(study, case, cell.defense, cell.repeat)
    assert release.group_sizes is not None and release.row_of_member is not None
    # The rows are shuffled, so the first ones are a random sample.
    attacked = max(MIN_SUMS, int((release.group_sizes.cumsum() <= MAX_CANDIDATES).sum()))
    members = np.flatnonzero((release.row_of_member >= 0) & (release.row_of_member < attacked))
    room = min(MAX_CANDIDATES, MAX_SAMPLE_CELLS // (case.fleet.days * case.fleet.slots))
    homes = generator(options.seed, "candidates").permutation(members)[:room]

    sizes = release.group_sizes[:attacked]
    rng = generator(options.seed, "member", cell.attack.spec, cell.defense.spec, cell.repeat)
    knowledge = SumKnowledge(
        _unnamed(case, homes), release.readings.take(np.arange(len(sizes))), sizes, cell.defense, rng
    )
    scores = np.asarray(cell.attack.clone().scores(knowledge)).reshape(len(homes), len(sizes))

    scored = _scored(scores, release.row_of_member[homes], options.seed)
    scored.extras |= {"population": int(release.group_sizes.sum()), "group_size": int(np.median(sizes))}
    return cell.row("member", scored)


def _scored(scores: Floats, own: Ints, seed: int) -> Scored:
    homes, rows = trials(own)
    score = partial(score_detection, rows == own[homes], scores[homes, rows], None, seed=seed)
    scored = score(clusters=rows)
    scored.sample["households"] = len(homes) // 2
    if scored.sample["groups"] < MIN_GROUPS:
        # A few sums can agree by luck and show a leak that is not there, so resampling homes must show it too.
        for name, by_home in score(clusters=homes).metrics.items():
            if by_home and (by_sum := scored.metrics[name]):
                by_sum |= {"low": min(by_sum["low"], by_home["low"]), "high": max(by_sum["high"], by_home["high"])}
    return scored


def _unnamed(case: Case, homes: Ints) -> Readings:
    in_memory = len(case.rows) == len(case.fleet.ids)
    readings = load(Subset(case.readings if in_memory else case.fleet, homes))
    return Readings(readings.kwh, numbered(len(homes), "candidate-"), readings.first_day)


def trials(own: Ints) -> tuple[Ints, Ints]:
    """Pairs of a home and a sum. Every home and every sum is in as many true pairs as false ones.

    So a score that goes by the home alone, or by the size of the sum, earns exactly chance.
    """
    homes = np.argsort(own, kind="stable")
    other = np.roll(own[homes], np.bincount(own).max())
    kept = other != own[homes]  # all, unless one sum holds most homes
    return np.tile(homes[kept], 2), np.concatenate([own[homes], other])[np.tile(kept, 2)]
