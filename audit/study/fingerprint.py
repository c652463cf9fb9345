"""Hashes that tie a result to the data that it was reached on. Stored records hold them, so they must not change."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from audit.data.readings import Fleet, Ids, Ints, Truth, blocks
from audit.simulator.fleets import Simulation


class Digests(NamedTuple):
    """Of one study."""

    study: str  # of the readings, the sample and the truth
    readings: str | None  # of the readings alone, as `protect` sees them; None if they are simulated


def readings_digest(fleet: Fleet, *others: Any) -> str:
    """Of the fleet's period and readings. Any `others` are fed the readings in the same pass."""
    digest = hashlib.sha256(repr((fleet.first_day, fleet.days, fleet.slots)).encode())
    for block in blocks(fleet):
        for each in (digest, *others):
            each.update(np.ascontiguousarray(block.kwh).data)
    return digest.hexdigest()


def study_digests(fleet: Fleet, rows: Ints, truths: Mapping[str, Truth], given_runs: bool) -> Digests:
    digest = hashlib.sha256(repr((fleet.first_day, fleet.days, fleet.slots, len(fleet.ids), list(truths))).encode())
    if isinstance(fleet, Simulation):  # it goes by its settings, since the last bits differ between machines
        digest.update(str(fleet.seed).encode())
        of_readings = None
    else:
        of_readings = readings_digest(fleet, digest)
    digest.update(rows.astype(np.int64).data)
    for truth in truths.values():
        digest.update(truth.labels.tobytes())
        if given_runs and (runs := truth.take(np.arange(len(rows))).runs) is not None:  # of a copy, to stay packed
            digest.update(np.packbits(runs).data)
    return Digests(digest.hexdigest()[:16], of_readings)


def fingerprint(readings_digest: str, group_columns: Sequence[str], columns: Mapping[str, Ids]) -> str:
    """Of all the data that one defense's release is made from."""
    used = [columns[name].tolist() for name in group_columns]
    return hashlib.sha256(repr((readings_digest, used)).encode()).hexdigest()[:16]
