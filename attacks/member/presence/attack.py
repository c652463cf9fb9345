"""The `presence` attack: rehearse on releases of its own, then weigh the same clues on the real one."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Self

import numpy as np

from attacks.arrays.lazy import LazyRows
from attacks.member.presence import views
from attacks.member.presence.clue import Measures
from attacks.member.presence.inquiry import Built, inquire
from attacks.member.presence.lenses import Lens, lenses
from attacks.member.presence.weighing import Weighing, decides, separation, unrehearsed_scores
from audit.contracts import PresenceAttack
from audit.contracts.presence import ReleaseKnowledge
from audit.data.readings import Bools, Floats, Ints, Readings

RIVAL_READINGS = 12_000_000
MIN_RIVALS, MAX_RIVALS = 256, 6000
LARGEST_HOMES = 32  # always among the rivals and the rehearsed homes, since no sample stands in for them
REHEARSED_HOMES = 1000
MIN_SEPARATION, NEARLY = 3, 0.9  # for a clue on trial: in standard errors, and as a share of the best so far


class Presence(PresenceAttack):
    """Tells whether a home went into a release, from its series, days, hours, readings, digits, gaps or sums."""

    name = "presence"
    runs_in_worker = True

    def fit(self, knowledge: ReleaseKnowledge) -> Self:
        candidates = knowledge.candidates
        self.knowledge_, self.seed_ = knowledge, int(knowledge.rng.integers(2**63))
        largest = np.argsort(LazyRows.of_fleet(candidates, _size)[:])[-LARGEST_HOMES:]
        rivals = int(np.clip(RIVAL_READINGS // (candidates.days * candidates.slots), MIN_RIVALS, MAX_RIVALS))
        self.rivals_, self.rehearsed_ = (
            np.union1d(views.spread(len(candidates.ids), count), largest) for count in (rivals, REHEARSED_HOMES)
        )
        self.lenses_: list[Lens] = []
        self.built_: Built = {}
        self.names_: list[str] = []
        if knowledge.release_of is not None:
            self._rehearse(knowledge.release_of)
        return self

    def scores(self, release: Readings, targets: Ints) -> Floats:
        if not release.kwh.size or not len(targets):
            return np.zeros(len(targets))
        if not self.names_:
            return self._unrehearsed(release, targets)
        measures = self._measures(self.lenses_, release, targets)
        return self.weighing_.scores(_table(measures, self.names_, self.weighing_.scale.middle, len(targets)))

    def _rehearse(self, release_of: Callable[[Ints], Readings]) -> None:
        """Release random halves and their other halves, and learn what tells a home that is in from one out."""
        homes, targets = len(self.knowledge_.candidates.ids), self.rehearsed_
        rounds = 1 if homes > REHEARSED_HOMES else 2
        sides = [self.knowledge_.rng.permutation(homes) % 2 == 0 for _ in range(rounds)]
        halves = [half for side in sides for half in (side, ~side)]
        found = [self._practise(release_of(np.flatnonzero(half)), half[targets]) for half in halves]
        self.names_ = list(dict.fromkeys(name for measures in found for name in measures))
        if not self.names_:
            return
        usual = [float(np.median(next(each[name] for each in found if name in each))) for name in self.names_]
        tables = np.stack([_table(each, self.names_, usual, len(targets)) for each in found])
        first, second = np.concatenate(tables[::2]), np.concatenate(tables[1::2])
        in_first = np.concatenate([side[targets] for side in sides])[:, None]
        sampled = np.tile(np.isin(targets, views.spread(homes, REHEARSED_HOMES)), rounds)
        self.weighing_ = Weighing.learnt(np.where(in_first, first, second), np.where(in_first, second, first), sampled)

    def _practise(self, release: Readings, is_member: Bools) -> Measures:
        """The first release that has rows settles the lenses and builds their clues."""
        if not release.kwh.size:
            return {}
        if self.lenses_:
            return self._measures(self.lenses_, release, self.rehearsed_)
        found: Measures = {}
        best = 0.0
        for lens in lenses(self.knowledge_, release, np.random.default_rng(self.seed_)):
            kept = []
            for clue, measures in inquire(lens, self.rivals_, self.built_, release, self.rehearsed_):
                if any(decides(measure, is_member) for measure in measures.values()):
                    self._keep([replace(lens, clues=(clue,))])
                    return measures
                apart = max((separation(measure, is_member) for measure in measures.values()), default=0)
                if apart > max(MIN_SEPARATION, NEARLY * best) or not lens.on_trial:
                    kept.append(clue)
                    found |= measures
                best = max(best, apart)
            self._keep([*self.lenses_, replace(lens, clues=tuple(kept))])
        return found

    def _keep(self, chosen: list[Lens]) -> None:
        self.lenses_ = [lens for lens in chosen if lens.clues]
        needed = {(lens.name, clue) for lens in chosen for clue in lens.clues}
        self.built_ = {key: clue for key, clue in self.built_.items() if key[:2] in needed}

    def _unrehearsed(self, release: Readings, targets: Ints) -> Floats:
        """With no release of its own to learn from, a fixed sample of the candidates sets the scale."""
        homes, places = np.unique(np.concatenate([targets, self.rehearsed_]), return_inverse=True)
        measures = self._measures(lenses(self.knowledge_, release, np.random.default_rng(self.seed_)), release, homes)
        table = np.column_stack(list(measures.values()))[places]
        share = self.knowledge_.members / len(self.knowledge_.candidates.ids)
        return unrehearsed_scores(table[: len(targets)], table[len(targets) :], share)

    def _measures(self, through: Iterable[Lens], release: Readings, targets: Ints) -> Measures:
        inquiries = (inquire(lens, self.rivals_, dict(self.built_), release, targets) for lens in through)
        return {name: each for inquiry in inquiries for _, measures in inquiry for name, each in measures.items()}


def _size(homes: Readings) -> Floats:
    return np.abs(np.nan_to_num(homes.kwh, posinf=0, neginf=0)).mean((1, 2))


def _table(measures: Measures, names: list[str], usual: Iterable[float], homes: int) -> Floats:
    """Home × measure. What this release gives no way to measure takes its usual value."""
    return np.column_stack(
        [measures.get(name, np.full(homes, otherwise)) for name, otherwise in zip(names, usual, strict=True)]
    )
