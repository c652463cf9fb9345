"""Zip members packed with Deflate64, which Windows uses for large files and `zipfile` cannot unpack."""

import copy
import io
import zipfile
import zlib
from typing import IO, Any

_METHOD = 9
_PACKED_BYTES = 4096  # at a time: they can unpack to 30,000 times as much


def open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    """A member's content, however it is packed."""
    if member.compress_type != _METHOD:
        return archive.open(member)
    packed = copy.copy(member)
    packed.compress_type, packed.file_size = zipfile.ZIP_STORED, member.compress_size
    del packed.CRC  # it is that of the content
    return io.BufferedReader(_Inflated(archive.open(packed), member.CRC))


class _Inflated(io.RawIOBase):
    def __init__(self, packed: IO[bytes], crc: int) -> None:
        from inflate64 import Inflater

        self.packed, self.inflater, self.waiting = packed, Inflater(), io.BytesIO()
        self.expected_crc, self.crc = crc, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not (size := self.waiting.readinto(buffer)):
            if not (piece := self.packed.read(_PACKED_BYTES)):
                if self.crc != self.expected_crc:
                    raise zipfile.BadZipFile
                return 0
            content = self.inflater.inflate(piece)
            self.crc, self.waiting = zlib.crc32(content, self.crc), io.BytesIO(content)
        return size
