"""Labels and runs: small tables about the homes of a fleet, read with the same care as its readings."""

import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from audit.data.readings import MINUTES_PER_DAY, Bools, Fleet, Floats, Ids, Ints
from audit.errors import AuditError
from audit.hints import FileOptions
from audit.readers.cells import MISSING, Memo, distinct
from audit.readers.clocks import Clock, wall_offsets, zone_named
from audit.readers.documents import documents_at
from audit.readers.grids import Grid, frame_grid
from audit.readers.refusals import NoReadings, naming
from audit.readers.sources import grids_of, is_frame, is_path
from audit.readers.stamps import NONE, date_order, minutes_of, split_range, unclear_dates
from audit.readers.tables.columns import columns_of
from audit.readers.tables.sections import MAX_PREAMBLE_ROWS
from audit.readers.tables.timing import Timing
from audit.readers.vocabulary import VOCABULARY, id_rank, is_bare_id, plain, word

log = logging.getLogger(__name__)
MAX_CLASSES = 12  # a column with more holds measurements or free text
_RUNS_COLUMNS = "It needs the columns household_id, start and end, the last two with dates and times."
_ZEROS = re.compile(r"^0+(?=\d+$)")
_ANSWERS = (
    dict.fromkeys([*MISSING, *VOCABULARY["cells"]["unknown"]], np.nan)
    | dict.fromkeys(VOCABULARY["cells"]["yes"], 1.0)
    | dict.fromkeys(VOCABULARY["cells"]["no"], 0.0)
)


def _rows(source: Any, option: str) -> tuple[list[str], np.ndarray, int]:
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


def _matched(names: Sequence[str], ids: Ids) -> Ints:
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


def _count_unmatched(places: Ints, option: str, header: str) -> int:
    """Says how many rows name no home of the readings, and refuses a file in which none does."""
    count = int((places < 0).sum())
    if count == len(places):
        raise AuditError(f"Its rows match no home in the readings. Do the ids under {header!r} agree with theirs?")
    if count:
        log.warning("Rows of %s that match no home in the readings, left out: %s of %s.", option, count, len(places))
    return count


def _name_of(source: Any, option: str) -> str:
    return str(source) if is_path(source) else option


class Labels:
    """A labels file, matched to the homes of a fleet."""

    def __init__(self, source: Any, ids: Ids) -> None:
        self.name, self.homes = _name_of(source, "--labels"), len(ids)
        with naming(self.name):
            header, cells, at = _rows(source, "--labels")
            places = _matched(cells[:, at].tolist(), ids)
            self.unmatched_rows = _count_unmatched(places, "--labels", header[at])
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
        if self._class_of(column) or _is_yes_no(self._column(column)):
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


def read_runs(
    source: Any, fleet: Fleet, rows: Ints, options: FileOptions, quality: dict[str, Any] | None = None
) -> tuple[Bools, Bools]:
    """For these homes of the fleet: the slots that runs cover half of or more, and whether the file names the home.

    The rows that match no home are counted in `quality`.
    """
    with naming(_name_of(source, "--runs")):
        header, cells, at = _rows(source, "--runs")
        places = _matched(cells[:, at].tolist(), fleet.ids)
        unmatched = _count_unmatched(places, "--runs", header[at])
        if quality is not None:
            quality["unmatched_runs"] = unmatched
        cells, places = cells[places >= 0], places[places >= 0]
        starts, ends = (minutes - minutes_of(fleet.first_day) for minutes in _run_minutes(header, cells, options))
        span = fleet.days * MINUTES_PER_DAY
        if not ((starts < span) & (ends > 0)).any():
            raise AuditError("No run lies within the period of the readings.")
    order = np.argsort(places, kind="stable")
    bounds = np.searchsorted(places[order], [rows, rows + 1]).T
    on = np.zeros((len(rows), fleet.days * fleet.slots), bool)
    edges = np.arange(0, span + 1, MINUTES_PER_DAY // fleet.slots)
    for home, (first, last) in zip(on, bounds, strict=True):
        if first < last:
            home[:] = 2 * np.diff(_minutes_on(starts[order[first:last]], ends[order[first:last]], edges)) >= edges[1]
    return on.reshape(len(rows), fleet.days, fleet.slots), bounds[:, 0] < bounds[:, 1]


def _minutes_on(starts: np.ndarray, ends: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """How long the appliance has run by each edge. Runs that overlap count once."""
    order = np.argsort(starts)
    ends = np.maximum.accumulate(ends[order])
    starts = np.maximum(starts[order], np.append(NONE, ends[:-1]))
    total = np.cumsum(ends - starts)
    corners, totals = np.column_stack([starts, ends]), np.column_stack([total - (ends - starts), total])
    return np.rint(np.interp(edges, corners.ravel(), totals.ravel()))


def _run_minutes(header: Sequence[str], cells: np.ndarray, options: FileOptions) -> list[np.ndarray]:
    """Starts and ends in local standard time. A row with neither says that its home has no runs."""
    batch = [pa.array([cell or None for cell in column], pa.string()) for column in cells.T]

    @cache
    def settle_order() -> str:
        dates = (split_range(cell)[0].date for at in timing.start + timing.end for cell in distinct(batch[at]))
        if order := options.date_order or date_order(dates, within_days=False):
            return order
        raise unclear_dates()

    try:
        timing = Timing(columns_of(header, batch), FileOptions(), settle_order)
    except NoReadings:
        raise AuditError(_RUNS_COLUMNS) from None
    if not timing.end:
        raise AuditError(_RUNS_COLUMNS)
    stamps = [timing.stamps(batch, columns) for columns in (timing.start, timing.end)]
    start_blank, end_blank = (each.minutes < NONE // 2 for each in stamps)
    if (start_blank != end_blank).any():
        raise AuditError("A run lacks its start or its end.")
    clock, edges = Clock(zone=zone_named(options.timezone) if options.timezone else None), []
    for minutes, offsets, *_ in stamps:
        if offsets is None and clock.zone:
            offsets = wall_offsets(minutes, clock.zone)[0]
        if offsets is not None:
            clock.saw_offsets(offsets[~start_blank])
        edges.append(minutes if offsets is None else minutes - offsets)
    starts, ends = (np.where(start_blank, NONE, each + clock.shift_minutes(int(each.max()))) for each in edges)
    if timing.end[0] == timing.start[0]:  # one date for both, so an earlier end is past midnight
        ends = np.where(ends < starts, ends + MINUTES_PER_DAY, ends)
    if (ends < starts).any():
        raise AuditError("A run ends before it starts.")
    return [starts, ends]
