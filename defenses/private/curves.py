"""Private load curves: a survey, a pass for the fleet's curve, and a pass for how each group differs from it.

The readings are touched only in `take_survey` and `_measure`. There each home adds to tallies a value that depends
on its own readings and on earlier noisy answers, and every tally is paid for from the one account.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from audit.contracts.estimates import Estimates
from audit.data.readings import Fleet, Floats, Ints, block_rows, homes_per_block, numbered
from defenses.private.account import Account, Noisy
from defenses.private.bands import Bands
from defenses.private.looks import Look, usual_group
from defenses.private.survey import survey_share, take_survey
from defenses.private.tallies import ClippedSum

NAMED_UNLIKENESS = 0.3  # feeders or postcodes differ from their fleet less than a fleet differs from a flat line
_MARGIN_SDS = 1.96
_LEFT_DOUBT = 0.1  # of the survey's guess at the part that clipping leaves
_LEAST_PART = 0.05  # of an earlier estimate, to which noise may bring a size down
_EXPORT_SDS = 3


@dataclass(frozen=True, eq=False)
class _Means:
    """What one pass found out about each group's mean home. Variances are over the square of `scale_kw`."""

    size_kw: Floats  # group
    scale_kw: float  # the fleet's mean size
    measured: Ints  # which coefficients
    deviations_kw: Floats  # group × measured coefficient, from the shape that was known before
    size_variances: Floats  # group
    band_variances: Floats  # group × band
    bias_variances: tuple[float, float]


def load_curves(fleet: Fleet, account: Account) -> Estimates:
    """The sum of the whole fleet, as one row."""
    return next(group_curves(fleet, np.zeros(len(fleet.ids), int), account, unlikeness=0))


def group_curves(fleet: Fleet, groups: Ints, account: Account, *, unlikeness: float) -> Iterator[Estimates]:
    """The sum of each group, in blocks of rows. `groups` are public and count from 0."""
    bands, homes = Bands(fleet.first_day, fleet.days, fleet.slots), np.bincount(groups)
    for_survey, for_fleet, for_groups = budget_shares(homes, account.mu, unlikeness)
    survey = take_survey(fleet, bands, account.part(for_survey))

    budget, flat = account.part(for_fleet), np.zeros(len(bands.band_of))
    look = Look(bands, survey, np.array([len(groups)]), budget.mu, unlikeness=1)
    means = whole = _measure(fleet, np.zeros_like(groups), look, budget, flat, None)
    shape = flat
    if for_groups:
        budget, shape = account.part(for_groups), flat.copy()
        shape[whole.measured] = whole.deviations_kw[0] / whole.scale_kw
        look = Look(bands, survey, homes, budget.mu, unlikeness, whole.band_variances[0])
        means = _measure(fleet, groups, look, budget, shape, whole)

    names, exports = numbered(len(homes), "sum-"), _exports(whole)
    for start in range(0, len(homes), homes_per_block(fleet)):
        rows = slice(start, start + homes_per_block(fleet))
        kw, sd_kw = _curves_kw(bands, means, shape, rows)
        kwh_per_kw = homes[rows, None, None] * 24 / fleet.slots
        kwh, margin_kwh = kwh_per_kw * (kw if exports else np.maximum(kw, 0)), _MARGIN_SDS * kwh_per_kw * sd_kw
        yield Estimates(kwh.round(3), names[rows], fleet.first_day, margin_kwh.round(3).astype(np.float32))


def budget_shares(homes: Ints, mu: float, unlikeness: float) -> tuple[float, float, float]:
    """For the survey, the fleet and the groups. Groups get little where their differences would drown anyway."""
    for_survey, usual = survey_share(int(homes.sum()), mu), usual_group(homes)
    if len(homes) == 1:
        return for_survey, 1 - for_survey, 0
    visibility = (usual * mu) ** 2 * (unlikeness / 6 + 1 / usual)
    for_groups = (1 - for_survey) * max(0.001, 0.65 * visibility / (visibility + 64))
    return for_survey, 1 - for_survey - for_groups, for_groups


