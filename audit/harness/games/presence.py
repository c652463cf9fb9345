"""`member` for series and detached rows: half of the homes are released, and the attacker must tell which half.

The game keeps no map from rows to homes, so it holds whatever a defense does with its rows.
"""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np

from audit.contracts import Defense, PresenceAttack
from audit.contracts.presence import ReleaseKnowledge
from audit.data.readings import Altered, Floats, Ints, Readings, Subset, numbered, places_in
from audit.data.seeds import generator
from audit.harness.cells import Cell, Progress
from audit.harness.games import wrong_kind
from audit.options import RunOptions
from audit.releases.audited import make_room, release_of, shuffled
from audit.releases.blocks import release_in_memory
from audit.releases.copies import copies_found
from audit.releases.outside import OutsideRelease
from audit.scoring.detect import score_detection
from audit.scoring.few import few_found, gravest, member_wins, surest_found
from audit.scoring.rows import Row, Skip
from audit.scoring.verdicts import leak
from audit.study.study import Study

MAX_TARGETS = 10_000  # homes that are scored; all are candidates
MIN_HOMES = 8


def plan(
    study: Study, options: RunOptions, attacks: Sequence[Any], defenses: Sequence[Defense]
) -> Iterator[Cell | Skip]:
    for attack in (attack for attack in attacks if isinstance(attack, PresenceAttack)):
        for defense in defenses:
            if isinstance(defense, OutsideRelease):
                if defense.holdout is None:
                    yield Skip(attack.spec, defense.spec, "it needs --holdout", "member", blocks=True)
                else:
                    yield Cell("presence", attack, defense, ("member",))
            elif reason := wrong_kind(attack, defense):
                yield Skip(attack.spec, defense.spec, reason, "member")
            elif len(study.plain.rows) < MIN_HOMES:
                yield Skip(attack.spec, defense.spec, f"it takes {MIN_HOMES} homes", "member", blocks=True)
            else:
                yield Cell("presence", attack, defense, ("member",))


def play(study: Study, options: RunOptions, cells: Sequence[Cell], progress: Progress) -> list[Row]:
    return [
        _play_file(study, options, cell, cell.defense)
        if isinstance(cell.defense, OutsideRelease)
        else _play_one(study, options, cell, progress)
        for cell in cells
    ]


class _Game:
    """An attack that has been prepared for releases of random halves of the homes."""

    def __init__(self, study: Study, options: RunOptions, cell: Cell) -> None:
        homes = study.plain.readings
        self.homes = len(homes.ids)
        self.candidates = Altered(homes, numbered(self.homes, "candidate-"))
        self.defense, self.halves = cell.defense, (study.seed, "halves", cell.repeat)
        self.seed, self.draws = (study.seed, "presence", cell.defense.spec, cell.repeat), count()
        self.rng = generator(*self.seed, "ties")
        rng, members = generator(*self.seed, cell.attack.spec), self.homes // 2
        knowledge = ReleaseKnowledge(self.candidates, members, cell.defense, self.release, rng, options.device)
        self.attack = cell.attack.clone().fit(knowledge)

    def release(self, members: Ints) -> Readings:
        """With fresh noise, and with the homes going in and the rows coming out in a fresh order."""
        seed = (*self.seed, next(self.draws))
        rng = generator(*seed, "order")
        rows = release_in_memory(self.defense, Subset(self.candidates, rng.permutation(members)), None, *seed)
        return shuffled(rows, "row-", rng, in_place=not self.defense.sees_fleet)[0]

    def both_ways(self, targets: Ints, round_number: int) -> tuple[Floats, Floats]:
        """The targets' scores when their own half is released, and when the other half is."""
        side = generator(*self.halves, round_number).permutation(self.homes) % 2 == 0
        first, second = (_scores(self.attack, self.release(np.flatnonzero(half)), targets) for half in (side, ~side))
        return np.where(side[targets], first, second), np.where(side[targets], second, first)


def _scores(attack: PresenceAttack, release: Readings, targets: Ints) -> Floats:
    scores = np.asarray(attack.scores(release, targets), np.float64).reshape(len(targets))
    if not np.isfinite(scores).all():
        raise ValueError("The attack gave scores that are not finite.")
    return scores


def _play_one(study: Study, options: RunOptions, cell: Cell, progress: Progress) -> Row:
    make_room(study)
    game = _Game(study, options, cell)
    progress(0.4)
    homes, few = game.homes, study.few
    counted = min(homes, MAX_TARGETS)
    sample = generator(study.seed, "targets").permutation(homes)[:counted]
    targets = np.concatenate([sample, np.setdiff1d(np.concatenate(list(few.values())), sample)])
    inside, outside = game.both_ways(targets, 0)
    progress(0.7)

    scores, is_member = np.concatenate([inside[:counted], outside[:counted]]), np.arange(2 * counted) < counted
    scored = score_detection(is_member, scores, None, np.tile(np.arange(counted), 2), study.seed)
    scored.sample["households"] = counted
    scored.extras |= {"population": homes, "released_households": homes // 2}
    row = cell.row("member", scored)
    if leak(row, options.limits):  # nothing that the few show could change that
        return row

    won = member_wins(inside - outside, game.rng)

    def trial(asked: Ints, round_number: int) -> Floats:
        if round_number == 0:
            return won[places_in(targets, asked)].astype(float)
        return member_wins(np.subtract(*game.both_ways(asked, round_number)), game.rng).astype(float)

    findings = [
        few_found(trial, few, options.limits, "the release"),
        surest_found(inside - outside, won, options.limits),
    ]
    # Of the whole fleet, since a defense may copy homes only when there are many.
    release = release_of(study, study.plain, cell.defense, cell.repeat).readings
    if finding := gravest([*findings, copies_found(study.plain.readings, release, game.rng)]):
        row["few"] = finding
    return row


def _play_file(study: Study, options: RunOptions, cell: Cell, file: OutsideRelease) -> Row:
    """The tool cannot be run again, so there is one release, and the holdout stands for the other half."""
    homes, is_member = file.members_and_holdout()
    candidates, place = shuffled(homes, "candidate-", generator(study.seed, "candidates"))
    rng, targets = generator(study.seed, "presence", cell.attack.spec, cell.repeat), np.arange(len(homes))[:MAX_TARGETS]
    attack = cell.attack.clone().fit(
        ReleaseKnowledge(candidates, int(is_member.sum()), None, None, rng, options.device)
    )
    scores = _scores(attack, shuffled(file.rows, "row-", generator(study.seed, "shuffle"))[0], targets)
    scored = score_detection(is_member[np.argsort(place)][targets], scores, None, targets, study.seed)
    scored.extras["population"] = len(homes)
    return cell.row("member", scored)
