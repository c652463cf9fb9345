"""New Zealand's EIEP13A: an HDR record, then DET records whose columns the standard fixes."""

import re
from collections.abc import Iterator

import pyarrow as pa

from audit.errors import AuditError
from audit.readers.documents import Document
from audit.readers.grids import Batch, Grid, csv_rows

_SIGNATURE = re.compile(rb'^"?HDR"?,"?ICPCONS\b', re.IGNORECASE | re.MULTILINE)
_DIRECTIONS = {"X": "import", "I": "export"}  # extraction from the grid, and injection into it
_HEADER = ("ICP", "channel", "start", "end", "kWh")
_FIELDS = 13


def is_eiep(head: bytes) -> bool:
    return _SIGNATURE.search(head[:2000]) is not None


def eiep_grid(document: Document) -> Grid:
    """As a long table, in which the registers of all meters at one connection add up."""
    registers: dict[str, dict[tuple[str, ...], int]] = {}

    def row(record: list[str]) -> tuple[str, ...]:
        _, _, icp, _, clock, meter, flow, content, hours, start, end, _, kwh = record[:_FIELDS]
        if flow.upper() not in _DIRECTIONS:
            raise AuditError("A DET record has neither X nor I as its direction.")
        own = registers.setdefault(icp, {})
        number = own.setdefault((meter, content, hours), len(own) + 1)
        offset = "+12:00" if clock.upper() == "NZST" else ""  # otherwise it is the wall clock
        return icp, f"{_DIRECTIONS[flow.upper()]} tariff {number}", start + offset, end + offset, kwh

    def batches() -> Iterator[Batch]:
        for chunk in document.lines():
            records = [each + [""] * _FIELDS for each in csv_rows(chunk, ",") if each and each[0].upper() == "DET"]
            rows = [row(each) for each in records if each[9][:1].isdigit()]  # a rejected request has no period
            yield [pa.array(column, pa.string()) for column in zip(*rows, strict=True)]

    return Grid("EIEP13A", batches, _HEADER, date_order="dmy")
