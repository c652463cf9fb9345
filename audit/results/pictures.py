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
from audit.data.readings import Bools, Fleet, Ints, Readings, Subset, join
from audit.data.seeds import generator
from audit.options import RunOptions
from audit.plugins.registry import is_built_in
from audit.releases.audited import Release, release_of
from audit.releases.blocks import release_in_memory
from audit.simulator.fleets import Simulation
from audit.simulator.secrets import SECRETS
from audit.study.study import Case, Study

CLIP_KW = 2.0
LEVELS = 63
MISSING = 255
MAX_DAYS = 400
OWNERS = 24  # simulated to choose from, enough that some run their appliance in any season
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
    number = int(np.argmax(case.truth.labels == 1)) if runs is None else _typical_owner(runs)
    return _Home(case.readings.take(np.array([number])), None if runs is None else runs[number], number)


def _typical_owner(runs: Bools) -> int:
    """The median of the homes whose appliance runs on the pictured days. Out of season, most may not."""
    amounts = np.count_nonzero(runs[:, :MAX_DAYS], (1, 2))
    order = np.argsort(amounts, kind="stable")
    return int(order[-1 - np.count_nonzero(amounts) // 2])


def _grid(case: Case) -> tuple[int, int, date]:
    return case.readings.days, case.readings.slots, case.readings.first_day


@lru_cache(len(SECRETS))
def _stranger(secret: str, days: int, slots: int, first_day: date) -> _Home:
    """A simulated owner who is in no audit, since no user's seed is negative."""
    owners = Simulation(OWNERS, days=days, slots=slots, first_day=first_day, secrets=[secret], share=1, seed=-1)
    readings, truths = owners.take_with_truth(np.arange(OWNERS))
    runs = truths[secret].runs
    assert runs is not None
    typical = _typical_owner(runs)
    return _Home(readings.take(np.array([typical])), runs[typical])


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
    defense, strangers = release.defense, _strangers(release.case, home, members)
    groups = None if release.group_sizes is None else np.zeros(members, int)
    return release_in_memory(defense, strangers, groups, study.seed, "picture", defense.spec), members


def _strangers(case: Case, home: _Home, count: int) -> Fleet:
    """The pictured home, and simulated neighbours to make up the count."""
    if count == 1:
        return home.readings
    others = 1 + np.arange(count - 1) % NEIGHBOURS
    return Subset(join([home.readings, _neighbours(*_grid(case))], 1 + NEIGHBOURS), np.append(0, others))


def _detached_row(study: Study, case: Case, defense: Defense) -> tuple[Readings, int]:
    """The middle row, by energy, of a few that the defense makes from simulated homes; and how many went in.

    A row of the real release may hold real days, so none is ever shown.
    """
    homes = len(case.rows)
    strangers = _strangers(case, _stranger("pool", *_grid(case)), homes)
    noise = NoiseSource(generator(study.seed, "picture", defense.spec))
    rows = next(iter(defense.apply_to_fleet(strangers, noise)))
    return rows.take(np.argsort(np.nansum(rows.kwh, (1, 2)))[[len(rows) // 2]]), homes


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
    if defense.kind == "detached" and not all(map(is_built_in, defense.links)):
        return None  # whatever it is given, a plug-in's generator may bring real days of its own
    with _optional(defense.spec):
        if defense.kind == "detached":
            row, homes = _detached_row(study, case, defense)
            return _levels(row, 1) | {"members": homes, "detached": True}
        row, members = _released(study, release_of(study, case, defense), options)
        return _levels(row, members) | {"members": members}
    return None


def _levels(row: Readings, members: int) -> dict[str, Any]:
    kw = row.kwh[0] / row.interval_hours / members
    levels = np.where(np.isnan(kw), MISSING, np.rint(kw.clip(0, CLIP_KW) / CLIP_KW * LEVELS))
    return {"slots": row.slots, "levels": _packed(levels)}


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
