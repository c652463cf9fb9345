"""The one pipeline for tables: `sections` finds the header, `timing` and `layout` the roles, and `table` reads."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from audit.errors import AuditError
from audit.readers.cells import distinct
from audit.readers.grids import Grid
from audit.readers.records import Store
from audit.readers.refusals import NoReadings
from audit.readers.stamps import AMBIGUOUS_DATES, date_order, split_range
from audit.readers.tables.sections import Preamble, Section, sections
from audit.readers.tables.table import Table


@dataclass
class TableReader:
    """Reads grids, and looks ahead in them where the order of day and month is open."""

    store: Store
    all_grids: Callable[[], Iterator[Grid]]
    shared_orders: dict[tuple[str, ...], str | None] = field(default_factory=dict)

    def read(self, grid: Grid, preamble: Preamble) -> list[dict[str, Any]]:
        """Returns how each of the grid's tables was understood."""
        tables: dict[Section, Table | NoReadings] = {}
        for section, batch in sections(grid, preamble, self.store.counts):
            if section not in tables:
                try:
                    tables[section] = Table(section, batch, grid.delimiter, self.store, partial(self._date_order, grid))
                except NoReadings as error:  # such as a block of gas after one of electricity
                    tables[section] = error
            if isinstance(table := tables[section], Table):
                table.read(batch)
        understood = [{"format": grid.format} | table.finish() for table in tables.values() if isinstance(table, Table)]
        errors = [error for error in tables.values() if isinstance(error, NoReadings)]
        if errors and not understood:
            raise errors[0]
        self.store.passed_over |= {"other things"} if errors else set()
        return understood

    def _date_order(self, grid: Grid, table: Table) -> str:
        within_days = table.timing.has_time or table.layout.streams[0].starts is not None
        order = self.store.options.date_order or date_order(_dates([grid], table), within_days)
        if order is None and table.header not in self.shared_orders:  # other files of this layout may show it
            self.shared_orders[table.header] = date_order(_dates(self.all_grids(), table), within_days)
        if order := order or self.shared_orders[table.header]:
            return order
        raise AuditError(AMBIGUOUS_DATES)


def _dates(grids: Iterable[Grid], like: Table) -> Iterator[str]:
    columns = like.timing.start[:1] + like.timing.end[:1]
    for grid in grids:
        with suppress(AuditError):  # it is raised again when that grid's turn comes
            for section, batch in sections(grid, Preamble(), Counter()):
                if section.header == like.header:
                    cells = (cell for at in columns if at < len(batch) for cell in distinct(batch[at]))
                    yield from (stamp.date for cell in cells for stamp in split_range(cell))
