"""Which column says whose reading a row is."""

import re
from collections.abc import Sequence

import numpy as np

from audit.errors import AuditError
from audit.readers.cells import as_numpy, coded
from audit.readers.refusals import Unclear
from audit.readers.tables.columns import Column, chosen, listed, positions
from audit.readers.tables.slots import slot_numbers
from audit.readers.tables.timing import Timing
from audit.readers.vocabulary import id_rank, is_bare_id, plain

NO_COLUMN = "none"
_NOTABLE_REPEATS = 0.05  # of the rows; a clock change or a few duplicates make fewer


def stated_home(columns: Sequence[Column], name: str | None) -> list[Column]:
    found = [] if name == NO_COLUMN else chosen(columns, name, "--id-column")
    if len(found) > 1:
        raise AuditError("--id-column takes one column.")
    return found


def named_homes(free: Sequence[Column], keys: Sequence[Column]) -> list[Column]:
    """The columns whose headers name a home, the surest first. `keys` are those of the time and the channel."""
    named = [column for column in free if id_rank(column.header) is not None and _holds_ids(column, keys)]
    return sorted(named, key=lambda each: (not is_bare_id(each.header), id_rank(each.header), not each.says("id")))


def _holds_ids(column: Column, keys: Sequence[Column]) -> bool:
    """In a wide table `Meter 7` and `house_a` head readings, and an `id` may only number the rows."""
    if re.search(r"\d", column.header):
        return False
    if is_bare_id(column.header) and plain(column.header) != "id":
        return not column.has_fractions
    if column.says("id") and not 2 < len(column.cells.unique()) == len(column.cells):
        return not column.has_fractions
    return not column.has_fractions and (_repeats(keys) > 0.4 or not (column.is_numeric or column.says("id")))


def leads_with_ids(column: Column, timing: Timing) -> bool:
    """Whether the first free column of a table without a header names the home."""
    is_numbered = all(re.search(r"\d", cell) for cell in column.many) and not column.has_fractions
    return column.holds_codes or (
        is_numbered and column.at < timing.start[0] and len(column.cells.unique()) < len(column.cells)
    )


def unnamed_home(unknown: Sequence[Column], timing: Timing, known: Sequence[Column], has_home: bool) -> list[Column]:
    """The column that tells rows of one time apart, if its cells look like ids. If they do not, the user must say.

    `known` are the columns of the home and the channel, as far as they are known.
    """
    keys, rows = [*timing.keys, *known], len(timing.keys[0].cells)
    if not unknown or not (telling := _telling_apart(unknown, keys)):
        varying = [each for each in unknown if each.holds_codes and 1 < len(each.cells.unique()) <= rows / 10]
        if varying and not has_home:
            problem = f"Column {listed(varying[:1])} may name homes. Say so, or give --id-column {NO_COLUMN}."
            raise Unclear(problem, id_column=positions(varying[:1]))
        return []
    first = next((each for each in telling if not timing.has_time and slot_numbers(each)), telling[0])
    problem = f"Column {listed([first])} tells rows of one time apart, as --id-column, --time-column or --import-rows"
    problem += " and --export-rows would."
    if not timing.has_time and slot_numbers(first):
        raise Unclear(problem, time_column=",".join(str(at + 1) for at in [*(timing.parts or timing.start), first.at]))
    is_leading = not first.is_numeric or first.at < timing.keys[0].at
    is_numbered = is_leading and len(first.many) > 2 and all(re.search(r"\d", cell) for cell in first.many)
    if not has_home and (first.holds_codes or is_numbered):
        return [first, *unnamed_home([each for each in unknown if each != first], timing, [*known, first], True)]
    if id_rank(first.header) is not None or (not has_home and (first.at == 0 or len(first.many) + len(telling) > 3)):
        raise Unclear(problem, id_column=positions([first]))
    raise Unclear(problem, import_rows=f"{positions([first])}={first.some[0]}")


def _telling_apart(unknown: Sequence[Column], keys: Sequence[Column]) -> list[Column]:
    """The columns without which many rows repeat one another, those with the most values first."""
    if (repeats := _repeats(keys)) <= _NOTABLE_REPEATS:
        return []
    sizes = {column: len(column.cells.unique()) for column in unknown}
    needed = [column for column in unknown if sizes[column] < len(column.cells) or repeats > 0.9]  # no row numbers
    if (least := _repeats([*keys, *needed])) > repeats / 10:
        return []
    # Of columns that would do alike, the ones to stay look like ids, have few values and stand on the left.
    for column in sorted(needed, key=lambda each: (each.holds_codes, -sizes[each], -each.at)):
        if _repeats([*keys, *(each for each in needed if each != column)]) <= least + repeats / 100:
            needed.remove(column)
    return sorted(needed, key=lambda column: (not column.holds_codes, -sizes[column]))


def _repeats(columns: Sequence[Column]) -> float:
    """The share of rows that repeat an earlier one in all these columns."""
    keys = np.zeros(len(columns[0].cells), np.int64)
    for column in columns:
        keys = keys * 1_000_003 + as_numpy(coded(column.cells).indices)
    return float(np.count_nonzero(np.diff(np.sort(keys)) == 0) / len(keys))
