"""The only looks at the homes' sizes and traits: five noisy sums. A `Survey` follows from those alone.

Homes that export and homes that do not are two populations. Each is cut into classes by size, and each class into
types by how peaky its homes are: the more homes, the more cuts. A home is of one type, so all types share one look.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import ndtri

from audit.data.readings import Floats, Ints
from defenses.private.account import Account, Noisy
from defenses.private.synthetic.sizes import EDGES_KW, Sizes
from defenses.private.synthetic.traits import BANDS, Homes, Motion
from defenses.private.tallies import ClippedSum, Histogram

SHARES = {"populations": 0.04, "sizes": 0.33, "class traits": 0.07, "types": 0.08, "type traits": 0.48}
CONSUMERS, EXPORTERS, UNREAD = range(3)
NOBODY = -1  # the bin of a home that a look leaves out
CREDIBLE_SDS = 3.0
MIN_SIZE = 0.1  # of the median. A home that stands empty has extreme traits and next to no energy, so it is left out
# The traits to start from, by population. Few homes, or much noise, stay near them.
USUAL_TRAITS = np.array(
    [
        [0.04, 0.10, 0.13, 0.16, 0.18, 0.18, 0.14, 0.07, *Motion(0.55, 5.0, 0.35, 0.55, 0.25)],
        [-0.25, -0.02, 0.08, 0.11, 0.12, 0.12, 0.09, 0.05, *Motion(0.45, 3.5, 0.70, 0.55, 0.25)],
    ]
)
SCALES = np.array(
    [*[1.0] * BANDS, *Motion(ramp=0.3, peak=0.04, habit=0.25, evenness=0.8, swing=0.3)]
)  # to like spreads
PEAKINESS_SD = 0.08  # between homes of one size
# What a fleet can afford goes by its homes times μ: its worth.
WORTH_PER_TYPE = 50
MAX_TYPES = 25
WORTH_FOR_WIDER_BOUNDS = 600
_HOMES_AT_ONCE = 2000


@dataclass(frozen=True)
class _Step:
    """A look at how far traits lie from those known so far, in scaled units."""

    share: float
    bound: float  # on one home's distance
    usual_sd: float  # of one trait's mean, as thought before the look


_CLASS_STEP = _Step(SHARES["class traits"], bound=0.5, usual_sd=0.1)
_TYPE_STEP = _Step(SHARES["type traits"], bound=0.3, usual_sd=0.06)


@dataclass(frozen=True, eq=False)
class SizeClass:
    """The homes of one population that lie between two quantiles of size."""

    population: int
    sizes: Sizes
    low: float
    high: float
    homes: float
    types: int


@dataclass(frozen=True, eq=False)
class HomeType:
    """Homes of like size and peakiness."""

    size_class: SizeClass
    share: float  # of its class
    traits: Floats


@dataclass(frozen=True, eq=False)
class Survey:
    """All that the generator learns of the homes, but for their load curve."""

    classes: list[SizeClass]
    types: list[HomeType]

    @property
    def homes(self) -> float:
        """How many have readings."""
        return sum(each.homes for each in self.classes)


def take_survey(homes: Homes, account: Account) -> Survey:
    """Spend the whole account. A home's bin in each look follows from its own readings and from earlier answers."""
    population_of, counts = _populations(homes, account)
    sizes = _sizes(homes, population_of, counts, account)
    classes = [each for at, spread in sizes.items() for each in _size_classes(at, spread, counts[at], account.mu)]
    class_of = _class_of_homes(homes, population_of, classes)
    usual = USUAL_TRAITS[[each.population for each in classes]]
    centres = _mean_traits(homes, class_of, np.array([each.homes for each in classes]), usual, _CLASS_STEP, account)

    class_of_type = np.repeat(np.arange(len(classes)), [each.types for each in classes])
    type_of = _type_of_homes(homes, class_of, classes, centres)
    members = np.maximum(_count(type_of, len(class_of_type), SHARES["types"], account).values, 1)
    traits = _mean_traits(homes, type_of, members, centres[class_of_type], _TYPE_STEP, account)
    shares = members / np.bincount(class_of_type, members)[class_of_type]
    types = [HomeType(classes[at], share, each) for at, share, each in zip(class_of_type, shares, traits, strict=True)]
    return Survey(classes, types)


