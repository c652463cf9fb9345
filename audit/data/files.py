"""Files are written whole or not at all, and never over an input."""

import errno
import os
import secrets
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from audit.errors import AuditError


def check_outputs(outputs: Iterable[Path], inputs: Iterable[object] = ()) -> None:
    """Refuse, before any work, outputs that would replace an input or that cannot be written."""
    sources = [Path(each) for each in inputs if isinstance(each, str | Path) and Path(each).exists()]
    for output in outputs:
        if output.is_dir():
            raise AuditError(f"{output} is a folder, so no file can be written there.")
        for source in sources:
            if output.exists() and (output.samefile(source) or source.resolve() in output.resolve().parents):
                raise AuditError(f"{output} is among the inputs and would be overwritten. Choose another --out.")
        folder = next(parent for parent in output.absolute().parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise AuditError(f"{output} cannot be written: {folder} is not a writable folder.")


@contextmanager
def whole_files(*paths: Path, private: Collection[Path] = (), stale: Iterable[Path] = ()) -> Iterator[list[BinaryIO]]:
    """Open files that belong together. They appear, in this order, only if the block ends well.

    Old versions and `stale` files go first, so that a kill never leaves old and new side by side.
    Files in `private` are readable by their owner only.
    """
    with _naming(paths), ExitStack() as stack:
        drafts = [stack.enter_context(_Draft(path, 0o600 if path in private else 0o666)) for path in paths]
        yield [draft.file for draft in drafts]
        for draft in drafts:
            draft.file.flush()
            os.fsync(draft.file.fileno())
        with _locked(paths[0].parent):
            for old in [*paths[1:], *stale]:
                old.unlink(missing_ok=True)
            for draft in drafts:
                draft.publish()


def write_whole(path: Path, content: bytes, *, private: bool = False) -> None:
    with whole_files(path, private=[path] if private else []) as (file,):
        file.write(content)


@contextmanager
def _naming(paths: Collection[Path]) -> Iterator[None]:
    """A draft has no name, so the system's message for a full disk would give none."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO) or error.filename:
            raise
        raise OSError(error.errno, error.strerror, " and ".join(map(str, paths))) from error


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Let one process at a time swap files in this folder."""
    import fcntl

    handle = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield
        os.fsync(handle)  # so that a power cut keeps the order in which files appeared
    finally:
        os.close(handle)


class _Draft:
    """A file in the making. Where the system allows it has no name, so not even a kill leaves it behind."""

    def __init__(self, path: Path, mode: int) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path, self.hidden = path, path.with_name(f".{secrets.token_hex(8)}.part")
        try:
            handle = os.open(path.parent, os.O_TMPFILE | os.O_RDWR, mode)
        except (AttributeError, OSError):
            handle = os.open(self.hidden, os.O_CREAT | os.O_EXCL | os.O_RDWR, mode)
        self.file = os.fdopen(handle, "w+b")

    def publish(self) -> None:
        if not self.hidden.exists():
            # Only with a directory handle does Python call linkat, which can follow the link in /proc.
            os.link(f"/proc/self/fd/{self.file.fileno()}", self.hidden, src_dir_fd=self.file.fileno())
        self.hidden.replace(self.path)

    def __enter__(self) -> "_Draft":
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # on a full disk the last flush fails again
            self.file.close()
        self.hidden.unlink(missing_ok=True)


def typed_path(source: object, otherwise: str) -> str:
    """A file as a command names it. The text of a DataFrame would hold ids and readings."""
    if not isinstance(source, str | os.PathLike):
        return otherwise
    return f"./{source}" if str(source).startswith("-") else str(source)
