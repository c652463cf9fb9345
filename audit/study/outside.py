"""Reading `--release`, `--key` and `--holdout`, and fitting the study to what the file covers."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.signal import correlate, correlation_lags

from audit.data.readings import (
    Bools,
    Fleet,
    Floats,
    Ints,
    Readings,
    Subset,
    Truth,
    block_rows,
    days_read,
    load,
    stacked,
)
from audit.data.seeds import generator
from audit.errors import AuditError
from audit.hints import FileOptions, Hints
from audit.options import RunOptions
from audit.readers import open_fleet
from audit.readers.key import read_key
from audit.releases.outside import OutsideRelease
from audit.study.loading import MAX_SAMPLE_CELLS
from audit.study.study import Case, Study

SURE_Z = 6.0  # by which the fleet's curve must fit other dates better than the file's own, to be moved there

log = logging.getLogger("audit")


def with_outside_release(study: Study, options: RunOptions) -> tuple[Study, OutsideRelease]:
    """The file as a defense, and the study of the homes and days that a key lets attacks be scored on."""
    fleet = _opened(options.release, options, "--release")
    present = days_read(fleet)
    members, real_ids = load(study.plain.readings), study.plain.fleet.ids
    rows, holdout, keyed = _compact(fleet, present, options.seed), _holdout(study, options), None
    # Nothing was planted into the homes that the file was made from.
    study = replace(study, cases=study.cases if study.truth_kind == "labelled" and options.key is not None else {})
    if options.key is not None:
        key = read_key(options.key, members.ids, fleet.ids)
        study, keyed = _keyed(study, fleet, present, key)
        members = members.take(np.unique(key[0]))
    release = OutsideRelease(members, real_ids, rows, holdout, keyed)
    if holdout is not None:
        release.members_and_holdout()  # refused now, if they share no day
    return study, release


def _opened(source: Any, options: RunOptions, flag: str) -> Fleet:
    """As it stands, or else with the hints of --data, which may not suit it. Its dates are its own."""
    hints = {name: value for name, value in options.given_params().items() if name in Hints.params}
    zone = {name: value for name, value in hints.items() if name == "timezone"}
    sources = source if isinstance(source, list | tuple) else [source]
    for tried in (zone, {}, hints) if hints else ({},):
        try:
            return open_fleet(sources, FileOptions(**tried), keeps_strays=True)[0]
        except AuditError as error:
            failure = error
    raise AuditError(f"In {flag}: {failure}")


def _sampled(count: int, cells_each: int, seed: int) -> Ints:
    return np.sort(generator(seed, "outside").permutation(count)[: max(1, MAX_SAMPLE_CELLS // cells_each)])


def _holdout(study: Study, options: RunOptions) -> Readings | None:
    if options.holdout is None:
        return None
    fleet = _opened(options.holdout, options, "--holdout")
    if shared := len(set(fleet.ids) & set(study.plain.fleet.ids)):
        raise AuditError(
            f"{shared:,} homes of --holdout are in --data too. --data has the homes that the release was made from, "
            "and --holdout only others."
        )
    return load(Subset(fleet, _sampled(len(fleet.ids), fleet.days * fleet.slots, options.seed)))


def _compact(fleet: Fleet, present: Bools, seed: int) -> Readings:
    """The rows in memory. Short rows on many dates, as under rotated pseudonyms, are moved to one first day."""
    starts = present.argmax(1)
    longest = int((fleet.days - present[:, ::-1].argmax(1) - starts).max(initial=1, where=present.any(1)))
    days = longest if 2 * longest <= fleet.days else fleet.days
    kept = _sampled(len(fleet.ids), days * fleet.slots, seed)
    if len(kept) < len(fleet.ids):
        log.warning("The release is large, so %d of its %d rows are searched.", len(kept), len(fleet.ids))
    sample, starts = Subset(fleet, kept), starts[kept].clip(max=fleet.days - days)

    def moved(rows: Ints) -> Readings:
        block = sample.take(rows)
        return block.with_kwh(block.kwh[np.arange(len(rows))[:, None], starts[rows, None] + np.arange(days)])

    return stacked(map(moved, block_rows(sample)))


def _keyed(study: Study, fleet: Fleet, present: Bools, key: tuple[Ints, Ints]) -> tuple[Study, tuple[Readings, Ints]]:
    """Of a home with several pseudonyms, the one in use on the release's fullest day is attacked."""
    homes, rows = key
    order = np.lexsort((-present.sum(1)[rows], ~present[rows, present.sum(0).argmax()], homes))
    homes, first = np.unique(homes[order], return_index=True)
    chosen = rows[order][first]
    is_sums = len(np.unique(chosen)) < len(chosen)
    # Rows that the key does not name may be decoys, and an attacker must get past them.
    decoys = np.setdiff1d(np.arange(0 if is_sums else len(fleet.ids)), rows)
    kept = np.union1d(chosen, decoys[_sampled(len(decoys), fleet.days * fleet.slots, study.seed)])
    covered = np.flatnonzero(present[chosen].any(0))
    if not covered.size:
        raise AuditError("The rows of --release that --key names hold no readings.")
    released = load(Subset(fleet, kept, int(covered[0]), int(covered[-1]) + 1))

    offset = _day_offset(load(study.plain.readings), released)
    start, stop = max(0, offset), min(study.plain.readings.days, offset + released.days)
    study = _restricted(study, homes, start, stop)
    released = replace(released.between(start - offset, stop - offset), first_day=study.plain.readings.first_day)
    return study, (released, np.searchsorted(kept, chosen))


def _day_offset(real: Readings, released: Readings) -> int:
    """The real day of the release's first. Dates that were moved show in the fleet's curve, which needs no key."""
    slots = min(real.slots, released.slots)
    ours, theirs = (_departures(each.resampled(slots)) for each in (real, released))
    overlap = correlate(np.ones_like(ours), np.ones_like(theirs)).round()
    lags = correlation_lags(len(ours), len(theirs))
    whole_days = lags % slots == 0
    z_of = dict(
        zip((lags // slots)[whole_days].tolist(), (correlate(ours, theirs) / np.sqrt(overlap))[whole_days], strict=True)
    )
    dated = (released.first_day - real.first_day).days
    usual, best = dated if dated in z_of else 0, max(z_of, key=lambda offset: z_of[offset])
    return best if z_of[best] > z_of[usual] + SURE_Z else usual


def _departures(readings: Readings) -> Floats:
    """The fleet's steps from one reading to the next, less those of the usual day, in standard deviations."""
    total = np.nansum(readings.kwh, 0, np.float64)
    steps = np.diff((total - total.mean(0)).ravel(), prepend=0)
    return steps / (steps.std() or 1)


def _restricted(study: Study, homes: Ints, start_day: int, stop_day: int) -> Study:
    whole = study.plain.readings
    readings, rows = load(Subset(whole, homes, start_day, stop_day)), np.arange(len(homes))

    def case(old: Case) -> Case:
        truth: Truth = old.truth.take(homes)
        runs = None if truth.runs is None else truth.runs[:, start_day:stop_day]
        return Case(old.secret, readings, rows, readings, Truth(truth.labels, runs, truth.runs_known))

    unnamed = {"not in the key": len(whole.ids) - len(homes)} if len(homes) < len(whole.ids) else {}
    cases = {secret: case(each) for secret, each in study.cases.items()}
    return replace(study, plain=case(study.plain), cases=cases, chosen_few=None, left_out=study.left_out | unnamed)
