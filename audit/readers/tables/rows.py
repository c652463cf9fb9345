"""What a row says about its own reading: the channel, the unit and the quality."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from audit.readers.cells import Memo
from audit.readers.grids import Batch
from audit.readers.tables.layout import Layout
from audit.readers.tables.timing import Timing
from audit.readers.vocabulary import channel_words, word

LEFT_OUT = "unwanted"  # the words of rows that the user did not name


class RowChannels:
    """Parts rows by the words in their channel columns and in one unit column."""

    def __init__(self, layout: Layout, unit_column: int | None) -> None:
        self.labels: dict[str, int] = {}
        places = layout.channel + ([] if unit_column is None else [unit_column])
        self.numbers = {at: Memo(partial(self._number, layout.stated_rows.get(at)), np.int64) for at in places}
        self.channel_columns = len(layout.channel)
        self.gas_homes: dict[str, set[int]] = defaultdict(set)

    def _number(self, stated: dict[str, str] | None, cell: str) -> int:
        words = stated.get(cell, LEFT_OUT) if stated else channel_words(cell)
        return self.labels.setdefault(words, len(self.labels))

    def __call__(self, batch: Batch, homes: Any, wanted: np.ndarray) -> Iterator[tuple[str, Any]]:
        """The words of each channel that the wanted rows name, and its rows."""
        if not self.numbers:
            yield "", slice(None) if wanted.all() else wanted
            return
        numbers = np.array([memo(batch[at]) for at, memo in self.numbers.items()])
        kinds = np.ravel_multi_index(tuple(numbers), [len(self.labels)] * len(numbers))
        labels, homes, groups = list(self.labels), np.broadcast_to(homes, len(wanted)), []
        for first in np.unique(kinds, return_index=True)[1]:
            cells, rows = [labels[number] for number in numbers[:, first]], wanted & (kinds == kinds[first])
            words, channel = " ".join(cells), " ".join(cells[: self.channel_columns])
            groups.append((words, channel, rows))
            if word(words, "volume"):  # gas is often given twice, and its kWh rows look like electricity
                self.gas_homes[channel].update(np.unique(homes[rows]).tolist())
        for words, channel, rows in groups:
            is_gas = np.isin(homes, list(self.gas_homes[channel]))
            yield f"{words} gas", rows & is_gas
            yield words, rows & ~is_gas


class RowFlags:
    def __init__(self, layout: Layout, timing: Timing) -> None:
        self.layout, self.timing = layout, timing
        self.flags = Memo(lambda cell: (bool(word(cell, "no_reading")), bool(word(cell, "revised"))), bool)
        self.versions = Memo(lambda cell: int("".join(filter(str.isdecimal, cell))[:18] or 0), np.int64)

    def __call__(self, batch: Batch) -> tuple[np.ndarray | None, Any]:
        """The rows that are flagged as having no reading, and each row's revision."""
        is_void = None
        revisions: Any = 0
        if self.layout.quality:
            is_void, is_revised = np.logical_or.reduce([self.flags(batch[at]) for at in self.layout.quality]).T
            revisions = is_revised.astype(np.int8) if is_revised.any() else 0
        for at in self.layout.revision:
            reader = self.timing.readers.get(at)
            revisions = reader(batch[at]).minutes if reader else self.versions(batch[at])
        return is_void, revisions
