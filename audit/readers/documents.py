"""From paths, folders and archives to the files inside them, and from their bytes to text."""

import codecs
import gzip
import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path, PurePath
from typing import Any, BinaryIO
from urllib.parse import unquote

from audit.errors import AuditError
from audit.readers.formats.deflate64 import open_member
from audit.readers.refusals import NoReadings, damaged, naming

CHUNK_BYTES = 8 << 20
MAX_LINE_BYTES = 32 << 20
MAX_NESTING = 3
_HEAD_BYTES = 20_000
# An archive may unpack to the larger of these. Readings shrink 5 to 30 times.
MAX_UNPACKED_BYTES = 256 << 20
MAX_UNPACKED_RATIO = 200
_ENCODINGS = ("utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_SIGNATURES = {
    b"PAR1": "parquet",
    b"PK\3\4": "zip",
    b"PK\5\6": "zip",
    b"\x1f\x8b": "gzip",
    b"\xd0\xcf\x11\xe0": "workbook",
}
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_SUFFIXES = {".gz", ".zip", ".csv", ".tsv", ".txt", ".parquet", ".xlsx", ".xls", ".xml", ".tsf"}


_ARCHIVE_ERRORS = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError, ValueError)


@dataclass(frozen=True)
class Document:
    name: str  # for messages
    place: PurePath  # within what the user named
    open: Callable[[], Any]
    max_bytes: int | None = None  # set for what comes out of an archive
    named: bool = True  # by the user, and not merely found

    @property
    def home(self) -> str:
        """The id of a home that has no other."""
        place = self.place
        while place.suffix.lower() in _SUFFIXES:
            place = place.with_suffix("")
        return place.as_posix()

    @property
    def partitions(self) -> tuple[tuple[str, str], ...]:
        """The columns that Hive's folder names hold, as in fuel=gas/."""
        pairs = (unquote(folder).split("=", 1) for folder in self.place.parts[:-1] if "=" in folder)
        return tuple((key, "" if value == _HIVE_NULL else value) for key, value in pairs)

    @cached_property
    def kind(self) -> str:
        with damaged(*_ARCHIVE_ERRORS), self.open() as file:
            start = file.read(4)
        return next((kind for signature, kind in _SIGNATURES.items() if start.startswith(signature)), "text")

    def check_size(self, size: int) -> None:
        if self.max_bytes is not None and size > self.max_bytes:
            raise AuditError(f"It unpacks to over {self.max_bytes >> 20} MB, past the limit. Unpack it yourself first.")

    def chunks(self) -> Iterator[bytes]:
        size = 0
        with damaged(*_ARCHIVE_ERRORS), self.open() as file:
            while chunk := file.read(CHUNK_BYTES if self.max_bytes else _to_line_end(file)):
                self.check_size(size := size + len(chunk))
                yield chunk

    def seekable(self) -> Any:
        """A path or a file in memory, for the libraries that jump about."""
        return self.name if self.max_bytes is None else io.BytesIO(b"".join(self.chunks()))

    @cached_property
    def encoding(self) -> str:
        start = next(self.chunks(), b"")
        if start.isascii() and b"\0" not in start:
            return "utf-8"
        import chardet

        if encoding := chardet.detect(start, include_encodings=_ENCODINGS, max_bytes=CHUNK_BYTES)["encoding"]:
            return encoding
        raise NoReadings("It is not a table, a NEM12 file or Green Button XML.")

    @cached_property
    def head(self) -> bytes:
        """Enough of its text to tell the format."""
        return next(self.utf8(), b"")[:_HEAD_BYTES]

    def utf8(self) -> Iterator[bytes]:
        chunks = self.chunks()
        if self.encoding.lower().startswith("utf-8"):
            return chain([next(chunks, b"").removeprefix(codecs.BOM_UTF8)], chunks)
        return (text.encode() for text in codecs.iterdecode(chunks, self.encoding, "replace"))

    def lines(self) -> Iterator[bytes]:
        """Chunks of whole lines, in UTF-8."""
        rest = b""
        for chunk in self.utf8():
            if cut := (chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r") + 1):
                yield rest + chunk[:cut]
                rest = b""
            rest += chunk[cut:]
            if len(rest) > MAX_LINE_BYTES:
                raise AuditError(f"It has a line of over {MAX_LINE_BYTES >> 20} MB, past the limit.")
        if rest.strip(b"\x1a\0 "):
            yield rest


def _to_line_end(file: BinaryIO) -> int:
    """The size of a chunk that ends with a line, which saves copying it."""
    start = file.tell()
    file.seek(start + CHUNK_BYTES)
    size = CHUNK_BYTES + len(file.readline(CHUNK_BYTES))
    file.seek(start)
    return size


def _hidden(place: PurePath) -> bool:
    """What systems and data lakes keep for themselves. A user's own table may begin with an underscore."""
    is_own = place.suffix.lower() in _SUFFIXES - {".parquet"}
    reserved = [part for part in place.parts[: -1 if is_own else None] if part.startswith("_") and "=" not in part]
    return bool(reserved) or any(part.startswith((".", "~$")) for part in place.parts)


def documents_at(path: Path, place: PurePath | None = None) -> Iterator[Document]:
    if path.is_dir():
        found = [each for each in sorted(path.rglob("*")) if each.is_file() and not _hidden(each.relative_to(path))]
        files = [(each, (place or PurePath()) / each.relative_to(path)) for each in found]
    elif path.is_file():
        files = [(path, place or PurePath(path.name))]
    else:
        raise AuditError(f"There is no file {path}.")
    for file, inside in files:
        document = Document(str(file), inside, partial(file.open, "rb"), named=file == path)
        with naming(document.name):
            yield from _unpacked(document, max(MAX_UNPACKED_BYTES, MAX_UNPACKED_RATIO * file.stat().st_size))


@contextmanager
def _gunzipped(document: Document) -> Iterator[gzip.GzipFile]:
    with document.open() as packed, gzip.open(packed) as file:
        yield file


def _unpacked(document: Document, max_bytes: int, depth: int = 0) -> Iterator[Document]:
    if depth > MAX_NESTING:
        raise AuditError(f"It has archives nested over {MAX_NESTING} deep, past the limit.")
    packed = replace(document, max_bytes=max_bytes)
    if document.kind == "gzip":
        yield from _unpacked(replace(packed, open=partial(_gunzipped, document)), max_bytes, depth + 1)
    elif document.kind == "zip":
        with damaged(*_ARCHIVE_ERRORS):
            archive = zipfile.ZipFile(document.seekable())
        members = [each for each in archive.infolist() if not each.is_dir() and not _hidden(PurePath(each.filename))]
        total = sum(member.file_size for member in members) or 1
        packed.check_size(total)
        if _WORKBOOK_PARTS & {member.filename for member in members}:
            yield document
            return
        for member in members:
            inner = replace(
                packed,
                name=f"{document.name}/{member.filename}",
                place=PurePath(document.home, member.filename)
                if len(members) > 1 or "=" in member.filename
                else document.place,
                open=partial(open_member, archive, member),
                named=document.named and len(members) == 1,
            )
            yield from _unpacked(inner, max(member.file_size, int(max_bytes * member.file_size / total)), depth + 1)
    else:
        yield document
