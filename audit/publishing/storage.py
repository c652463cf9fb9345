"""The account on disk, as NumPy's .npz without pickles.

Homes mostly stay in their groups, so a release is stored as its changes from the last one with the same grouping.
"""

import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from audit.data.readings import Ints
from audit.errors import AuditError
from audit.publishing.entry import NO_GROUP, Entry

FORMAT = 2
_FACTS = [each.name for each in fields(Entry) if each.name not in ("groups", "digests")]


def to_bytes(salt: bytes, tags: Ints, entries: Sequence[Entry]) -> bytes:
    facts = json.dumps([{name: getattr(entry, name) for name in _FACTS} for entry in entries]).encode()
    arrays: dict[str, Any] = {"salt": np.frombuffer(salt, np.uint8), "facts": np.frombuffer(facts, np.uint8)}
    latest: dict[str, Ints] = {}
    for number, entry in enumerate(entries):
        changed = entry.groups != latest.get(entry.grouping, NO_GROUP)
        arrays[f"changed_{number}"] = np.packbits(changed)
        arrays[f"groups_{number}"] = entry.groups[changed]
        arrays[f"digests_{number}"] = entry.digests
        latest[entry.grouping] = entry.groups
    np.savez(file := io.BytesIO(), format=FORMAT, tags=tags, **arrays)
    return file.getvalue()


def read(path: Path) -> tuple[bytes, Ints, list[Entry]]:
    """The salt, the homes' tags and the releases."""
    content = path.read_bytes()
    try:
        arrays = np.load(io.BytesIO(content))
        if reader := {1: _read_groups_only, FORMAT: _read_releases}.get(int(arrays["format"])):
            return arrays["salt"].tobytes(), *reader(arrays)
    except MemoryError:
        raise
    except Exception:  # NumPy and zipfile raise many kinds
        raise AuditError(
            f"{path} is damaged, or is no account of releases. Restore it: without it, a new release can be combined "
            "with earlier ones to give single homes away."
        ) from None
    raise AuditError(f"{path} was written by a newer meter-audit. Upgrade to use it.")


def _read_releases(arrays: Mapping[str, Any]) -> tuple[Ints, list[Entry]]:
    tags, entries = arrays["tags"], []
    latest: dict[str, Ints] = {}
    nobody = np.full(len(tags), NO_GROUP, np.int32)
    for number, facts in enumerate(json.loads(arrays["facts"].tobytes())):
        groups = latest.get(facts["grouping"], nobody)
        if (changes := arrays[f"groups_{number}"]).size:
            groups = groups.copy()
            groups[np.unpackbits(arrays[f"changed_{number}"], count=len(tags)).view(bool)] = changes
        latest[facts["grouping"]] = groups
        entries.append(Entry(**facts, groups=groups, digests=arrays[f"digests_{number}"]))
    return tags, entries


def _read_groups_only(arrays: Mapping[str, Any]) -> tuple[Ints, list[Entry]]:
    """Format 1 has only sums, and of those only the period and the groups."""
    heads, homes = arrays["heads"], arrays["homes"]
    tags, entries = np.unique(homes[0]), list[Entry]()
    parts = np.split(homes, heads[:-1, -1].cumsum(), axis=1)
    for (start, stop, size, by_column, _), (own_tags, own_groups) in zip(heads.tolist(), parts, strict=True):
        groups = np.full(len(tags), NO_GROUP, np.int32)
        groups[np.searchsorted(tags, own_tags)] = own_groups
        entry = Entry(
            id=f"old{len(entries) + 1}",
            made=None,
            defense=None,
            kind="sums",
            start_day=start,
            stop_day=stop,
            grouping="by=" if by_column else f"size={size}",
            size=size,
            groups=groups,
        )
        entries.append(entry)
    return tags, entries
