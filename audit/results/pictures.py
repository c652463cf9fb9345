"""The one home that the report pictures. It is a simulated stranger unless --show-households is given."""

import base64
import logging
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import Any

import numpy as np

from audit.contracts import Attack, Defense, NoiseSource
from audit.data.readings import Bools, Ints, Readings, Subset, join
from audit.data.seeds import generator
from audit.options import RunOptions
from audit.releases.audited import Release, release_of
from audit.releases.blocks import Block
from audit.simulator.fleets import Simulation
from audit.simulator.secrets import SECRETS
from audit.study.study import Case, Study

CLIP_KW = 2.0
LEVELS = 63
MISSING = 255
MAX_DAYS = 400
NEIGHBOURS = 50  # a larger sum is pictured from this many other homes, each counted several times


@dataclass(frozen=True, eq=False)
class _Home:
    readings: Readings
    runs: Bools | None  # day × slot
    number: int | None = None  # among the homes under audit, if it is one of them


def _home(case: Case, options: RunOptions) -> _Home:
    if not options.show_households:
        stranger = _stranger(case.secret if case.secret in SECRETS else "pool", *_grid(case))
        # An appliance that the simulator does not know has no runs to show.
        return stranger if case.secret in SECRETS else _Home(stranger.readings, None)
    runs = case.truth.runs
    number = int(np.argmax(case.truth.labels == 1 if runs is None else runs.any((1, 2))))
    return _Home(case.readings.take(np.array([number])), None if runs is None else runs[number], number)


def _grid(case: Case) -> tuple[int, int, date]:
    return case.readings.days, case.readings.slots, case.readings.first_day


@lru_cache(len(SECRETS))
def _stranger(secret: str, days: int, slots: int, first_day: date) -> _Home:
    """Of a few owners, the one whose appliance runs most typically. No user's seed is negative."""
    owners = Simulation(9, days=days, slots=slots, first_day=first_day, secrets=[secret], share=1, seed=-1)
    readings, truths = owners.take_with_truth(np.arange(9))
    runs = truths[secret].runs
    assert runs is not None
    typical = np.argsort(runs.sum((1, 2)), kind="stable")[5:6]
    return _Home(readings.take(typical), runs[typical[0]])


@lru_cache(1)
def _neighbours(days: int, slots: int, first_day: date) -> Readings:
    others = Simulation(NEIGHBOURS, days=days, slots=slots, first_day=first_day, share=0.07, seed=-2)
    return others.take(np.arange(NEIGHBOURS))


def _released(study: Study, release: Release, options: RunOptions) -> tuple[Readings, int]:
    """The home as the defense releases it, and the number of homes in that row."""
    home = _home(release.case, options)
    row = release.row_of_home[[home.number or 0]]
    members = 1 if release.group_sizes is None else int(release.group_sizes[row[0]])
    if home.number is not None:
        return release.readings.take(row), members
    # The stranger is in no release, so it passes through the defense by itself.
    noise = NoiseSource(generator(study.seed, "picture", release.defense.spec))
    if release.group_sizes is None:
        return Block(np.arange(1), None).released(home.readings, release.defense, noise), 1
    others = 1 + np.arange(members - 1) % NEIGHBOURS
    group = Subset(join([home.readings, _neighbours(*_grid(release.case))], 1 + NEIGHBOURS), np.append(0, others))
    return Block(np.arange(members), np.zeros(members, int)).released(group, release.defense, noise), members


@contextmanager
def _optional(name: str) -> Iterator[None]:
    """A plug-in that cannot handle a single home loses its picture, and nothing else."""
    try:
        yield
    except (Exception, SystemExit) as error:
        logging.getLogger("audit").warning("The report has no picture for %s: %r", name, error)


def found_runs(study: Study, release: Release, fitted: Sequence[tuple[Attack, Ints]], options: RunOptions) -> str:
    """What an attack that never trained on the pictured home finds in it."""
    home = _home(release.case, options)
    attack = next((attack for attack, test in fitted if home.number is None or home.number in test), None)
    if attack is not None and home.runs is not None:
        with _optional(attack.spec):
            found = attack.locate(_released(study, release, options)[0], home.readings.slots)
            return _packed(np.asarray(found, bool).reshape(home.runs.shape))
    return ""


def heatmap(study: Study, case: Case, defense: Defense, options: RunOptions) -> dict[str, Any] | None:
    """The home under one defense. A sum is shown per member, so that one scale fits all."""
    with _optional(defense.spec):
        released, members = _released(study, release_of(study, case, defense), options)
        kw = released.kwh[0] / released.interval_hours / members
        levels = np.where(np.isnan(kw), MISSING, np.rint(kw.clip(0, CLIP_KW) / CLIP_KW * LEVELS))
        return {"slots": released.slots, "members": members, "levels": _packed(levels)}
    return None


def picture(case: Case, heatmaps: dict[str, Any], options: RunOptions) -> dict[str, Any]:
    """The record's picture for one secret, with the heatmap under each defense."""
    home = _home(case, options)
    return {
        "secret": case.secret,
        "household_id": None if home.number is None else str(home.readings.ids[0]),
        "days": min(home.readings.days, MAX_DAYS),
        "slots": home.readings.slots,
        "kw_per_level": CLIP_KW / LEVELS,
        "true_runs": "" if home.runs is None else _packed(home.runs),
        "heatmaps": heatmaps,
    }


def _packed(day_by_slot: np.ndarray) -> str:
    """A byte for each cell, deflated and in base64."""
    return base64.b64encode(zlib.compress(day_by_slot[:MAX_DAYS].astype(np.uint8).tobytes())).decode()
