"""What is known of a table apart from its own rows."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from audit.readers.vocabulary import METERING_POINT, id_rank, unit_in, word


class Preamble(NamedTuple):
    """All that is taken from folders, a sheet's title and the rows above a header, which may hold name and address."""

    home: str = ""
    unit: str | None = None
    channel: str = ""
    title_unit: str | None = None
    partitions: tuple[tuple[str, str], ...] = ()  # as in fuel=gas/

    def updated(self, rows: Sequence[Sequence[str]]) -> "Preamble":
        filled = [cells for row in rows if (cells := [cell for cell in row if cell])]
        split = (row if len(row) > 1 else [part.strip() for part in row[0].split(":", 1)] for row in filled)
        pairs = [(row[0], row[1]) for row in split if len(row) > 1]
        for keys, values in pairwise(rows):  # a small table, with its values below its keys
            if sum(map(bool, keys)) > 2 and not re.search(r"\d", "".join(keys)):
                pairs += zip(keys, values, strict=False)
        homes = {found for row in filled for found in METERING_POINT.findall(" ".join(row))} or {
            value for key, value in pairs if id_rank(key) in (0, 1, 2) and re.fullmatch(r"\S*\d\S*", value)
        }
        # A lone W may be part of an address.
        units = {unit_in(value) for key, value in pairs if word(key, "unit")} - {None}
        units = units or {unit_in(cell) for row in filled for cell in row} & {"kWh", "Wh", "MWh"}
        return self._replace(
            home=homes.pop() if len(homes) == 1 else self.home,
            unit=units.pop() if len(units) == 1 else self.unit,
            channel=" ".join(value for key, value in pairs if word(key, "preamble_channel")) or self.channel,
        )
