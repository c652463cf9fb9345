"""The private releases that suit a fleet, and their likely errors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_UP, Context

import numpy as np

from audit.contracts import Defense
from audit.data.readings import MINUTES_PER_DAY, Ints
from audit.parameters import spell
from audit.planning.facts import Facts
from audit.plugins.specs import defenses_from

USEFUL_ERROR = 0.1  # a flat line at the true mean is about 25% off
MOST_HOMES = 10**8
_COARSER_MINUTES = (60, MINUTES_PER_DAY)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A private release. The last link of its defense has `expected_error(fleet, homes)`."""

    text: str  # the defense, as it is typed
    defense: Defense
    rows: str  # what is published, in words
    facts: Facts
    interval_minutes: int  # as published
    homes: Ints  # in each sum, or in all

    def error(self, scale: float = 1) -> float:
        """The expected error, if each sum had this many times its homes."""
        homes = np.ceil(self.homes * scale).astype(int)
        return self.defense.links[-1].expected_error(self.facts.blank_home(self.interval_minutes), homes)

    def homes_needed(self) -> int | None:
        """About how large the fleet must be to bring the error down to USEFUL_ERROR, with as many sums as now."""
        total = int(self.homes.sum())
        few, many = 1.0, float(MOST_HOMES)
        if self.error(many / total) > USEFUL_ERROR:
            return None
        while many > 1.02 * few:
            middle = math.sqrt(few * many)
            few, many = (middle, many) if self.error(middle / total) > USEFUL_ERROR else (few, middle)
        return int(Context(2, ROUND_UP).create_decimal(math.ceil(many)))


def private_candidates(facts: Facts, epsilon: float, sizes: Sequence[int] = ()) -> list[Candidate]:
    """Load curves of the fleet and of each grouping, at the data's interval and coarser, and synthetic homes."""
    groupings = [("", "the whole fleet")]
    groupings += [(f",size={size}", f"random groups of {size:,}") for size in dict.fromkeys(sizes)]
    groupings += [(f",by={spell(column)}", f"each {column}") for column in facts.columns]
    own = facts.interval_minutes
    intervals = [own, *(minutes for minutes in _COARSER_MINUTES if minutes > own and minutes % own == 0)]
    candidates = []
    for grouping, words in groupings:
        sums = f"dp-sums:epsilon={spell(epsilon)}{grouping}"
        homes = _group_sizes(sums, facts) if grouping else np.array([facts.households])
        for minutes in intervals:
            text = sums if minutes == own else f"coarsen:minutes={minutes}+{sums}"
            candidates.append(_candidate(text, f"{_pace(minutes)} sums of {words}", facts, minutes, homes))
    synthetic = f"dp-synthetic:epsilon={spell(epsilon)}"
    return [*candidates, _candidate(synthetic, "synthetic homes", facts, own, np.array([facts.households]))]


def _pace(minutes: int) -> str:
    return {60: "hourly", MINUTES_PER_DAY: "daily"}.get(minutes, f"{minutes}-minute")


def _candidate(text: str, rows: str, facts: Facts, interval_minutes: int, homes: Ints) -> Candidate:
    return Candidate(text, defenses_from([text])[0], rows, facts, interval_minutes, homes)


def _group_sizes(text: str, facts: Facts) -> Ints:
    groups = defenses_from([text])[0].groups(facts.households, facts.columns)
    return np.bincount(np.asarray(groups))
