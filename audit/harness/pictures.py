"""The one home that the report pictures. It is a simulated stranger unless --show-households is given."""

import base64
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from audit.contracts import Attack, Defense, NoiseSource
from audit.harness.releases import groups_of
from audit.harness.study import Case, Study
from audit.options import RunOptions
from audit.readings import Ints, Readings, Truth, join
from audit.seeds import generator
from audit.simulator.fleets import Simulation
from audit.simulator.secrets import SECRETS

CLIP_KW = 2.0
LEVELS = 63  # 255 marks a missing reading
MAX_DAYS = 400
MAX_MEMBERS = 200  # a larger sum is pictured from this many homes, each counted several times


def _home(case: Case, options: RunOptions) -> tuple[Readings, Truth, int | None]:
    """The home, its truth, and its number among the homes under audit if it is one of them."""
    if options.show_households:
        runs = case.truth.runs
        home = int(np.argmax(case.truth.labels == 1 if runs is None else runs.any((1, 2))))
        return case.readings.take(np.array([home])), case.truth.take(np.array([home])), home
    secret = case.secret if case.secret in SECRETS else "pool"
    readings, truths = _strangers(case, secret, 8, share=1).take_with_truth(np.arange(8))
    runs = truths[secret].runs
    assert runs is not None
    first = np.array([runs.any((1, 2)).argmax()])
    return readings.take(first), truths[secret].take(first), None


def _strangers(case: Case, secret: str, count: int, share: float) -> Simulation:
    days, slots, first_day = case.readings.days, case.readings.slots, case.readings.first_day
    return Simulation(count, days=days, slots=slots, first_day=first_day, secrets=[secret], share=share, seed=-count)


def _released(study: Study, case: Case, defense: Defense, options: RunOptions) -> tuple[Readings, int]:
    """The home as the defense releases it, and the number of homes in that row."""
    readings, _, home = _home(case, options)
    noise = NoiseSource(generator(options.seed, "picture", defense.spec))
    groups = groups_of(study, case, defense, options)
    if groups is None:
        return defense.apply(readings, noise), 1
    members = np.flatnonzero(groups == groups[case.rows[home or 0]])
    if home is None:
        others = _strangers(case, "pool", MAX_MEMBERS, share=0.07).take(np.arange(min(MAX_MEMBERS, len(members) - 1)))
        group = join([readings, others.take(np.arange(len(members) - 1) % max(len(others), 1))], len(members))
    else:
        group = case.fleet.take(members)
    return defense.apply(group, noise, np.zeros(len(members), int)), len(members)


def found_runs(
    study: Study, case: Case, defense: Defense, fitted: Sequence[tuple[Attack, Ints]], options: RunOptions
) -> str:
    """What an attack that never trained on the pictured home finds in it."""
    home = _home(case, options)[2]
    attack = next((attack for attack, test in fitted if home is None or home in test), None)
    if attack is None:
        return ""
    return _packed(attack.locate(_released(study, case, defense, options)[0], case.readings.slots)[0, :MAX_DAYS])


def picture(study: Study, case: Case, defenses: Sequence[Defense], options: RunOptions) -> dict[str, Any]:
    """Heatmaps of the home under each defense. A sum is shown per member, so that one scale fits all."""
    readings, truth, home = _home(case, options)
    heatmaps = {}
    for defense in defenses:
        released, members = _released(study, case, defense, options)
        kw = released.kwh[0, :MAX_DAYS] / released.interval_hours / members
        levels = np.where(np.isnan(kw), 255, np.rint(kw.clip(0, CLIP_KW) / CLIP_KW * LEVELS))
        heatmaps[defense.spec] = {"slots": released.slots, "members": members, "levels": _packed(levels)}
    return {
        "secret": case.secret if home is not None or case.secret in SECRETS else "pool",
        "household_id": None if home is None else str(readings.ids[0]),
        "days": min(readings.days, MAX_DAYS),
        "slots": readings.slots,
        "kw_per_level": CLIP_KW / LEVELS,
        "true_runs": "" if truth.runs is None else _packed(truth.runs[0, :MAX_DAYS]),
        "heatmaps": heatmaps,
    }


def _packed(day_by_slot: np.ndarray) -> str:
    """A byte for each cell, deflated and in base64."""
    return base64.b64encode(zlib.compress(day_by_slot.astype(np.uint8).tobytes())).decode()
