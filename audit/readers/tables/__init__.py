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
from audit.readers.stamps import date_order, split_range, unclear_dates
from audit.readers.tables.preamble import Preamble
from audit.readers.tables.sections import Section, sections
from audit.readers.tables.table import Table


@dataclass
class TableReader:
    """Reads grids, and looks ahead in them where the order of day and month is open."""

    store: Store
    all_grids: Callable[[], Iterator[Grid]]
    shared_orders: dict[tuple[str, ...], str | None] = field(default_factory=dict)

    def read(self, grids: Iterable[tuple[Grid, Preamble]]) -> list[dict[str, Any]]:
        """The grids of one file. Returns how each of their tables was understood."""
        tables, errors, number = list[Table](), list[NoReadings](), 0
        for grid, preamble in grids:
            own: dict[Section, Table | None] = {}
            latest = None
            try:
                for section, batch in sections(grid, preamble, self.store.counts, self.store.options.time_column):
                    number, latest = number + (section is not latest), section
                    if self.store.options.section not in (None, number):
                        continue
                    if section not in own:
                        try:
                            own[section] = Table(section, batch, grid, self.store, partial(self._date_order, grid))
                        except NoReadings as error:  # such as a block of gas after one of electricity
                            own[section] = None
                            errors.append(error)
                    if table := own[section]:
                        table.read(batch)
            except NoReadings as error:  # a sheet of notes
                errors.append(error)
            tables += filter(None, own.values())
            self.store.passed_over |= {"other things"} if None in own.values() else set()
        if not tables:
            raise errors[0] if errors else NoReadings("It has no such section." if number else "It is empty.")
        self.store.counts["later_sections"] += number - 1
        return [table.finish() for table in tables]

    def _date_order(self, grid: Grid, table: Table) -> str:
        stated = self.store.options.date_order or grid.date_order
        order = stated or date_order(self._dates([grid], table), table.layout.is_within_days)
        if order is None and table.header not in self.shared_orders:  # other files of this layout may show it
            dates = self._dates(self.all_grids(), table)
            self.shared_orders[table.header] = date_order(dates, table.layout.is_within_days)
        if order := order or self.shared_orders[table.header]:
            return order
        raise unclear_dates(self._dates([grid], table))

    def _dates(self, grids: Iterable[Grid], like: Table) -> Iterator[str]:
        columns = like.timing.start[:1] + like.timing.end[:1]
        for grid in grids:
            with suppress(AuditError):  # it is raised again when that grid's turn comes
                for section, batch in sections(grid, like.preamble, Counter(), self.store.options.time_column):
                    if section.header == like.header:
                        cells = (cell for at in columns if at < len(batch) for cell in distinct(batch[at]))
                        yield from (stamp.date for cell in cells for stamp in split_range(cell))
