"""The options of every command that reads files."""

from datetime import date

from audit.parameters import Parametrised, param


class Hints(Parametrised):
    """What a file cannot always tell about itself."""

    timezone: str | None = param(None, "Zone of wall-clock stamps, such as Europe/Vienna.")
    unit: str | None = param(None, "Unit of the readings.", choices=("kWh", "Wh", "kW", "W"))
    stamps: str | None = param(None, "Which end of its interval a stamp marks.", choices=("start", "end"))
    date_order: str | None = param(None, "Order of day and month.", choices=("dmy", "mdy"))
    column: str | None = param(None, "The one column of readings. Columns go by header, or by position from 1.")
    id_column: str | None = param(None, "Column that names the home, or none.")
    time_column: str | None = param(None, "Column of the stamps, or several such as Date,Hour.")
    import_column: str | None = param(None, "Columns of energy drawn, such as 3 or 3,4. They add up.")
    export_column: str | None = param(None, "Columns of energy fed in.")
    home_columns: str | None = param(None, "Columns that hold a home each, such as 2-40.")
    import_rows: str | None = param(None, "Rows of energy drawn, as COLUMN=VALUE. Others are left out.")
    export_rows: str | None = param(None, "Rows of energy fed in, as COLUMN=VALUE.")
    direction: str | None = param(None, "Direction of all readings in tables.", choices=("import", "export"))
    section: int | None = param(None, "Read only this table or sheet of each file, counted from 1.", low=1)
    conflicts: str | None = param(None, "What readings that disagree count as.", choices=("missing",))


class FileOptions(Hints):
    """How to read files, and which days of them."""

    from_date: date | None = param(None, "First day to use.", key="from")
    to_date: date | None = param(None, "Last day to use.", key="to")
