"""A column as it looks in the first batch of its table, and how users name columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from audit.errors import AuditError
from audit.readers.cells import distinct, is_number, is_text
from audit.readers.refusals import private
from audit.readers.vocabulary import is_known, plain, word

_NUMERIC_TYPES = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_null)
_LISTED = 8


@dataclass(frozen=True, eq=False)
class Column:
    at: int
    header: str
    cells: pa.Array

    @cached_property
    def some(self) -> list[str]:
        """A few different cells, or none if all are blank."""
        return distinct(self.cells[:12]) or distinct(self.cells, 30)

    @cached_property
    def many(self) -> list[str]:
        return distinct(self.cells, 400)

    @cached_property
    def is_numeric(self) -> bool:
        if is_text(self.cells):
            return 2 * sum(map(is_number, self.some)) >= len(self.some)
        return any(is_type(self.cells.type) for is_type in _NUMERIC_TYPES)

    @cached_property
    def has_fractions(self) -> bool:
        return self.is_numeric and any(re.search(r"[.,]\d*[1-9]", cell) for cell in self.many)

    @cached_property
    def holds_codes(self) -> bool:
        """Whether its cells look like serial numbers, which no reading does."""
        least_digits = 7 if self.is_numeric else 3
        is_code = (" " not in cell and sum(map(str.isdigit, cell)) >= least_digits for cell in self.some)
        return bool(self.some) and all(is_code) and not self.has_fractions

    def says(self, *concepts: str) -> bool:
        return bool(word(self.header, *concepts))


def columns_of(header: Sequence[str], batch: Sequence[pa.Array]) -> list[Column]:
    return [Column(at, *pair) for at, pair in enumerate(zip(header, batch, strict=False))]


def listed(columns: Sequence[Column]) -> str:
    """By position and header. A header that could be a home's id is private."""

    def shown(column: Column) -> str:
        is_plain = (is_known(column.header) or column.says("time", "meter")) and all(
            is_known(each) or word(each, "time", "meter") for each in plain(column.header).split()
        )
        return f"{column.at + 1}" + (f" {column.header!r}" if is_plain else column.header and private(column.header))

    return ", ".join(map(shown, columns[:_LISTED])) + ", ..." * (len(columns) > _LISTED)


def positions(columns: Sequence[Column]) -> str:
    """A hint's value that names these columns, such as 2,5-9."""
    spans: list[list[int]] = []
    for column in columns:
        if spans and spans[-1][1] == column.at:
            spans[-1][1] += 1
        else:
            spans.append([column.at + 1, column.at + 1])
    return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in spans)


def chosen(columns: Sequence[Column], names: str | None, option: str) -> list[Column]:
    """The columns that a hint names: by header, or by position from 1, with commas between and ranges as in 5-9."""
    if not names:
        return []
    span = re.fullmatch(r"([1-9]\d*)(?:-([1-9]\d*))?", names.strip())
    first, last = (int(span[1]), int(span[2] or span[1])) if span else (0, -1)
    if first <= last <= len(columns):
        return list(columns[first - 1 : last])
    for spelled in (str.strip, plain):
        if len(fitting := [column for column in columns if spelled(column.header) == spelled(names)]) == 1:
            return fitting
    if "," in names:
        return [column for name in names.split(",") for column in chosen(columns, name, option)]
    raise AuditError(f"{option} {names!r} is not exactly one of its columns. Give a position: {listed(columns)}.")
