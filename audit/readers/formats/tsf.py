"""The Monash archive's .tsf: attributes are declared at the top, then each line is a series with its first stamp."""

import re
from collections.abc import Iterator
from datetime import datetime

import numpy as np
import pyarrow as pa

from audit.errors import AuditError
from audit.readers.documents import Document
from audit.readers.grids import Batch, Grid

_SIGNATURE = re.compile(rb"^@attribute .*^@data\s*$", re.MULTILINE | re.DOTALL)
_SECONDS = {"4_seconds": 4, "minutely": 60, "10_minutes": 600, "half_hourly": 1800, "hourly": 3600, "daily": 86400}


def is_tsf(head: bytes) -> bool:
    return head.startswith((b"#", b"@")) and _SIGNATURE.search(head) is not None


def tsf_grid(document: Document) -> Grid:
    """As a long table. The first attribute names the home, and the others may name a channel."""
    head = document.head.partition(b"\n@data")[0].decode(errors="replace")
    attributes = re.findall(r"^@attribute (\S+) (\S+)", head, re.MULTILINE)
    frequency = "".join(re.findall(r"^@frequency (\S+)", head, re.MULTILINE))
    kinds = [kind for _, kind in attributes]
    if frequency not in _SECONDS or "date" not in kinds[1:]:
        raise AuditError("A .tsf file needs a name and a start for each series, and a @frequency of daily or finer.")
    start_at = kinds.index("date", 1)

    def batches() -> Iterator[Batch]:
        lines = (line for chunk in document.lines() for line in chunk.decode(errors="replace").splitlines())
        for line in (line for line in lines if line.strip() and not line.startswith(("#", "@"))):
            *cells, series = line.split(":")
            try:
                start = np.datetime64(datetime.strptime(cells.pop(start_at), "%Y-%m-%d %H-%M-%S"), "s")
            except (ValueError, IndexError):
                raise AuditError("A series has no start such as 2013-01-31 00-00-00.") from None
            if len(cells) != len(attributes) - 1:
                raise AuditError("A series does not have one value for each @attribute.")
            values = pa.array(series.split(","), pa.string())
            stamps = pa.array(start + _SECONDS[frequency] * np.arange(len(values)))
            yield [*(pa.repeat(cell, len(values)) for cell in cells), stamps, values]

    others = [name for at, (name, _) in enumerate(attributes) if at not in (0, start_at)]
    return Grid("tsf", batches, ("household_id", *others, "timestamp", "value"), delimiter=",")
