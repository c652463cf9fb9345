"""Arrays that are kept in memory up to a budget, and beyond it in a temporary file that has no name."""

import os
import tempfile
import weakref
from dataclasses import dataclass
from datetime import date
from typing import IO

import numpy as np

from audit.data.readings import Ids, Ints, Readings
from audit.errors import AuditError

MEMORY_BYTES = 128 << 20


class SpillBuffer:
    """Holds arrays, and writes those past its budget to disk."""

    def __init__(self) -> None:
        self.held_bytes = 0
        self.file: IO[bytes] | None = None

    def put(self, array: np.ndarray) -> "np.ndarray | Spilled":
        if self.held_bytes + array.nbytes <= MEMORY_BYTES:
            self.held_bytes += array.nbytes
            return array
        if self.file is None:
            self.file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self.file.close)
        position = self.file.tell()
        try:
            self.file.write(np.ascontiguousarray(array).data)
            self.file.flush()
        except OSError:
            raise AuditError(
                f"{tempfile.gettempdir()} has no room for these readings. Set TMPDIR to a larger disk."
            ) from None
        return Spilled(self, self.file.fileno(), position, array.dtype, array.shape)


@dataclass(frozen=True)
class Spilled:
    """Read by slices of its first axis, from any thread. It is not mapped, since mapped pages count as memory."""

    buffer: SpillBuffer  # keeps the file open
    handle: int
    position: int
    dtype: np.dtype
    shape: tuple[int, ...]

    def __getitem__(self, rows: slice) -> np.ndarray:
        array = np.empty((rows.stop - rows.start, *self.shape[1:]), self.dtype)
        os.preadv(self.handle, [array.data], self.position + int(rows.start) * array.strides[0])
        return array


@dataclass(frozen=True, eq=False)
class SpilledFleet:
    """A fleet whose blocks of homes may lie on disk."""

    ids: Ids
    first_day: date
    days: int
    slots: int
    blocks: "list[np.ndarray | Spilled]"  # home × day × slot, with spare days at both ends
    places: Ints  # each home's block, and its row there
    start_day: int

    def take(self, rows: Ints) -> Readings:
        places = self.places[rows].tolist()
        kwh = np.empty((len(places), self.days, self.slots), np.float32)
        for home, (block, row) in zip(kwh, places, strict=True):
            home[:] = self.blocks[block][row : row + 1][0, self.start_day : self.start_day + self.days]
        return Readings(kwh, self.ids[rows], self.first_day)
