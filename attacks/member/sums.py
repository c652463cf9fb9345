"""Telling whether a home is in a released sum. Scores are in standard deviations of what a non-member gets."""

import math

import numpy as np
from scipy.fft import rfft
from scipy.ndimage import uniform_filter1d

from attacks.arrays.lazy import LazyRows
from attacks.arrays.points import mean_present, series, unit, zero_gaps
from attacks.member.denoising import denoised
from audit.contracts import NoNoise, param
from audit.contracts.member import SumAttack, SumKnowledge
from audit.data.readings import Floats, Ints, Readings, blocks

PART_READINGS = 1024  # solved for at once: exact for up to about as many candidates
NOISE_RATIOS = np.logspace(-12, 3, 31)
MAX_REHEARSAL_HOMES = 200
DENOISED_LEAD = 2  # standard deviations: of sums with a pattern in their noise, only a clear plain score counts
BLOCK_HOMES = 256
TINY = 1e-30


class GroupMember(SumAttack):
    """Tells whether a home is in a released sum, from every candidate's readings or from the home's own alone."""

    name = "group-member"
    runs_in_worker = True
    knows: str = param("everyone", "Whose true readings the attacker has.", choices=("everyone", "target"))

    @property
    def assumes(self) -> str:
        whose = "every candidate" if self.knows == "everyone" else "the one home that it asks about"
        return f"the defense, and the true readings of {whose}"

    def scores(self, knowledge: SumKnowledge) -> Floats:
        shares, sums, sizes = _shares(knowledge), series(knowledge.sums), knowledge.group_sizes
        if self.knows == "target":
            return _matched_filter(shares, sums, sizes) + _shared_gaps(knowledge)
        scores = Regression(shares).scores(shares, sums, sizes)
        if cleaner := denoised(shares, sums, sizes, knowledge.sums.slots):
            scores = np.maximum(scores - DENOISED_LEAD, Regression(cleaner[0]).scores(*cleaner, sizes))
        return scores + _shared_gaps(knowledge)


def _shares(knowledge: SumKnowledge) -> Floats:
    """What each candidate adds to a sum: its raw readings, or what the defense makes of it alone.

    Clipping calls for the second, and rounding the sum for the first, so a rehearsal on a made-up group decides.
    """
    homes, defense = knowledge.homes, knowledge.defense

    def raw(part: Readings) -> Floats:
        return series(part.with_kwh(zero_gaps(part.kwh.copy())).resampled(knowledge.sums.slots))

    def alone(part: Readings) -> Floats:
        return zero_gaps(series(defense.apply(part, NoNoise(), np.arange(len(part)))).copy())

    group = homes.take(np.arange(min(len(homes.ids), int(np.median(knowledge.group_sizes)), MAX_REHEARSAL_HOMES)))
    rehearsed = series(defense.apply(group, NoNoise(), np.zeros(len(group), int)))
    curves: Floats = np.stack([rehearsed[0], raw(group).sum(0), alone(group).sum(0)]).astype(np.float64)
    curves[:, np.isnan(curves[0])] = np.nan
    curves = unit(zero_gaps(curves - mean_present(curves, 1)))
    raw_misfit, alone_misfit = 1 - curves[1:] @ curves[0]
    return LazyRows.of_fleet(homes, alone if alone_misfit < raw_misfit / 2 else raw)[:]


class Regression:
    """Ridge regression of sums on a pool of candidates, as home × reading. Without noise it is least squares."""

    def __init__(self, pool: Floats) -> None:
        count = math.ceil(pool.shape[1] / PART_READINGS)
        self.usual = pool.mean(0, np.float64)
        self.parts = [slice(first, None, count) for first in range(count)]  # each spans the period, whatever its gaps
        centred = (pool[:, part] - self.usual[part] for part in self.parts)
        self.spectra = [np.linalg.eigh(homes.T @ homes) for homes in centred]

    def scores(self, shares: Floats, sums: Floats, sizes: Floats | Ints) -> Floats:
        """Home × sum."""
        evidence, variance = np.zeros((2, len(shares), len(sums)), np.float32)
        for part, (spreads, axes) in zip(self.parts, self.spectra, strict=True):
            homes = np.matmul(shares[:, part] - self.usual[part], axes, dtype=np.float32)
            observed = zero_gaps(sums[:, part] - sizes[:, None] * self.usual[part]) @ axes
            precisions = _precisions(observed, spreads.clip(0))
            evidence += homes @ (observed * precisions).T
            variance += np.square(homes) @ precisions.T
        return evidence / np.sqrt(variance + TINY)


def _precisions(observed: Floats, spreads: Floats) -> Floats:
    """One over each sum's variance along each axis, under the scale and noise that make that sum likeliest."""
    shapes = spreads / (spreads.max() + TINY) + NOISE_RATIOS[:, None]
    scales = np.square(observed) @ (1 / shapes).T / len(spreads) + 1e-12
    best = (np.log(scales) + np.log(shapes).mean(1)).argmin(1)
    return 1 / (shapes[best] * scales[np.arange(len(best)), best, None])


def _matched_filter(shares: Floats, sums: Floats, sizes: Ints) -> Floats:
    """Correlate each home with each sum, weighting most the frequencies where the sums vary least.

    The usual profile and the spectrum come from the release, so no home's score uses another home's readings.
    """
    members = sizes[:, None].astype(np.float32)
    usual = mean_present(sums / members, 0)
    observed = rfft(zero_gaps(sums - members * usual) / np.sqrt(members), norm="ortho")
    power = np.square(np.abs(observed)).mean(0, np.float64)
    power = uniform_filter1d(power, 1 + 64 // len(sums)).clip(1e-4 * power.mean() + 1e-12)
    # Under heavy noise the usual profile is mostly noise too, and is better left in.
    profile = rfft(usual[0], norm="ortho")
    profile *= (1 - 10 * power / sizes.sum() / (np.square(np.abs(profile)) + TINY)).clip(0)

    def weighted(spectra: Floats) -> Floats:
        return unit((spectra / np.sqrt(power, dtype=np.float32)).view(np.float32))

    totals, scores = weighted(observed), np.empty((len(shares), len(sums)), np.float32)
    for start in range(0, len(shares), BLOCK_HOMES):
        part = slice(start, start + BLOCK_HOMES)
        scores[part] = weighted(rfft(shares[part], norm="ortho") - profile) @ totals.T
    return scores * math.sqrt(shares.shape[1])


def _shared_gaps(knowledge: SumKnowledge) -> Floats | float:
    """A sum is likelier to be withheld where one of its members has a gap."""
    withheld = np.isnan(series(knowledge.sums))
    telling = withheld.any(0) & ~withheld.all(0)
    if not telling.any():
        return 0.0
    sums = unit(withheld[:, telling] - withheld[:, telling].mean(0, np.float32))
    gaps = (np.isnan(series(block.resampled(knowledge.sums.slots))) for block in blocks(knowledge.homes))
    overlap = np.concatenate([each[:, telling].astype(np.float32) @ sums.T for each in gaps])
    return unit(overlap - overlap.mean(1, keepdims=True)) * math.sqrt(len(sums))
