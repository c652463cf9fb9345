"""The first pass over a fleet: how large its homes are, and how much a home varies in each band."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from audit.data.readings import Fleet, Floats, blocks
from defenses.private.account import Account, Noisy
from defenses.private.bands import Bands
from defenses.private.bounds import credible_counts, quantile
from defenses.private.tallies import ClippedSum, Histogram, norms

EDGES_KW = 2.0 ** np.arange(-10, 14)  # a home under the first is empty
_MIDDLES_KW = np.append(EDGES_KW, 2 * EDGES_KW[-1]) / math.sqrt(2)
# What is assumed where noise drowns the answer: a home's median size and the spread of its logarithm, and the part
# of a home's norm that is its size.
_USUAL_KW, _USUAL_LOG_SPREAD = 0.6, 0.8
_USUAL_SIZE_PART = 0.65
_SPREADS_SHARE = 0.35  # of the survey's budget


@dataclass(frozen=True, eq=False)
class Survey:
    """What the later looks are sized by. All of it is private already."""

    sizes: Noisy  # homes in each bin of EDGES_KW
    spreads: Floats  # a usual home's norm in each band, for each kW of its size

    def size_kw(self, share: float) -> float:
        """The size under which this share of the homes lie, empty ones aside."""
        return quantile(self.sizes, EDGES_KW, share, otherwise=_USUAL_KW)

    def mean_kw(self, cap_kw: float = math.inf) -> float:
        """The mean size of the homes that are not empty, if none counted for more than the cap."""
        return float(np.average(np.minimum(_MIDDLES_KW, cap_kw), weights=credible_counts(self.sizes)))


def survey_share(homes: int, mu: float) -> float:
    """The share of a budget that a survey needs: a small fleet's histogram is the first thing to drown."""
    return float(np.clip(40 / (homes * mu), 0.005, 0.45))


def take_survey(fleet: Fleet, bands: Bands, account: Account) -> Survey:
    """Spend the whole account on a survey."""
    sizes, parts = Histogram(EDGES_KW), ClippedSum((1 + len(bands.lengths),), 1.0, signed=False)
    for block in blocks(fleet):
        size_kw, coefficients = bands.split(block)
        sizes.add(size_kw)
        lengths = np.column_stack([size_kw, np.sqrt(bands.energies(coefficients))])
        parts.add(lengths / np.maximum(norms(lengths), EDGES_KW[0])[:, None])
    counts = account.release(sizes, 1 - _SPREADS_SHARE)
    occupied = Noisy(np.append(0, counts.values[1:]), counts.sd)
    spreads = _spreads(account.release(parts, _SPREADS_SHARE), len(fleet.ids))
    return Survey(occupied if credible_counts(occupied).any() else usual_sizes(), spreads)


def usual_sizes() -> Noisy:
    """The histogram of a fleet of which nothing is known."""
    below = ndtr(np.log(EDGES_KW / _USUAL_KW) / _USUAL_LOG_SPREAD)
    return Noisy(np.diff(below, prepend=0, append=1), 0)


def _spreads(parts: Noisy, homes: int) -> Floats:
    """Each band's part of the norm over the size's part, drawn towards even parts as far as the noise calls for."""
    bands, sd = len(parts.values) - 1, parts.sd / homes
    even = math.sqrt((1 - _USUAL_SIZE_PART**2) / bands)
    usual = np.append(_USUAL_SIZE_PART, np.full(bands, even))
    trust = even**2 / (even**2 + sd**2)
    found = np.maximum(usual + trust * (parts.values / homes - usual), sd * math.sqrt(trust))
    return found[1:] / found[0]
