"""A column as it looks in the first batch of its table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from audit.readers.cells import distinct, is_number, is_text
from audit.readers.vocabulary import word

_NUMERIC_TYPES = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_null)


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
    def is_numeric(self) -> bool:
        if is_text(self.cells):
            return 2 * sum(map(is_number, self.some)) >= len(self.some)
        return any(is_type(self.cells.type) for is_type in _NUMERIC_TYPES)

    def says(self, *concepts: str) -> bool:
        return bool(word(self.header, *concepts))


def columns_of(header: Sequence[str], batch: Sequence[pa.Array]) -> list[Column]:
    return [Column(at, *pair) for at, pair in enumerate(zip(header, batch, strict=False))]


def listed(columns: Sequence[Column]) -> str:
    headers = [repr(column.header) for column in columns if column.header]
    return ", ".join(headers[:8]) + ", ..." * (len(headers) > 8)
