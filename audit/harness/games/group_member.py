"""`member` for sums: each home is tried against its own sum and against another, and the attacker must tell which."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from audit.contracts import Defense
from audit.contracts.member import SumAttack, SumKnowledge
from audit.data.readings import Altered, Fleet, Floats, Ints, Subset, blocks, numbered, places_in
from audit.data.seeds import generator
from audit.data.spill import stored
from audit.harness.cells import Cell, Progress
from audit.harness.games import wrong_kind
from audit.options import RunOptions
from audit.plugins.specs import defenses_from
from audit.releases.audited import Release, groups_of, make_release, release_of
from audit.releases.outside import OutsideRelease
from audit.scoring.detect import score_detection
from audit.scoring.few import few_found, member_wins
from audit.scoring.intervals import Scored
from audit.scoring.rows import Row, Skip
from audit.scoring.verdicts import MIN_GROUPS, leak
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
    release = release_of(study, study.plain, cell.defense, cell.repeat)
    assert release.group_sizes is not None and release.row_of_member is not None
    scores, homes, rows = _attacked(study, cell, release, np.empty(0, int), np.empty(0, int))
    scored = _scored(scores, release.row_of_member[homes], options.seed)
    sizes = release.group_sizes
    scored.extras |= {"population": int(sizes.sum()), "group_size": int(np.median(sizes[rows]))}
    row = cell.row("member", scored)
    # A file's sums cannot be made again, and a leak needs no further trials.
    if not isinstance(cell.defense, OutsideRelease) and not leak(row, options.limits):
        trial = partial(_trial_of_the_few, study, cell)
        if finding := few_found(trial, study.few, options.limits, "their sums"):
            row["few"] = finding
    return row


def _attacked(study: Study, cell: Cell, release: Release, homes: Ints, rows: Ints) -> tuple[Floats, Ints, Ints]:
    """The attack's scores as home × sum, with the fleet's homes and the rows that they stand for.

    These `homes` and `rows` are among them, and as many others as are attacked at once.
    """
    assert release.group_sizes is not None and release.row_of_member is not None
    # The rows are shuffled, so the first ones are a random sample.
    usual = max(MIN_SUMS, int((release.group_sizes.cumsum() <= MAX_CANDIDATES).sum()))
    rows = np.union1d(np.arange(len(release.group_sizes))[:usual], rows)
    fleet, rng = study.plain.fleet, generator(study.seed, "candidates")
    members = rng.permutation(np.flatnonzero(np.isin(release.row_of_member, rows)))
    members = members[: min(MAX_CANDIDATES, MAX_SAMPLE_CELLS // (fleet.days * fleet.slots))]
    if (missing := np.setdiff1d(homes, members)).size:
        members = rng.permutation(np.concatenate([members, missing]))

    rng = generator(study.seed, "member", cell.attack.spec, cell.defense.spec, cell.repeat)
    sums, sizes = release.readings.take(rows), release.group_sizes[rows]
    scores = cell.attack.clone().scores(SumKnowledge(_unnamed(study.plain, members), sums, sizes, cell.defense, rng))
    return np.asarray(scores).reshape(len(members), len(rows)), members, rows


def _trial_of_the_few(study: Study, cell: Cell, asked: Ints, round_number: int) -> Floats:
    """Each home trades places with a random partner, and is tried against that sum and against a random rival's."""
    case, rng = study.plain, generator(study.seed, "sides", cell.repeat, round_number)
    groups, few = groups_of(study, case, cell.defense), case.rows[asked]
    assert groups is not None
    others = rng.permutation(np.setdiff1d(case.rows, few))
    outcomes, count = np.full(len(few), np.nan), min(len(few), len(others) // 2)
    few, partners, rivals = few[:count], others[:count], others[count : 2 * count]
    groups[few], groups[partners] = groups[partners], groups[few]

    release = make_release(study, case, cell.defense, cell.repeat, -1 - round_number, groups)
    assert release.row_of_member is not None
    own, other = release.row_of_member[few], release.row_of_member[rivals]
    scores, homes, rows = _attacked(study, cell, release, few, np.concatenate([own, other]))
    at = places_in(homes, few)
    margins = scores[at, places_in(rows, own)] - scores[at, places_in(rows, other)]
    outcomes[:count] = np.where(own == other, np.nan, member_wins(margins, rng))
    return outcomes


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


def _unnamed(case: Case, homes: Ints) -> Fleet:
    if len(case.rows) == len(case.fleet.ids):
        return Altered(Subset(case.readings, homes), numbered(len(homes), "candidate-"))
    named = Altered(Subset(case.fleet, homes), numbered(len(homes), "candidate-"))
    return stored(named, blocks(named))  # or simulated homes would be made again for each pass


def trials(own: Ints) -> tuple[Ints, Ints]:
    """Pairs of a home and a sum. Every home and every sum is in as many true pairs as false ones.

    So a score that goes by the home alone, or by the size of the sum, earns exactly chance.
    """
    homes = np.argsort(own, kind="stable")
    other = np.roll(own[homes], np.bincount(own).max())
    kept = other != own[homes]  # all, unless one sum holds most homes
    return np.tile(homes[kept], 2), np.concatenate([own[homes], other])[np.tile(kept, 2)]
