"""What is true of each home: answers of yes and no, classes, and groups."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from audit.data.readings import Floats, Ids
from audit.errors import AuditError
from audit.readers.cells import MISSING
from audit.readers.refusals import naming
from audit.readers.truth.rows import count_unmatched, matched, name_of, read_rows
from audit.readers.vocabulary import VOCABULARY, plain

MAX_CLASSES = 12  # a column with more holds measurements or free text
_ANSWERS = (
    dict.fromkeys([*MISSING, *VOCABULARY["cells"]["unknown"]], np.nan)
    | dict.fromkeys(VOCABULARY["cells"]["yes"], 1.0)
    | dict.fromkeys(VOCABULARY["cells"]["no"], 0.0)
)


class Labels:
    """A labels file, matched to the homes of a fleet."""

    def __init__(self, source: Any, ids: Ids) -> None:
        self.name, self.homes = name_of(source, "--labels"), len(ids)
        with naming(self.name):
            header, cells, at = read_rows(source, "--labels")
            places = matched(cells[:, at].tolist(), ids)
            self.unmatched_rows = count_unmatched(places, "--labels", header[at])
        self.places, self.header = places[places >= 0], header
        self.cells = {name: cells[places >= 0, column] for column, name in enumerate(header) if name and column != at}

    @property
    def columns(self) -> list[str]:
        return list(self.cells)

    @property
    def yes_no_columns(self) -> list[str]:
        """Those whose answers are mostly yes or no. One that has a slip is then refused, and not overlooked."""
        return [name for name, cells in self.cells.items() if _is_yes_no(cells)]

    def classes(self, column: str) -> list[str]:
        """The answers of a column that is not one of yes and no, the rarest first. Empty if it has too many."""
        if self.header.count(column) > 1 or self._class_of(column) or _is_yes_no(self._column(column)):
            return []
        counts = Counter(map(_class_name, self._column(column)))
        del counts[""]
        return sorted(counts, key=lambda name: (counts[name], name)) if 2 <= len(counts) <= MAX_CLASSES else []

    def _class_of(self, name: str) -> str:
        return "" if name in self.cells else _class_name(name.partition("=")[2])

    def yes_no(self, column: str) -> Floats:
        """1, 0 or NaN for each home. `heating=gas` asks for one class against the rest."""
        if wanted := self._class_of(column):
            column = column.partition("=")[0]
            names = self._per_home(column, list(map(_class_name, self._column(column))))
            if wanted not in names:
                raise AuditError(f"{self.name}: no home has the answer {wanted!r} under {column!r}.")
            return np.where(names == "", np.nan, names == wanted).astype(np.float32)
        cells = self._column(column)
        if odd := [cell for cell in cells if _answer_form(cell) not in _ANSWERS]:
            raise AuditError(
                f"{self.name}: {column!r} has the answer {odd[0][:20]!r}. Use yes, no, or an empty cell for unknown."
            )
        answers = [str(_ANSWERS[_answer_form(cell)]).replace("nan", "") for cell in cells]
        return np.array([answer or "nan" for answer in self._per_home(column, answers)], np.float32)

    def text(self, column: str) -> Ids:
        """Each home's value, empty where unknown."""
        return self._per_home(column, self._column(column).tolist())

    def _column(self, name: str) -> np.ndarray:
        fitting = [name] if name in self.cells else [each for each in self.cells if plain(each) == plain(name)]
        if len(fitting) != 1:
            raise AuditError(f"{self.name} has no column {name!r}. Its columns: {', '.join(self.cells)}.")
        if self.header.count(fitting[0]) > 1:
            raise AuditError(f"{self.name} has two columns {name!r}.")
        return self.cells[fitting[0]]

    def _per_home(self, column: str, cells: Sequence[str]) -> Ids:
        values = np.full(self.homes, "", object)
        for place, cell in zip(self.places.tolist(), cells, strict=True):
            if cell and values[place] not in ("", cell):
                raise AuditError(f"{self.name} has duplicate rows for one home that disagree on {column!r}.")
            values[place] = cell or values[place]
        return values


def _answer_form(cell: str) -> str:
    """In lower case, and with 1.00 or 1E+00 as 1."""
    return re.sub(r"^([01])([.,]0+)?(e\+?0+)?$", r"\1", unicodedata.normalize("NFKC", cell).lower())


def _class_name(cell: str) -> str:
    """Empty where the answer is unknown. `None` is an answer, as for a home without heating."""
    name = " ".join(cell.casefold().split())
    return "" if name != "none" and np.isnan(_ANSWERS.get(name, 0)) else name


def _is_yes_no(cells: np.ndarray) -> bool:
    odd = [cell for cell in cells if _answer_form(cell) not in _ANSWERS]
    answered = sum(_ANSWERS.get(_answer_form(cell)) in (0, 1) for cell in cells)
    return not any(map(str.isdecimal, odd)) and answered > 9 * len(odd)
