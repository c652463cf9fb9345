"""The owner-only file that says which homes were summed together in earlier releases. It holds no ids."""

import fcntl
import hashlib
import io
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from audit.data.files import write_whole
from audit.data.readings import Ids, Ints
from audit.errors import AuditError

FORMAT = 1
NO_GROUP = -1


def default_path() -> Path:
    """One for each user, since releases of the same homes go to many folders."""
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "meter-audit/groups.npz"


@dataclass(frozen=True, eq=False)
class Entry:
    """The groups of one release."""

    start_day: int
    stop_day: int
    size: int  # the least that was asked for
    by_column: bool
    tags: Ints  # of its homes, sorted
    groups: Ints

    def groups_of(self, tags: Ints) -> Ints:
        at = np.searchsorted(self.tags, tags).clip(max=len(self.tags) - 1)
        return np.where(self.tags[at] == tags, self.groups[at], NO_GROUP)

    def same_kind(self, other: "Entry") -> bool:
        return (self.size, self.by_column) == (other.size, other.by_column)

    def shared_days(self, other: "Entry") -> int:
        """Zero if the periods only touch, and negative if days lie between them."""
        return min(self.stop_day, other.stop_day) - max(self.start_day, other.start_day)


class Ledger:
    def __init__(self, salt: bytes, entries: Sequence[Entry] = ()) -> None:
        self.salt, self.entries = salt, list(entries)

    def tags(self, ids: Ids) -> Ints:
        """Keyed hashes of the ids. Their order is random, and the same in every release."""
        digests = (hashlib.blake2b(str(home).encode(), key=self.salt, digest_size=8).digest() for home in ids)
        return np.frombuffer(b"".join(digests), "<i8")

    def add(self, new: Entry) -> None:
        """A release that repeats or continues another in the same groups only lengthens its entry."""
        for old in list(self.entries):
            same_groups = np.array_equal(old.tags, new.tags) and np.array_equal(old.groups, new.groups)
            if same_groups and old.same_kind(new) and old.shared_days(new) >= 0:
                self.entries.remove(old)
                days = old.start_day, old.stop_day, new.start_day, new.stop_day
                new = replace(new, start_day=min(days), stop_day=max(days))
        self.entries.append(new)

    def to_bytes(self) -> bytes:
        heads = [(each.start_day, each.stop_day, each.size, each.by_column, len(each.tags)) for each in self.entries]
        homes = np.concatenate([(each.tags, each.groups) for each in self.entries], axis=1)
        np.savez(file := io.BytesIO(), format=FORMAT, salt=np.frombuffer(self.salt, np.uint8), heads=heads, homes=homes)
        return file.getvalue()

    @classmethod
    def read(cls, path: Path) -> "Ledger":
        content = path.read_bytes()
        try:
            arrays = np.load(io.BytesIO(content))
            if arrays["format"] == FORMAT:
                heads = arrays["heads"]
                homes = np.split(arrays["homes"], heads[:-1, -1].cumsum(), axis=1)
                entries = [Entry(*head[:-1], *each) for head, each in zip(heads.tolist(), homes, strict=True)]
                return cls(arrays["salt"].tobytes(), entries)
        except Exception:  # NumPy and zipfile raise many kinds
            raise AuditError(
                f"{path} is damaged, or is no file of groups. Restore it: new groups for days that were released "
                "before can give single homes away."
            ) from None
        raise AuditError(f"{path} was written by a newer meter-audit. Upgrade to use it.")


@contextmanager
def ledger_at(path: Path) -> Iterator[Ledger]:
    """The ledger, saved if the block ends well. Another release that needs it waits until then."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with os.fdopen(os.open(path.with_name(f".{path.name}.lock"), os.O_CREAT | os.O_WRONLY, 0o600), "wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        ledger = Ledger.read(path) if path.exists() else Ledger(os.urandom(32))
        yield ledger
        write_whole(path, ledger.to_bytes(), private=True)
