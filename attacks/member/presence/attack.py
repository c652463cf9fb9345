"""The `presence` attack."""

from typing import Self

import numpy as np

from attacks.arrays.points import series, unit
from audit.contracts import PresenceAttack
from audit.contracts.presence import ReleaseKnowledge
from audit.data.readings import Floats, Ints, Readings

KNOWN_DAYS = 8
MAX_POOL = 20_000
MAX_RIVALS = 1000


class Presence(PresenceAttack):
    """Tells whether a home went into a release, by how near the release comes to its series and its days."""

    name = "presence"

    def fit(self, knowledge: ReleaseKnowledge) -> Self:
        self.candidates_ = knowledge.candidates
        return self

    def scores(self, release: Readings, targets: Ints) -> Floats:
        if not release.kwh.size:
            return np.zeros(len(targets))
        slots = min(release.slots, self.candidates_.slots)
        rivals = np.arange(min(len(self.candidates_), MAX_RIVALS))
        known, others, released = (
            _squashed(each, slots) for each in (self.candidates_.take(targets), self.candidates_.take(rivals), release)
        )
        days = min(KNOWN_DAYS, known.days)
        queries, pool = (each.kwh[:, :days].reshape(-1, slots) for each in (known, others))
        to_release = _nearest(queries, released.kwh[:, :days].reshape(-1, slots)[:MAX_POOL])
        to_others = _nearest(queries, pool, targets.repeat(days), rivals.repeat(days))
        by_day = np.log(to_others / to_release).reshape(len(targets), days)
        score = by_day.mean(1) + by_day.max(1)
        if released.days == known.days:
            sides = [unit(series(each) - series(each).mean(0)) for each in (known, released)]
            score -= 4 * np.log(_nearest(*sides))
        return score


def _squashed(readings: Readings, slots: int) -> Readings:
    kw = np.nan_to_num(readings.resampled(slots).kwh, posinf=0, neginf=0) * (slots / 24)
    return readings.with_kwh(np.arcsinh(kw / 0.2))


def _nearest(queries: Floats, pool: Floats, homes: Ints | None = None, owners: Ints | None = None) -> Floats:
    squares = np.empty(len(queries))
    lengths = np.square(pool).sum(1)
    for start in range(0, len(queries), 512):
        part = slice(start, start + 512)
        block = lengths - 2 * queries[part] @ pool.T
        if homes is not None:
            block[homes[part, None] == owners] = 1e9
        squares[part] = block.min(1) + np.square(queries[part]).sum(1)
    return np.sqrt(squares.clip(0)) + 1e-2
