"""The units of an audit's grid, and the rows that they give."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, cast

from audit.contracts import Defense
from audit.scoring.intervals import Scored
from audit.scoring.rows import Row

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
        row = Row(
            attack=self.attack.spec,
            question=question,
            secret=self.secret,
            defense=self.defense.spec,
            control=self.control,
            guess=getattr(self.attack, "guesses", False),
            metrics=scored.metrics,
            sample=scored.sample,
        )
        return cast(Row, {**row, **scored.extras})

    def failed(self, error: BaseException) -> list[Row]:
        """Only the error's type is kept, since its message may quote readings."""
        nothing = Scored({}, {"households": 0, "groups": 0, "positives": 0}, {"error": type(error).__name__})
        return [self.row(question, nothing) for question in self.questions]


def in_planned_order(rows: Iterable[Row], cells: Iterable[Cell]) -> list[Row]:
    planned = ((cell.secret, each, cell.attack.spec, cell.defense.spec) for cell in cells for each in cell.questions)
    place = {key: at for at, key in enumerate(dict.fromkeys(planned))}
    return sorted(rows, key=lambda row: place[row["secret"], row["question"], row["attack"], row["defense"]])
