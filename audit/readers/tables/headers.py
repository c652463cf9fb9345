"""Finds the header among the first rows of a table."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from audit.readers.cells import MISSING, is_number
from audit.readers.stamps import shape
from audit.readers.tables.slots import DAY_CODE
from audit.readers.vocabulary import date_part_places, word

Row = list[str]


class Header(NamedTuple):
    cells: Row  # blank where the table has none
    row: int
    first_row: int  # of readings
    key: int | None  # the column whose cells tell readings from notes


def date_places(header: Sequence[str]) -> list[int]:
    """The columns of a table that has one for each date or stamp."""
    places = [at for at, cell in enumerate(header) if re.search(r"\d[-./ ]|^(19|20)\d{6}$", cell)]
    places = [at for at in places if not re.fullmatch(r"\d+\.\d+", header[at]) and "date" in shape(header[at])]
    return places if len(places) >= 3 and 2 * len(places) > sum(map(bool, header[places[0] :])) else []


def find_header(rows: Sequence[Row], time_column: str | None = None) -> Header | None:
    """The first row above a run of dates. Failing that, the first above a single one."""
    filled = [at for at, row in enumerate(rows) if any(row)]
    found = _day_codes(rows, filled[:6]) or _above_dates(rows, filled)
    if not time_column:
        return found
    name = time_column.partition(",")[0]
    position = int(digits[1]) - 1 if (digits := re.fullmatch(r"(\d+)(-\d+)?", name)) else len(rows[0])
    if found and (name in found.cells or any(map(shape, rows[found.first_row][position : position + 1]))):
        return found
    for place, at in enumerate(filled):
        if not digits and name in rows[at]:
            return Header(rows[at], at, at + 1, rows[at].index(name))
        if position < len(rows[at]) and all(rows[each][position][:1].isdigit() for each in filled[place : place + 3]):
            return _nearest(rows, filled[:place], at, position)
    return found


def _day_codes(rows: Sequence[Row], first: Sequence[int]) -> Header | None:
    """Rows of an id, a code for the day and its half hour, and a value. They mostly have no header."""
    coded = [at for at in first if sum(map(bool, rows[at])) == 3 and DAY_CODE.fullmatch(rows[at][1])]
    if len(coded) < 2 or coded not in (first, first[1:]) or any("date" in shape(rows[at][0]) for at in coded):
        return None
    return Header([""] * 3 if coded == first else rows[first[0]], first[0], coded[0], 1)


def _above_dates(rows: Sequence[Row], filled: Sequence[int]) -> Header | None:
    short = None
    for place, at in enumerate(filled):
        above, below = filled[max(0, place - 3) : place], [rows[each] for each in filled[place + 1 : place + 3]]
        dated = date_places(rows[at])
        if dated and below and all(is_number(below[0][each]) or below[0][each].lower() in MISSING for each in dated):
            return Header(rows[at], at, filled[place + 1], None)
        if below and (parts := date_part_places(rows[at])) and below[0][parts[0]].isdecimal():
            return Header(rows[at], at, filled[place + 1], parts[0])
        for column, cell in enumerate(rows[at]):
            if "date" not in shape(cell):
                continue
            is_run = len(below) == 2 and all(any(map(shape, row[column : column + 2])) for row in below)
            found = _header_above(rows, above, at, column, is_run)
            if found and is_run:
                return found
            short = short or found
    return short


def _header_above(rows: Sequence[Row], above: Sequence[int], at: int, column: int, is_run: bool) -> Header | None:
    row = rows[at]
    times = [each for each, cell in enumerate(row[: column + 4]) if shape(cell) == "time"]
    key = times[0] if times and times[0] - column in (-1, 1) else column
    merged: list[int] = []
    for each in reversed(above):  # a row of units may stand between the header and the readings
        if "date" in shape(rows[each][column]):
            break
        merged.insert(0, each)
        if word(rows[each][column], "time"):
            if sum(map(bool, rows[each])) == 1 and each - 1 in above:  # as pandas writes the name of an index
                merged.insert(0, each - 1)
            header = [" ".join(filter(None, cells)) for cells in zip(*(rows[one] for one in merged), strict=True)]
            return Header(header, merged[0], at, key)
        if any(map(is_number, rows[each])):
            break
    if not is_run or not any(is_number(cell) and each != column for each, cell in enumerate(row)):
        return None
    if is_number(row[column]):  # a count of seconds or days needs a header to say so
        return None
    return None if above and shape(rows[above[-1]][column]) else _nearest(rows, above, at, key)


def _nearest(rows: Sequence[Row], above: Sequence[int], at: int, key: int) -> Header:
    """The row above the readings is their header, unless it is a title."""
    if not above or sum(map(bool, rows[above[-1]])) < 2:
        return Header([""] * len(rows[at]), at, at, key)
    return Header(rows[above[-1]], above[-1], at, key)


def counted_time_place(rows: Sequence[Row]) -> int | None:
    """A column of numbers that could be stamps, such as seconds since 1970, though no header says so."""
    columns = zip(*[row for row in rows if any(row)][3:], strict=True)
    fitting = (at for at, cells in enumerate(columns) if all(map(shape, cells[-9:])) and len(set(cells)) > 1)
    return next(fitting, None)
