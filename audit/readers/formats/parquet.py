"""Parquet files as grids, with the types of data lakes turned into plain ones."""

import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from audit.readers.cells import coded
from audit.readers.documents import Document
from audit.readers.grids import Batch, Grid, batch_rows
from audit.readers.refusals import damaged

_ERRORS = (pa.ArrowException, OSError, ValueError)
_UUID_BYTES = 16


def parquet_grid(document: Document) -> Grid:
    """A row group at a time, decoded while the one before it is read."""
    with damaged(*_ERRORS), ParquetFile(source := document.seekable()) as file:
        schema, groups = file.schema_arrow, file.num_row_groups
        is_spark = any(key.startswith(b"org.apache.spark") for key in file.metadata.metadata or ())
        # Spark's old stamps are instants, though their type has no zone.
        in_utc = {column.name for column in file.schema if is_spark and column.physical_type == "INT96"}
    text = [field.name for field in schema if field.type in (pa.string(), pa.large_string())]
    options = {"read_dictionary": text, "buffer_size": 1 << 16, "pre_buffer": False}

    def decoded() -> Iterator[Batch]:
        with damaged(*_ERRORS), ParquetFile(source, coerce_int96_timestamp_unit="ms", **options) as file:
            for group in range(groups):
                for batch in file.iter_batches(batch_rows(len(schema)), [group], use_threads=False):
                    yield [_plain(cells, name in in_utc) for name, cells in zip(schema.names, batch, strict=True)]

    return Grid("Parquet", lambda: _prefetched(decoded()), tuple(schema.names))


def _plain(cells: pa.Array, is_utc: bool) -> pa.Array:
    if is_utc:
        return cells.cast(pa.timestamp(cells.type.unit, "UTC"))
    if isinstance(cells, pa.ExtensionArray):
        cells = cells.storage
    if cells.type == pa.string_view():
        return cells.cast(pa.string())
    if cells.type in (pa.binary(), pa.large_binary(), pa.binary_view()) or pa.types.is_fixed_size_binary(cells.type):
        cells = coded(cells.cast(pa.binary()))
        texts = [each and _spelled(each) for each in cells.dictionary.to_pylist()]
        return pa.array(texts, pa.string()).take(cells.indices)
    return cells


def _spelled(cell: bytes) -> str:
    """Text that was stored as bytes, else a UUID or hex digits, so that different cells stay different."""
    if cell.isascii() and cell.decode().isprintable():
        return cell.decode()
    return str(uuid.UUID(bytes=cell)) if len(cell) == _UUID_BYTES else cell.hex()


def _prefetched(batches: Iterator[Batch]) -> Iterator[Batch]:
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = pool.submit(next, batches, None)
            yield batch
