"""The options of every command that reads files."""

from datetime import date

from audit.parameters import Parametrised, param


class Hints(Parametrised):
    """What a file cannot always tell about itself."""

    timezone: str | None = param(None, "Zone of wall-clock stamps, such as Europe/Vienna.")
    unit: str | None = param(None, "Unit of the readings.", choices=("kWh", "Wh", "kW", "W"))
    stamps: str | None = param(None, "Which end of its interval a stamp marks.", choices=("start", "end"))
    date_order: str | None = param(None, "Order of day and month.", choices=("dmy", "mdy"))
    column: str | None = param(None, "Header of the column that holds the readings.")
    section: int | None = param(None, "Read only this table or sheet of each file, counted from 1.", low=1)
    conflicts: str | None = param(None, "What readings that disagree count as.", choices=("missing",))


class FileOptions(Hints):
    """How to read files, and which days of them."""

    from_date: date | None = param(None, "First day to use.", key="from")
    to_date: date | None = param(None, "Last day to use.", key="to")
