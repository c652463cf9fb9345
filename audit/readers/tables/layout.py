"""The role of each column that does not tell the time: the home, the channel, the unit, and the readings."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from audit.errors import AuditError
from audit.hints import Hints
from audit.readers.refusals import NoReadings, Unclear
from audit.readers.tables.columns import Column, chosen, listed, positions
from audit.readers.tables.homes import leads_with_ids, named_homes, stated_home, unnamed_home
from audit.readers.tables.streams import Stream, day_streams, stated_streams, streams_of
from audit.readers.tables.timing import Timing
from audit.readers.vocabulary import (
    channel_words,
    id_rank,
    is_known,
    names_channel,
    not_electricity,
    obis_unit,
    plain,
    unit_in,
    word,
)


class Layout:
    """What the user states holds. The rest follows from headers and cells, or is refused."""

    def __init__(self, columns: Sequence[Column], timing: Timing, hints: Hints) -> None:
        self.columns, self.roles, self.passed_over = columns, dict(timing.roles), set[str]()
        self.stated_rows = _stated_rows(columns, hints)
        streams = stated_streams(columns, hints, timing.has_time)
        self.is_stated = bool(streams)
        streams = streams or ([] if timing.has_time else day_streams(columns, hints.stamps))
        readings = [] if streams else chosen(columns, hints.column, "--column")
        homes = stated_home(columns, hints.id_column)
        self.roles |= {at: "readings" for stream in streams for at in stream.columns}
        self.roles |= {column.at: "readings" for column in readings} | {column.at: "household" for column in homes}
        self.roles |= dict.fromkeys(self.stated_rows, "channel")

        self.units = self._claim("unit", _holds_units)
        self.revision = self._claim("revision", lambda each: each.says("revision") and not unit_in(each.header))[:1]
        self.quality = self._claim("quality", lambda each: each.says("quality") and not unit_in(each.header))
        self.channel = [*self.stated_rows, *self._claim("channel", _holds_channels)]
        labels = " ".join(channel_words(cell) for at in self.channel for cell in columns[at].many)
        self.has_import_rows = bool(self.stated_rows or word(labels, "import", "tariff") or obis_unit(labels))
        homes = self._home_columns(timing, homes, is_stated=bool(hints.id_column or hints.home_columns))
        self.home = homes[0].at if homes else None
        self.roles |= {column.at: "ignored" if place else "household" for place, column in enumerate(homes)}

        candidates = [] if streams else readings or self._candidates(timing)
        self.streams = streams or streams_of(candidates, has_ids=bool(homes or hints.id_column))
        self.is_within_days = timing.has_time or self.streams[0].starts is not None
        used = {at for stream in self.streams for at in stream.columns}
        self.unknown = [each for each in candidates if each.at not in used and not is_known(each.header) and each.some]
        if timing.is_day_code:
            self.streams = [replace(stream, unit=stream.unit or hints.unit or "kWh") for stream in self.streams]

    def unit_column(self, stream: Stream) -> int | None:
        """Where there are several, each follows its readings."""
        return next((at for at in self.units if at > stream.columns[0]), self.units[-1] if self.units else None)

    def _free(self, timing: Timing) -> list[Column]:
        return [column for column in self.columns if column.at not in self.roles and column.at not in timing.readers]

    def _claim(self, role: str, fits: Callable[[Column], bool]) -> list[int]:
        places = [column.at for column in self.columns if column.at not in self.roles and column.some and fits(column)]
        self.roles |= dict.fromkeys(places, role)
        return places

    def _home_columns(self, timing: Timing, named: list[Column], is_stated: bool) -> list[Column]:
        """The first names the home."""
        free = [column for column in self._free(timing) if column.some]
        channels = [self.columns[at] for at in self.channel + self.units]
        if not is_stated and any(column.header for column in self.columns):
            named = named_homes(free, timing.keys + channels)
        elif not is_stated:
            named = [column for column in free[:1] if len(free) > 1 and leads_with_ids(column, timing)]
        free = [column for column in free if column not in named[:1]]
        numbers = [column for column in free if column.is_numeric]
        is_one_left = len(numbers) == 1 and "readings" not in self.roles.values()
        readings = [each for each in numbers if is_one_left or is_known(each.header) or each.has_fractions]
        unknown = [column for column in free if column not in readings and not column.says("quantity")]
        return unnamed_home(unknown, timing, channels + named[:1], is_stated or bool(named)) or named

    def _candidates(self, timing: Timing) -> list[Column]:
        """The columns that may hold readings."""
        free = self._free(timing)
        has_header = any(column.header for column in free)
        numeric = [each for each in free if each.is_numeric and (each.header if has_header else each.some)]
        self.passed_over = set(filter(None, (not_electricity(column.header) for column in numeric)))
        if candidates := list(filter(_may_hold_readings, numeric)):
            return candidates
        if others := [column for column in numeric if not not_electricity(column.header)]:
            problem = f"No column of numbers is headed like readings: {listed(others)}."
            raise Unclear(problem, import_column=positions(others[-1:]))
        if self.passed_over:
            only = " and ".join(sorted(self.passed_over))
            raise NoReadings(f"It has no readings of active electricity, only {only}. If it has, give --import-column.")
        raise NoReadings("It has no readings: no column beside the stamps holds numbers.")


def _stated_rows(columns: Sequence[Column], hints: Hints) -> dict[int, dict[str, str]]:
    """For the column that --import-rows and --export-rows name, the channel of each of their values."""
    stated: dict[int, dict[str, str]] = {}
    for direction, text in (("import", hints.import_rows), ("export", hints.export_rows)):
        if text:
            name, _, values = text.partition("=")
            if len(found := chosen(columns, name, f"--{direction}-rows")) != 1 or not values:
                raise AuditError(f"--{direction}-rows takes a column and its values, such as Type=A,B.")
            channels = {cell.strip(): f"{direction} tariff {at}" for at, cell in enumerate(values.split(","), 1)}
            stated.setdefault(found[0].at, {}).update(channels | {values: direction})
    if len(stated) > 1:
        raise AuditError("--import-rows and --export-rows must name the same column.")
    return stated


def _holds_units(column: Column) -> bool:
    return not column.is_numeric and (
        column.says("unit") or all(unit_in(cell) and len(cell) < 4 for cell in column.some)
    )


def _holds_channels(column: Column) -> bool:
    if column.is_numeric:
        return column.says("channel") and all(map(names_channel, column.some))
    # `Read type` names a channel. `Heating type` describes the home, and its `gas` must not discard the readings.
    words = plain(column.header).split()
    if column.says("channel") and all(
        word(each, "channel", "id_filler", "id", "label") or is_known(each) for each in words
    ):
        return len(column.many) == 1 or any(map(channel_words, column.many))
    cells = column.many[:12]
    has_direction = word(" ".join(cells), "import", "export")
    return id_rank(column.header) is None and all(map(names_channel, cells)) and bool(has_direction)


def _may_hold_readings(column: Column) -> bool:
    if column.says("quantity", "attribute") or re.search("[$€£%°]", column.header):
        return False
    if column.says("spread") and not re.search(r"\d{3}", column.header):  # SE-1041 is a home
        return False
    if column.says("time", "slot") and len(plain(column.header).split()) == 1 and not column.has_fractions:
        return not column.some  # `day` may be a tariff, but not if it counts
    is_serial = column.holds_codes and not is_known(column.header) and len(column.many) < len(column.cells) / 10
    return not is_serial and not not_electricity(column.header)
