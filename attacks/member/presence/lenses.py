"""What of the readings is compared, and by which clues."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from attacks.arrays.digits import angles, noise_step
from attacks.arrays.lazy import LazyRows, Rows
from attacks.arrays.points import series
from attacks.arrays.whitening import Whitening
from attacks.member.presence import views
from attacks.member.presence.clue import Clue, Homes
from attacks.member.presence.jitter import PartOfJitteredValues, jitter_kw
from attacks.member.presence.likelihood import NoisyRow
from attacks.member.presence.matches import ExactMatches
from attacks.member.presence.nearness import AnyDay, AnyTime, AnyWindow, SameTime
from attacks.member.presence.replay import replay_of
from attacks.member.presence.smoothing import smoothed_like
from attacks.member.presence.values import PartOfAllValues, PartOfSum, SingleReadings
from audit.contracts.presence import ReleaseKnowledge
from audit.data.readings import Fleet, Floats, Ints, Readings, Subset, blocks, load, numbered

MAX_KEPT_READINGS = 32_000_000  # of a replay; a larger one is made again for each release
SAMPLE_READINGS = 2_000_000
WILD_SHARE = 0.005  # of true readings, at each end, that count as implausible
UNIT_TOLERANCE = 0.3  # of the logarithm of the median reading, between some of the homes and all
SMOOTHED_GAIN = 1.25
MAX_KW = 1e12  # squares of more would overflow


class Recipe(NamedTuple):
    """How to build a clue from the rivals and the number of candidates."""

    build: Callable[[Homes, int], Clue]
    dated: bool = False  # whether it compares only the days that both sides have


USUAL_CLUES = {
    "series": Recipe(partial(NoisyRow, views.readings), dated=True),
    "series shape": Recipe(partial(SameTime, views.series_shape), dated=True),
    "exact readings": Recipe(ExactMatches, dated=True),
    "same day": Recipe(partial(SameTime, views.day_loads), dated=True),
    "same hours": Recipe(partial(SameTime, views.quarter_days), dated=True),
    "same instant": Recipe(partial(SingleReadings, views.readings), dated=True),
    "daily means": Recipe(partial(NoisyRow, views.daily_means), dated=True),
    "spectrum": Recipe(partial(SameTime, views.spectrum), dated=True),
    "profile": Recipe(partial(NoisyRow, views.daily_profile)),
    "levels": Recipe(partial(SameTime, views.levels)),
    "day shapes": Recipe(partial(AnyDay, views.day_shapes)),
    "day loads": Recipe(partial(AnyDay, views.day_loads)),
    "day ratios": Recipe(partial(AnyDay, views.day_ratios)),
    "day levels": Recipe(partial(AnyTime, views.day_levels)),
    "peaks": Recipe(AnyWindow),
    "sums": Recipe(partial(PartOfSum, views.readings), dated=True),
}


@dataclass(frozen=True, eq=False)
class Lens:
    """The candidates as the attacker expects to find them, what it looks at on both sides, and with which clues."""

    name: str
    candidates: Fleet
    look: Callable[[Readings], Floats]
    clues: tuple[str, ...]
    on_trial: bool = False  # whether a clue is kept only if it does about as well in rehearsal as the best before it
    rearranged: Callable[[Readings], Readings] = lambda release: release  # before the release is looked at
    recipes: Mapping[str, Recipe] = field(default_factory=lambda: USUAL_CLUES)
    gain: float = 1  # on its measures, which counts only where no rehearsal sets their scale

    def on_candidates(self, rows: Ints, slots: int) -> Rows:
        return self.on(Subset(self.candidates, rows), slots).held()

    def on(self, fleet: Fleet, slots: int) -> LazyRows:
        """Home × day × slot, finite or NaN."""

        def seen(homes: Readings) -> Floats:
            with np.errstate(over="ignore", invalid="ignore"):  # infinities become gaps
                return self.look(homes.resampled(slots))

        return LazyRows.of_fleet(fleet, seen)


def lenses(knowledge: ReleaseKnowledge, release: Readings, rng: np.random.Generator) -> Iterator[Lens]:
    """Those that can show something in releases like this one. Each is worked out only when it is asked for."""
    candidates = knowledge.candidates
    plain = Lens("true", candidates, _power, tuple(USUAL_CLUES))
    yield plain
    replay: Fleet | None = replay_of(candidates, knowledge.defense)
    if replay:
        replay = load(replay) if len(candidates.ids) * replay.days * replay.slots <= MAX_KEPT_READINGS else replay
        yield Lens("replayed", replay, _power, ("series", "series shape", "profile", "day loads"), on_trial=True)
    if step := noise_step(knowledge.defense, candidates, release, rng):
        digits = partial(_digits, step)
        yield Lens("digits", candidates, digits, ("series shape", "same instant", "levels", "day shapes"))
        if replay:
            yield Lens("replayed digits", replay, digits, ("series shape",))
    if np.isnan(release.kwh.min()) and any(np.isnan(block.kwh.min()) for block in blocks(candidates)):
        yield Lens("gaps", candidates, _gaps, ("series", "profile", "day loads"))
    if knowledge.defense and knowledge.defense.kind == "detached":
        to_kwh = _to_kwh(candidates, release)
        yield from _rearranging(candidates, to_kwh, jitter_kw(knowledge.defense, candidates, to_kwh, rng))
    slots = overlap(candidates, release).slots
    true, released = (
        plain.on(Subset(fleet, views.spread(len(fleet.ids), SAMPLE_READINGS // (fleet.days * slots) + 2)), slots)[:]
        for fleet in (candidates, release)
    )
    if smoothed := smoothed_like(candidates, true, released):
        yield Lens("smoothed", smoothed, _power, ("day loads", "day shapes"), on_trial=True, gain=SMOOTHED_GAIN)
    yield from _denoising(candidates, true, released)


def _to_kwh(candidates: Fleet, release: Readings) -> float:
    """The factor that gives the released values the size of true readings. A usual change of unit is undone exactly."""
    sizes = []
    for fleet in (candidates, release):
        rows = views.spread(len(fleet.ids), SAMPLE_READINGS // (fleet.days * fleet.slots) + 2)
        values = np.abs(fleet.take(rows).kwh)
        values = values[np.isfinite(values) & (values > 0)]
        sizes.append(float(np.median(values)) if values.size else 1.0)
    ratio, hours = sizes[0] / sizes[1], 24 / candidates.slots
    unit = min((1, hours, 1 / 1000, hours / 1000), key=lambda each: abs(math.log(each / ratio)))
    return unit if abs(math.log(unit / ratio)) < UNIT_TOLERANCE else ratio


def _rearranging(candidates: Fleet, to_kwh: float, jitter: Floats | None) -> Iterator[Lens]:
    """For a release that keeps the readings, but on other rows and at other times, under any interval."""

    def as_rows(kwh: Floats, days: int) -> Readings:
        """Each row of `kwh` cut into rows of so many days."""
        padded = np.pad(kwh, ((0, 0), (0, -kwh.shape[1] % (days * candidates.slots))), constant_values=np.nan)
        padded *= to_kwh
        rows = padded.reshape(-1, days, candidates.slots)
        return Readings(rows, numbered(len(rows)), candidates.first_day)

    def heaped(release: Readings) -> Readings:
        return as_rows(release.kwh.reshape(1, -1), candidates.days)

    def transposed(release: Readings) -> Readings:
        return as_rows(series(release).T, math.ceil(len(release) / candidates.slots))

    trial = partial(Lens, candidates=candidates, look=_power, on_trial=True)
    yield trial("heaped", clues=("values",), recipes={"values": Recipe(PartOfAllValues)}, rearranged=heaped)
    yield trial("transposed", clues=("levels",), rearranged=transposed)
    if jitter is not None:  # not on trial: a rehearsal is too small to show what still passes the limit
        recipes = {"values": Recipe(partial(PartOfJitteredValues, jitter))}
        yield Lens("jittered", candidates, _power, ("values",), recipes=recipes, rearranged=heaped)


def _denoising(candidates: Fleet, true: Floats, released: Floats) -> Iterator[Lens]:
    """For a release with readings that no home has: perhaps its noise spares something. It takes samples in kW."""
    low, high = np.quantile(np.nan_to_num(true), [WILD_SHARE, 1 - WILD_SHARE])
    if np.mean((released < low) | (released > high)) < 3 * WILD_SHARE:
        return
    trial = partial(Lens, candidates=candidates, on_trial=True)
    yield trial("plausible", look=partial(_plausible, low - (high - low) / 4, high), clues=("series", "same day"))
    yield trial("magnitudes", look=lambda each: views.ratios(np.abs(_power(each))), clues=("series", "day shapes"))
    if true.shape[1:] == released.shape[1:]:
        whitening = Whitening.of(released, true)
        yield trial("whitened", look=partial(_whitened, whitening), clues=("series",))
        yield trial("whitened days", look=partial(_whitened_days, whitening), clues=("day shapes",))


def _power(readings: Readings) -> Floats:
    kw = readings.kwh / np.float32(readings.interval_hours)
    np.copyto(kw, np.nan, where=np.abs(kw) > MAX_KW)
    return kw


def _plausible(low_kw: float, high_kw: float, readings: Readings) -> Floats:
    kw = _power(readings)
    return np.where((kw < low_kw) | (kw > high_kw), np.nan, kw)


def _whitened(whitening: Whitening, readings: Readings) -> Floats:
    fits = readings.kwh.shape[1:] == (len(whitening.days), len(whitening.slots))
    return whitening(_power(readings)) if fits else _power(readings)


def _whitened_days(whitening: Whitening, readings: Readings) -> Floats:
    return whitening.within_days(_power(readings)) if readings.slots == len(whitening.slots) else _power(readings)


def _digits(step: float, readings: Readings) -> Floats:
    return np.sin(angles(readings.kwh, step)) * np.float32(max(1, step))


def _gaps(readings: Readings) -> Floats:
    return np.isnan(readings.kwh).astype(np.float32)


class Overlap(NamedTuple):
    """Where the candidates and a release can be compared."""

    slots: int
    days: int  # that both cover, which may be none
    late_days: int  # by how much the release starts later

    def slices(self) -> tuple[slice, slice]:
        """The common days among the candidates', and among the release's."""
        known, released = max(self.late_days, 0), max(-self.late_days, 0)
        return slice(known, known + self.days), slice(released, released + self.days)


def overlap(known: Fleet, release: Readings) -> Overlap:
    """A release as long as the period is taken to be that period, whatever its dates say."""
    common = math.gcd(known.slots, release.slots)
    slots = max(each for each in range(1, views.MAX_PIECE_READINGS + 1) if common % each == 0)
    late = 0 if release.days == known.days else (release.first_day - known.first_day).days
    days = min(known.days, late + release.days) - max(late, 0)
    return Overlap(slots, days, late) if days > 0 else Overlap(slots, 0, 0)
