"""The rows of a table about homes, and which home each is about."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from audit.data.readings import Ids, Ints
from audit.errors import AuditError
from audit.readers.cells import Memo
from audit.readers.documents import documents_at
from audit.readers.grids import Grid, frame_grid
from audit.readers.sources import grids_of, is_frame, is_path
from audit.readers.tables.sections import MAX_PREAMBLE_ROWS
from audit.readers.vocabulary import id_rank, is_bare_id, word

log = logging.getLogger(__name__)
_ZEROS = re.compile(r"^0+(?=\d+$)")


def read_rows(source: Any, option: str) -> tuple[list[str], np.ndarray, int]:
    """The header, the rows below it as text, and the column of ids."""
    if is_frame(source):
        grids = [frame_grid(source)]
    elif is_path(source) and not Path(source).is_dir():
        grids = [grid for document in documents_at(Path(source)) for grid in grids_of(document)]
    else:
        raise AuditError(f"{option} takes one file or a DataFrame.")
    for rows in map(_text, grids):
        if headers := [at for at, row in enumerate(rows[:MAX_PREAMBLE_ROWS]) if _is_header(row)]:
            # A preamble may have `Account, 55012`, but the header is wider or has no number.
            at = max(headers, key=lambda at: (sum(map(bool, rows[at])), not any(map(str.isdecimal, rows[at]))))
            header, below = rows[at], [row for row in rows[at + 1 :] if row != rows[at]]
            if not header[-1] and any(row[-1] for row in below):
                raise AuditError("Some rows have more cells than the header.")
            return header, np.array(below, object).reshape(-1, len(header)), min(_id_ranks(header))[1]
    raise AuditError("No column names the homes. Head it household_id.")


def _text(grid: Grid) -> list[list[str]]:
    """The rows that are not blank, all of one length."""
    rows = [list(grid.header)] if grid.header else []
    for batch in grid.batches():
        columns = [[""] * len(each) if pa.types.is_nested(each.type) else Memo(str, object)(each) for each in batch]
        rows += [list(row) for row in zip(*columns, strict=True) if any(row)]
    width = max(map(len, rows), default=0)
    return [row + [""] * (width - len(row)) for row in rows]


def _id_ranks(row: Sequence[str]) -> list[tuple[int, int]]:
    """`household_size` and `solar_meter` are answers, so a header must say nothing but `id`, `number` and the like."""
    named = [at for at, cell in enumerate(row) if (is_bare_id(cell) or word(cell, "id")) and not re.search(r"\d", cell)]
    return [(rank, at) for at in named if (rank := id_rank(row[at])) is not None]


def _is_header(row: Sequence[str]) -> bool:
    return sum(map(bool, row)) > 1 and bool(_id_ranks(row))


def matched(names: Sequence[str], ids: Ids) -> Ints:
    """Each name's place among the ids, or -1. Spellings that differ match where no other could be meant."""
    places, letters = {name: place for place, name in enumerate(ids)}, "".join(ids)
    # Each form, and whether several spellings of one home are plausible: 07 and 007, or aB and Ab, may be two homes.
    forms = [(_unquoted, True), (_folded, letters in (letters.lower(), letters.upper()))]
    if not all(any(map(_ZEROS.match, side)) for side in (names, places)):  # a spreadsheet ate one side's zeros
        forms.append((_without_zeros, False))
    found = {name: places[name] for name in names if name in places}
    for form, may_vary in forms:
        ours, theirs = defaultdict(list), Counter(map(form, set(names)))
        for name, place in places.items():
            ours[form(name)].append(place)
        for name in set(names) - found.keys():
            if len(ours[short := form(name)]) == 1 and (may_vary or theirs[short] == 1):
                found[name] = ours[short][0]
    return np.array([found.get(name, -1) for name in names], int)


def _unquoted(name: str) -> str:
    """Without the apostrophe that guards against formulas, and the .0 of a number."""
    return re.sub(r"(?<=\d)\.0$", "", name.removeprefix("'"))


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]+", "-", _unquoted(name).casefold())


def _without_zeros(name: str) -> str:
    return _ZEROS.sub("", _folded(name))


def count_unmatched(places: Ints, option: str, header: str) -> int:
    """Says how many rows name no home of the readings, and refuses a file in which none does."""
    count = int((places < 0).sum())
    if count == len(places):
        raise AuditError(f"Its rows match no home in the readings. Do the ids under {header!r} agree with theirs?")
    if count:
        log.warning("Rows of %s that match no home in the readings, left out: %s of %s.", option, count, len(places))
    return count


def name_of(source: Any, option: str) -> str:
    return str(source) if is_path(source) else option