def _count(bin_of: Ints, bins: int, share: float, account: Account) -> Noisy:
    tally = Histogram(np.arange(float(bins)))
    tally.add(bin_of.astype(float))
    noisy = account.release(tally, share)
    return Noisy(noisy.values[1:], noisy.sd)  # the first bin is NOBODY's


def _mean_traits(homes: Homes, bin_of: Ints, counts: Floats, known: Floats, step: _Step, account: Account) -> Floats:
    """Each bin's mean traits, as a step from those `known` that is shrunk where noise may have made it."""
    widening = max(1, len(bin_of) * account.mu / WORTH_FOR_WIDER_BOUNDS) ** 0.25
    tally = ClippedSum(known.shape, step.bound * widening)
    for start in range(0, len(bin_of), _HOMES_AT_ONCE):
        rows = slice(start, start + _HOMES_AT_ONCE)
        own = bin_of[rows, None] == np.arange(len(known))
        tally.add(own[:, :, None] * (homes.traits[rows, None] - known) * SCALES)
    sums = account.release(tally, step.share)
    weights = counts / (counts**2 + (sums.sd / step.usual_sd) ** 2)
    return known + sums.values * weights[:, None] / SCALES


def _populations(homes: Homes, account: Account) -> tuple[Ints, Floats]:
    """Each home's population, and how many each has. One that noise could have made joins the other."""
    population_of = np.where(np.isnan(homes.size_kw), UNREAD, np.where(homes.exports, EXPORTERS, CONSUMERS))
    found = _count(population_of, 3, SHARES["populations"], account)
    counts = np.where(found.values > CREDIBLE_SDS * found.sd, found.values, 0)
    main, other = (EXPORTERS, CONSUMERS) if counts[EXPORTERS] > counts[CONSUMERS] else (CONSUMERS, EXPORTERS)
    counts[main] = max(1, len(population_of) - counts[other] - counts[UNREAD])
    if not counts[other]:
        population_of[population_of == other] = main
    return population_of, counts[:UNREAD]


def _sizes(homes: Homes, population_of: Ints, counts: Floats, account: Account) -> dict[int, Sizes]:
    bins = len(EDGES_KW) + 1
    bin_of = np.where(population_of == UNREAD, NOBODY, population_of * bins + np.searchsorted(EDGES_KW, homes.size_kw))
    found = _count(bin_of, len(counts) * bins, SHARES["sizes"], account)
    rows = found.values.reshape(-1, bins)
    return {at: Sizes.fitted(Noisy(rows[at], found.sd), count) for at, count in enumerate(counts) if count}


def _size_classes(population: int, sizes: Sizes, homes: float, mu: float) -> list[SizeClass]:
    """Classes of large homes are narrower, halfway to holding equal energy, since their traits weigh more."""
    affordable = int(np.clip(homes * mu / WORTH_PER_TYPE, 1, MAX_TYPES))
    types = math.isqrt(affordable)
    shares = np.linspace(0, 1, 1001)
    weights = np.r_[0, np.cumsum(np.sqrt(sizes.quantiles_kw((shares[1:] + shares[:-1]) / 2)))]
    edges = np.interp(np.linspace(0, weights[-1], affordable // types + 1), weights, shares)
    return [SizeClass(population, sizes, low, high, homes * (high - low), types) for low, high in pairwise(edges)]


def _class_of_homes(homes: Homes, population_of: Ints, classes: list[SizeClass]) -> Ints:
    class_of = np.full(len(population_of), NOBODY)
    for at, each in enumerate(classes):  # from small to large, so a home ends in the last that it reaches
        low_kw, median_kw = each.sizes.quantiles_kw(np.array([each.low, 0.5]))
        class_of[(population_of == each.population) & (homes.size_kw >= max(low_kw, MIN_SIZE * median_kw))] = at
    return class_of


def _type_of_homes(homes: Homes, class_of: Ints, classes: list[SizeClass], centres: Floats) -> Ints:
    type_of, first = np.full(len(class_of), NOBODY), 0
    for at, each in enumerate(classes):
        cuts = _peakiness(centres[at]) + PEAKINESS_SD * ndtri(np.arange(1, each.types) / each.types)
        type_of[class_of == at] = first + np.searchsorted(cuts, _peakiness(homes.traits[class_of == at]))
        first += each.types
    return type_of


def _peakiness(traits: Floats) -> Floats:
    """The energy of the busiest tenth of the time, less what is exported in the quietest fifth."""
    return traits[..., BANDS - 3 : BANDS].sum(-1) + np.minimum(traits[..., 0], 0)
