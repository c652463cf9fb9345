"""The units of an audit's grid, and the rows that they give."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from audit.contracts import Defense
from audit.scoring.intervals import Scored
from audit.scoring.verdicts import Row

Progress = Callable[[float], None]  # takes the share that is done


@dataclass(frozen=True, eq=False)
class Cell:
    """One attack on one release. It gives a row for each of its questions."""

    game: str  # the module in `games` that plays it
    attack: Any
    defense: Defense
    questions: tuple[str, ...]
    secret: str | None = None
    control: str = "none"  # the defense under which the same attack must leak
    repeat: int = 0
    broken: BaseException | None = None  # what a plug-in raised while the grid was planned

    def row(self, question: str, scored: Scored) -> Row:
        return {
            "attack": self.attack.spec,
            "question": question,
            "secret": self.secret,
            "defense": self.defense.spec,
            "control": self.control,
            "guess": getattr(self.attack, "guesses", False),
            "metrics": scored.metrics,
            "sample": scored.sample,
            **scored.extras,
        }

    def failed(self, error: BaseException) -> list[Row]:
        """Only the error's type is kept, since its message may quote readings."""
        nothing = Scored({}, {"households": 0, "groups": 0, "positives": 0}, {"error": type(error).__name__})
        return [self.row(question, nothing) for question in self.questions]


@dataclass(frozen=True)
class Skip:
    """An attack that did not run. It `blocks` the verdict `holds` if its question still applies."""

    attack: str
    defense: str
    reason: str
    question: str | None = None
    secret: str | None = None
    blocks: bool = False
