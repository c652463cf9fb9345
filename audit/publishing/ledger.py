"""The account: the owner-only file with every release of each home. It holds no ids and no readings."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from filelock import FileLock

from audit.data.files import write_whole
from audit.data.readings import Ids, Ints
from audit.publishing import storage
from audit.publishing.entry import NO_GROUP, Entry


def ledger_path(given: str | None) -> Path:
    """By default one for each user, since releases of the same homes go to many folders."""
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
    return (Path(given) if given else state / "meter-audit/groups.npz").resolve()


@dataclass(eq=False)
class Ledger:
    """Homes go by their tags, keyed hashes of their ids. Sorted by these, they are in a random order that lasts."""

    salt: bytes = field(default_factory=lambda: os.urandom(32))
    tags: Ints = field(default_factory=lambda: np.empty(0, "<i8"))
    entries: list[Entry] = field(default_factory=list)

    @classmethod
    def read(cls, path: Path) -> "Ledger":
        """An empty one if there is no file."""
        return cls(*storage.read(path)) if path.exists() else cls()

    def keyed(self, text: str, size: int) -> bytes:
        """A hash that nobody can compute without this file."""
        return hashlib.blake2b(text.encode(), key=self.salt, digest_size=size).digest()

    def admit(self, ids: Ids) -> Ints:
        """The place of each of these homes in the account, after making room for those that are new."""
        tags = np.frombuffer(b"".join(self.keyed(str(home), 8) for home in ids), "<i8")
        order = tags.argsort()
        newcomers = np.setdiff1d(tags[order], self.tags, assume_unique=True)
        if newcomers.size:
            at = np.searchsorted(self.tags, newcomers)
            is_new = np.insert(np.zeros(len(self.tags), bool), at, True)
            self.tags = np.insert(self.tags, at, newcomers)
            for number, entry in enumerate(self.entries):
                groups = np.full(len(self.tags), NO_GROUP, np.int32)
                groups[~is_new] = entry.groups
                self.entries[number] = replace(entry, groups=groups)
        places = np.empty(len(tags), int)
        places[order] = np.searchsorted(self.tags, tags[order])
        return places

    def spread(self, places: Ints, groups: Ints | int = 0) -> Ints:
        """The groups of the homes at these places, as an entry holds them."""
        whole = np.full(len(self.tags), NO_GROUP, np.int32)
        whole[places] = groups
        return whole

    def related(self, new: Entry) -> list[Entry]:
        """The earlier releases that have a home in common with this one, the oldest first."""
        return [old for old in self.entries if old.shares_homes(new)]


@contextmanager
def ledger_at(path: Path) -> Iterator[Ledger]:
    """The ledger, saved if the block ends well. Another release that needs it waits until then."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f".{path.name}.lock"), mode=0o600):
        ledger = Ledger.read(path)
        yield ledger
        write_whole(path, storage.to_bytes(ledger.salt, ledger.tags, ledger.entries), private=True)