def _measure(fleet: Fleet, groups: Ints, look: Look, account: Account, shape: Floats, whole: _Means | None) -> _Means:
    """Spend the account on each group's size, and on how it deviates from `shape` times that size."""
    count, known = len(look.homes), shape[look.measured].astype(np.float32)
    weights = look.band_weights[look.bands.band_of[look.measured]].astype(np.float32)
    sizes = ClippedSum((1,), look.cap_kw, groups=count, signed=False)
    waves = ClippedSum((1 + len(weights),), look.bound_kw, groups=count)
    for rows in block_rows(fleet):
        size_kw, coefficients = look.bands.split(fleet.take(rows))
        deviations_kw = coefficients.take(look.measured, axis=1) - size_kw[:, None] * known
        sizes.add(look.counted_kw(size_kw)[:, None], groups[rows])
        waves.add(np.column_stack([size_kw * np.float32(look.size_weight), deviations_kw * weights]), groups[rows])
    noisy_sizes = account.release(sizes, look.size_share)
    return _estimated(look, noisy_sizes, account.release(waves, 1 - look.size_share), whole)


def _estimated(look: Look, sizes: Noisy, waves: Noisy, whole: _Means | None) -> _Means:
    """Put back what clipping took away, and shrink what is mostly noise."""
    size_kw, size_variances = _sizes_kw(look, sizes, whole)
    scale_kw = whole.scale_kw if whole else float(size_kw[0])
    clipped_sizes = Noisy(waves.values[:, 0] / look.size_weight, waves.sd / look.size_weight)
    left = _part_left(clipped_sizes, scale_kw * look.homes.sum(), look.left_by(look.bound_kw))

    band_of = look.bands.band_of[look.measured]
    tallied_per_kw = left * look.homes * look.band_weights  # group × band
    deviations_kw = waves.values[:, 1:] / tallied_per_kw[:, band_of]
    energies = np.array([np.bincount(band_of, row**2, len(look.band_weights)) for row in deviations_kw]) / scale_kw**2
    precisions = np.square(tallied_per_kw * scale_kw / waves.sd)
    gains, band_variances = look.band_belief.gains(energies, look.bands.lengths, precisions)
    deviations_kw *= gains[:, band_of]

    size_bias, band_bias = whole.bias_variances if whole else look.bias_variances(left)
    if whole:  # the groups' sizes are fitted to the fleet's, and their own clipping bears only on what it measured
        size_bias += whole.size_variances[0]
        band_bias += look.bias_variances(left)[1] * np.square(deviations_kw).sum(1).mean() / scale_kw**2
    return _Means(
        size_kw, scale_kw, look.measured, deviations_kw, size_variances, band_variances, (size_bias, band_bias)
    )


def _sizes_kw(look: Look, sizes: Noisy, whole: _Means | None) -> tuple[Floats, Floats]:
    """Each group's mean size and its variance, drawn towards the fleet's, or towards the survey's."""
    known_kw, left = look.survey.mean_kw(), look.left_by(look.cap_kw)
    if whole:
        known_kw = whole.scale_kw
        left = _part_left(sizes, known_kw * look.homes.sum(), left)
    tallied_if_known = left * look.homes * known_kw
    excess, precisions = sizes.values / tallied_if_known - 1, np.square(tallied_if_known / sizes.sd)
    gains, variances = look.size_belief.gains(np.square(excess), np.ones(1, int), precisions)
    return known_kw * np.maximum(1 + gains * excess, _LEAST_PART)[:, 0], variances[:, 0]


def _part_left(clipped_kw: Noisy, total_kw: float, guess: float) -> float:
    """The part of the fleet's size that the groups' clipped sizes add up to, or the guess where they are noise."""
    variance = len(clipped_kw.values) * (clipped_kw.sd / total_kw) ** 2
    trust = _LEFT_DOUBT**2 / (_LEFT_DOUBT**2 + variance)
    return max(guess + trust * (float(clipped_kw.values.sum()) / total_kw - guess), _LEAST_PART)


def _exports(whole: _Means) -> bool:
    """Whether the fleet is seen to feed in. If not, no sum of its homes can be negative."""
    export_kw = -whole.deviations_kw[0, whole.measured == 0].sum()
    return bool(export_kw > _EXPORT_SDS * whole.scale_kw * math.sqrt(whole.band_variances[0, 0]))


def _curves_kw(bands: Bands, means: _Means, shape: Floats, rows: slice) -> tuple[Floats, Floats]:
    """These groups' mean homes, and the standard deviation of each value's error."""
    size_kw = means.size_kw[rows]
    coefficients = size_kw[:, None] * shape
    coefficients[:, means.measured] += means.deviations_kw[rows]
    kw = bands.joined(size_kw, coefficients)
    size_bias, band_bias = means.bias_variances
    of_size = means.size_variances[rows] * (means.scale_kw / size_kw) ** 2 + size_bias
    of_bands = (means.band_variances[rows] @ bands.lengths + band_bias) * means.scale_kw**2
    return kw, np.sqrt(of_size[:, None, None] * np.square(kw) + of_bands[:, None, None])
