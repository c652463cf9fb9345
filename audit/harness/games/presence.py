"""`member` for series and detached rows: half of the homes are released, and the attacker must tell which half.

The game keeps no map from rows to homes, so it holds whatever a defense does with its rows.
"""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np

from audit.contracts import Defense, PresenceAttack
from audit.contracts.presence import ReleaseKnowledge
from audit.data.readings import Bools, Floats, Ints, Readings, Subset, numbered
from audit.data.seeds import generator
from audit.harness.cells import Cell, Progress
from audit.harness.games import wrong_kind
from audit.options import RunOptions
from audit.releases.blocks import release_in_memory
from audit.scoring.detect import score_detection
from audit.scoring.rows import Row, Skip
from audit.study.study import Study

MAX_TARGETS = 10_000  # homes that are scored; all are candidates
MIN_HOMES = 8


def plan(
    study: Study, options: RunOptions, attacks: Sequence[Any], defenses: Sequence[Defense]
) -> Iterator[Cell | Skip]:
    for attack in (attack for attack in attacks if isinstance(attack, PresenceAttack)):
        for defense in defenses:
            if reason := wrong_kind(attack, defense):
                yield Skip(attack.spec, defense.spec, reason, "member")
            elif len(study.plain.rows) < MIN_HOMES:
                yield Skip(attack.spec, defense.spec, f"it takes {MIN_HOMES} homes", "member", blocks=True)
            else:
                yield Cell("presence", attack, defense, ("member",))


def play(study: Study, options: RunOptions, cells: Sequence[Cell], progress: Progress) -> list[Row]:
    return [_play_one(study, options, cell, progress) for cell in cells]


class _Game:
    """The candidates in an order that says nothing, and an attack that has been prepared for their releases."""

    def __init__(self, study: Study, options: RunOptions, cell: Cell) -> None:
        homes = study.plain.readings
        self.order = generator(study.seed, "candidates").permutation(len(homes))
        self.candidates = Readings(homes.kwh[self.order], numbered(len(homes), "candidate-"), homes.first_day)
        self.defense, self.seed = cell.defense, (study.seed, "presence", cell.defense.spec, cell.repeat)
        self.draws = count()
        rng = generator(*self.seed, cell.attack.spec)
        knowledge = ReleaseKnowledge(self.candidates, len(homes) // 2, cell.defense, self.release, rng, options.device)
        self.attack = cell.attack.clone().fit(knowledge)

    def release(self, members: Ints) -> Readings:
        """With fresh noise, and with the homes going in and the rows coming out in a fresh order."""
        seed = (*self.seed, next(self.draws))
        rng = generator(*seed, "order")
        rows = release_in_memory(self.defense, Subset(self.candidates, rng.permutation(members)), None, *seed)
        return Readings(rows.kwh[rng.permutation(len(rows))], numbered(len(rows), "row-"), rows.first_day)

    def both_ways(self, side: Bools, targets: Ints) -> tuple[Floats, Floats]:
        """The targets' scores when their own side is released, and when the other side is."""
        first, second = (
            np.asarray(self.attack.scores(self.release(np.flatnonzero(half)), targets), float).reshape(len(targets))
            for half in (side, ~side)
        )
        return np.where(side[targets], first, second), np.where(side[targets], second, first)


def _play_one(study: Study, options: RunOptions, cell: Cell, progress: Progress) -> Row:
    game = _Game(study, options, cell)
    progress(0.5)
    homes = len(game.candidates)
    side = generator(study.seed, "halves", cell.repeat).permutation(homes) % 2 == 0
    targets = np.arange(min(homes, MAX_TARGETS))
    inside, outside = game.both_ways(side, targets)

    is_member = np.arange(2 * len(targets)) < len(targets)
    scored = score_detection(is_member, np.concatenate([inside, outside]), None, np.tile(targets, 2), study.seed)
    scored.sample["households"] = len(targets)
    scored.extras |= {"population": homes, "released_households": homes // 2}
    return cell.row("member", scored)
