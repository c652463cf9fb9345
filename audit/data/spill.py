"""Arrays that are kept in memory up to a budget, and beyond it in a temporary file that has no name."""

import os
import tempfile
import weakref
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import IO

import numpy as np

from audit.data.readings import Fleet, Ids, Ints, Readings, join
from audit.errors import AuditError

MEMORY_BYTES = 128 << 20


class SpillBuffer:
    """Holds arrays, and writes those past its budget to disk."""

    def __init__(self, held_bytes: int = 0) -> None:
        self.held_bytes = held_bytes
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


def size_bytes(fleet: Fleet) -> int:
    """Of its readings, once loaded."""
    return len(fleet.ids) * fleet.days * fleet.slots * np.float32().nbytes


def is_small(fleet: Fleet) -> bool:
    """Whether its readings are within the budget."""
    return size_bytes(fleet) <= MEMORY_BYTES


def stored(like: Fleet, parts: Iterable[Readings]) -> Fleet:
    """These blocks of a fleet `like` that one: in memory if it is small, and otherwise on disk."""
    if is_small(like):
        return join(parts, len(like.ids))
    buffer = SpillBuffer(held_bytes=MEMORY_BYTES)
    blocks = [buffer.put(part.kwh) for part in parts]
    places = np.array([(number, row) for number, block in enumerate(blocks) for row in range(block.shape[0])])
    return SpilledFleet(like.ids, like.first_day, like.days, like.slots, blocks, places, start_day=0)
