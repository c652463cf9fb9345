"""The files that the product writes: readings, block by block, and tables of homes."""

import csv
import io
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from audit.contracts.estimates import Estimates
from audit.data.readings import MINUTES_PER_DAY, Bools, Ints, Readings, run_spans

_SCHEMA = pa.schema(
    {
        "household_id": pa.dictionary(pa.int32(), pa.string()),
        "timestamp": pa.timestamp("ms"),
        "kwh": pa.float32(),
    }
)
_MARGIN = pa.field("margin", pa.float32())  # in kWh too, but a second "kwh" would be taken for the readings
RUNS_HEADER = ("household_id", "start", "end")


def _stamps(readings: Readings, slots: Ints, slots_per_day: int) -> np.ndarray:
    return np.datetime64(readings.first_day, "m") + slots * np.timedelta64(MINUTES_PER_DAY // slots_per_day, "m")


def _long_form(block: Readings) -> pa.Table:
    """A missing reading is a missing row."""
    cells = block.days * block.slots
    homes = np.repeat(np.arange(len(block), dtype=np.int32), cells)
    stamps = np.tile(_stamps(block, np.arange(cells), block.slots).astype("M8[ms]"), len(block))
    columns = [homes, stamps, block.kwh.ravel()]
    if isinstance(block, Estimates):
        columns.append(block.margin_kwh.ravel())
    if (missing := np.isnan(columns[2])).any():
        columns = [column[~missing] for column in columns]
    ids = pa.DictionaryArray.from_arrays(columns[0], pa.array(block.ids, pa.string()))
    return pa.table([ids, *columns[1:]], schema=_schema(block))


def _schema(block: Readings | None) -> pa.Schema:
    return _SCHEMA.append(_MARGIN) if isinstance(block, Estimates) else _SCHEMA


def write_readings(file: BinaryIO, blocks: Iterable[Readings], *, as_csv: bool = False) -> None:
    """Write `household_id`, `timestamp` and `kwh`, as Parquet or CSV, and `margin` where there are error bars."""
    later = iter(blocks)
    first = next(later, None)
    schema = _schema(first)
    if as_csv:
        schema = schema.set(0, pa.field("household_id", pa.string())).set(1, pa.field("timestamp", pa.timestamp("s")))
        writer = pyarrow.csv.CSVWriter(file, schema)
    else:
        writer = pyarrow.parquet.ParquetWriter(
            file,
            schema,
            store_schema=False,  # ids then read back as plain text
            use_dictionary=["household_id"],
            column_encoding={"timestamp": "DELTA_BINARY_PACKED"},
            write_statistics=False,
        )
    with writer:
        for block in () if first is None else chain([first], later):
            writer.write_table(_long_form(block).cast(schema))


def write_rows(file: BinaryIO, rows: Iterable[Sequence[Any]]) -> None:
    """Append CSV rows. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    lines = []
    for row in rows:
        line = io.StringIO()
        csv.writer(line).writerow(map(_inert, row))  # it quotes only the line breaks that its own "\r\n" has
        lines.append(line.getvalue().removesuffix("\r\n") + "\n")
    file.write("".join(lines).encode())


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell


def run_rows(readings: Readings, on: Bools) -> Iterable[tuple[str, str, str]]:
    """The rows of a runs file for a household × day × slot mask."""
    homes, *edges = run_spans(on)
    starts, ends = (np.datetime_as_string(_stamps(readings, each, on.shape[2]), "s").tolist() for each in edges)
    return zip(readings.ids[homes], starts, ends, strict=True)
