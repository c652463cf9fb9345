"""What researchers take from a set of homes, gathered block by block in little memory."""

from dataclasses import dataclass, field

import numpy as np

from audit.data.readings import Fleet, Floats, Ints, blocks
from audit.scoring.utility.measures import gaps_as_zero

SPREADS = ("energy", "readings", "daily_peaks", "ramps")
# Values are tallied by the upper half of their 32 bits, which keeps them to 0.4% at any size.
_BINS = 1 << 16
_BIN_VALUES = (np.arange(_BINS, dtype=np.uint32) << 16 | 1 << 15).view(np.float32)
_FINITE = np.isfinite(_BIN_VALUES)


def _tally(values: Floats) -> Ints:
    bits = np.ascontiguousarray(values, np.float32).view(np.uint32)
    return np.bincount(bits.ravel() >> 16, minlength=_BINS) * _FINITE


def day_correlations(kwh: Floats) -> Floats:
    """The correlation of each whole day with the day before, where neither is flat."""
    centred = kwh - kwh[..., :1]  # so that a flat day is exactly zero
    centred -= centred.mean(2, keepdims=True)
    norms = np.sqrt(np.einsum("hds,hds->hd", centred, centred))
    both = norms[:, 1:] * norms[:, :-1]
    return np.einsum("hds,hds->hd", centred[:, 1:], centred[:, :-1])[both > 0] / both[both > 0]


@dataclass
class Summary:
    """The sum and number of readings at each time, and tallies of the SPREADS and of `habit`."""

    kwh: Floats  # day × slot
    readings: Floats
    tallies: dict[str, Ints] = field(default_factory=dict)

    @classmethod
    def of(cls, fleet: Fleet, slots: int) -> "Summary":
        """At this many slots a day."""
        total = cls(np.zeros((fleet.days, slots)), np.zeros((fleet.days, slots)))
        for block in blocks(fleet):
            total += cls._of_block(block.resampled(slots).kwh)
        return total

    @classmethod
    def _of_block(cls, kwh: Floats) -> "Summary":
        present, filled = ~np.isnan(kwh), gaps_as_zero(kwh)
        counts = present.sum((1, 2))
        views = {
            "energy": filled.sum((1, 2), np.float64)[counts > 0] / counts[counts > 0],
            "readings": kwh,
            "daily_peaks": np.fmax.reduce(kwh, axis=2),
            "ramps": np.abs(np.diff(kwh)),
            "habit": day_correlations(kwh),
        }
        return cls(filled.sum(0, np.float64), present.sum(0), {name: _tally(each) for name, each in views.items()})

    def __add__(self, other: "Summary") -> "Summary":
        tallies: dict[str, Ints] = {name: each + self.tallies.get(name, 0) for name, each in other.tallies.items()}
        return Summary(self.kwh + other.kwh, self.readings + other.readings, tallies)

    def curve(self, days: slice | None) -> Floats:
        """The mean home on these days, or with None its mean day. NaN where no home has a reading."""
        kwh, readings = (each.sum(0) if days is None else each[days] for each in (self.kwh, self.readings))
        return kwh / np.where(readings > 0, readings, np.nan)

    def distance(self, other: "Summary", name: str) -> float | None:
        """The Wasserstein distance between the two spreads, over this one's mean size."""
        (ours, our_counts), (theirs, their_counts) = self._spread(name), other._spread(name)
        if not theirs.size or not (np.abs(ours) > 1e-30).any():
            return None
        from scipy.stats import wasserstein_distance  # slow to import, and only a detached release needs it

        distance = wasserstein_distance(ours, theirs, our_counts, their_counts)
        return float(distance / np.average(np.abs(ours), weights=our_counts))

    def habit(self) -> float | None:
        """The median correlation of a day with the day before."""
        values, counts = self._spread("habit")
        return float(np.quantile(values, 0.5, weights=counts, method="inverted_cdf")) if values.size else None

    def _spread(self, name: str) -> tuple[Floats, Ints]:
        used = np.flatnonzero(self.tallies[name])
        return _BIN_VALUES[used].astype(np.float64), self.tallies[name][used]
