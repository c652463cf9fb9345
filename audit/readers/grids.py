"""CSV, workbooks and DataFrames alike as batches of Arrow columns, before any cell is understood."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from audit.errors import AuditError
from audit.readers.cells import is_text
from audit.readers.documents import Document
from audit.readers.refusals import damaged
from audit.readers.vocabulary import clean
from audit.runtime.threads import map_in_threads

Batch = list[pa.Array]
BATCH_CELLS = 1_500_000
MAX_WORKBOOK_CELLS = 30_000_000
# Cells that can mean one thing only
_SURE_TYPES = {r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d)?": pa.timestamp("s"), r"0\.\d+": pa.float64()}


@dataclass(frozen=True)
class Grid:
    format: str
    batches: Callable[[], Iterator[Batch]]
    header: tuple[str, ...] | None = None  # None where it is one of the rows
    title: str = ""  # of a sheet
    delimiter: str = ""
    date_order: str | None = None  # where the format fixes it


def widened(batch: Batch, width: int) -> Batch:
    return batch + [pa.nulls(len(batch[0]), pa.string()) for _ in range(width - len(batch))]


def text_rows(batch: Batch, start: int, count: int) -> list[list[str]]:
    columns = ([clean(cell) for cell in column[start : start + count].to_pylist()] for column in batch)
    return [list(row) for row in zip(*columns, strict=True)]


def csv_grid(document: Document) -> Grid:
    delimiter = delimiter_of(next(document.lines(), b""))
    return Grid("CSV", lambda: map_in_threads(partial(_typed_cells, delimiter), document.lines()), delimiter=delimiter)


def delimiter_of(chunk: bytes) -> str:
    """The separator that most lines have. The comma comes last, since it is also a decimal mark."""
    lines = [re.sub(rb'"[^"]*"', b"", line) for line in chunk[:200_000].splitlines()[:100] if line.strip()]
    counts = {mark: sum(mark.encode() in line for line in lines) for mark in "\t;|,"}
    most = max(counts.values())
    if most < len(lines) / 4:
        return " "
    return next(mark for mark, count in counts.items() if count >= 0.7 * most)


def csv_rows(chunk: bytes, delimiter: str) -> list[list[str]]:
    text = io.StringIO(chunk.decode(errors="replace"), newline="")
    try:
        return list(csv.reader(text, delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        limit = f"{csv.field_size_limit():,} characters, past the limit"
        raise AuditError(f"A line has a cell of over {limit}, or a quotation mark that is never closed.") from None


def _first_row(chunk: bytes, delimiter: str) -> list[str]:
    return next(iter(csv_rows(io.BytesIO(chunk).readline(), delimiter)), None) or [""]


def _typed_cells(delimiter: str, chunk: bytes) -> Batch:
    """Deep in a file, stamps and numbers are converted as they are parsed, which is quicker than by way of text."""
    cells = _first_row(chunk, delimiter)
    types = [
        next((kind for form, kind in _SURE_TYPES.items() if re.fullmatch(form, cell)), pa.string()) for cell in cells
    ]
    is_typed = set(types) != {pa.string()}
    return (is_typed and _rectangle(chunk, delimiter, types)) or _cells(delimiter, chunk)


def _cells(delimiter: str, chunk: bytes) -> Batch:
    """Arrow reads rows of one length. The parts with a preamble or ragged rows go through the slower csv module."""
    if batch := _rectangle(chunk, delimiter, [pa.string()] * len(_first_row(chunk, delimiter))):
        return batch
    middle = chunk.find(b"\n", len(chunk) // 2, -1) + 1
    if middle > 50_000 and chunk.count(b'"', 0, middle) % 2 == 0:
        halves = [_cells(delimiter, half) for half in (chunk[:middle], chunk[middle:])]
        width = max(map(len, halves))
        return [pa.concat_arrays(pair) for pair in zip(*(widened(half, width) for half in halves), strict=True)]
    rows = csv_rows(chunk, delimiter)
    if b'"' in chunk and any(cell.count("\n") > 5 or cell.endswith("\n") for cell in chain.from_iterable(rows)):
        raise AuditError("A quotation mark is never closed, so the rows after it cannot be told apart.")
    return _padded(rows)


def _has_line_break(column: pa.Array) -> bool:
    text = np.frombuffer(column.buffers()[2], np.uint8)
    return bool(text.min(initial=255) <= ord("\n") and (text == ord("\n")).any())


def _rectangle(chunk: bytes, delimiter: str, types: Sequence[pa.DataType]) -> Batch:
    """Empty unless every line has exactly these columns."""
    if delimiter == " " and b"  " in chunk:
        return []
    try:
        batch = _parsed(chunk, delimiter, types)
    except pa.ArrowInvalid:
        return []
    return [] if b'"' in chunk and any(map(_has_line_break, filter(is_text, batch))) else batch


def _parsed(chunk: bytes, delimiter: str, types: Sequence[pa.DataType]) -> Batch:
    columns = {str(number): kind for number, kind in enumerate(types)}
    table = pyarrow.csv.read_csv(
        pa.py_buffer(chunk),
        pyarrow.csv.ReadOptions(column_names=list(columns), use_threads=False, block_size=len(chunk) + 1),
        pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=b'"' in chunk),
        pyarrow.csv.ConvertOptions(column_types=columns, null_values=[""], strings_can_be_null=True),
    )
    return [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]


def _padded(rows: Sequence[Sequence[Any]]) -> Batch:
    width, text = max([2, *map(len, rows)]), io.StringIO()
    csv.writer(text).writerows(chain(row, [""] * (width - len(row))) for row in rows or [[]])
    return _parsed(text.getvalue().encode(), ",", [pa.string()] * width)


def sheet_grids(document: Document) -> list[Grid]:
    from python_calamine import CalamineError, load_workbook

    def batches(sheet: Any) -> Iterator[Batch]:
        rows = ([_cell_text(cell) for cell in row] for row in sheet.iter_rows())
        while some := list(islice(rows, batch_rows(sheet.width))):
            yield _padded(some)

    with damaged(CalamineError, OSError), load_workbook(io.BytesIO(b"".join(document.chunks()))) as book:
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names]
    if sum(sheet.height * sheet.width for sheet in sheets) > MAX_WORKBOOK_CELLS:
        raise AuditError(f"It spans over {MAX_WORKBOOK_CELLS:,} cells, past the limit. Save it as CSV.")
    return [Grid("workbook", partial(batches, sheet), title=sheet.name) for sheet in sheets if sheet.height]


def _cell_text(cell: Any) -> str:
    if isinstance(cell, date) and cell.year <= 1900:  # 24:00 is stored as a first day, or as a duration
        return "24:00"
    if isinstance(cell, timedelta):
        return "{:02}:{:02}".format(*divmod(round(cell.total_seconds() / 60), 60))
    if isinstance(cell, float):  # never three decimals, which could pass for thousands
        return str(int(cell)) if cell.is_integer() else re.sub(r"\.\d{3}$", r"\g<0>0", repr(cell))
    return str(cell)


def batch_rows(width: int) -> int:
    return max(256, BATCH_CELLS // max(1, width))


def frame_grid(frame: Any) -> Grid:
    """A pandas DataFrame or Series. An index counts as columns unless it merely numbers the rows."""
    frame = frame.to_frame() if frame.ndim == 1 else frame
    index = frame.index
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    levels = [level for level in levels if level.name is not None or level.dtype.kind not in "iu"]
    levels = [level for level in levels if level.name not in frame.columns]
    columns = [*(level.to_series() for level in levels), *(column for _, column in frame.items())]
    names = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns]

    def arrow(column: Any) -> pa.Array:
        if column.dtype == object:  # may mix numbers, text, and stamps with several offsets
            column = column.astype(str).where(column.notna())
        array = pa.array(column, from_pandas=True)
        return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array

    def batches() -> Iterator[Batch]:
        size = batch_rows(len(columns))
        return ([arrow(column.iloc[at : at + size]) for column in columns] for at in range(0, len(frame), size))

    return Grid("DataFrame", batches, (*(clean(level.name) for level in levels), *names))
