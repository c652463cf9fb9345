"""What is counted while blocks of homes go by."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from audit.data.readings import Bools, Fleet, Ids, run_spans
from audit.readers.assembly.series import Axis
from audit.readers.stamps import spell_minute

ABSURD_KW = 50  # over what the fuses of a large house let through
_COUNTS = (
    "files",
    "skipped_files",
    "skipped_rows",
    "readings",
    "gaps",
    "duplicates",
    "revised",
    "off_grid",
    "conflicts",
    "stray_days",
    "summed_households",
    "spread_households",
    "empty_households",
    "exporting_households",
)


def _wider(known: tuple[int, ...], first: int, last: int) -> tuple[int, ...]:
    return min((first, *known)), max((last, *known))


@dataclass
class Tally:
    """What was found in the homes so far."""

    axis: Axis
    counts: Counter[str] = field(default_factory=Counter)
    homes_by_interval: Counter[int] = field(default_factory=Counter)
    import_kwh: float = 0.0
    export_kwh: float = 0.0
    longest_gap_minutes: int = 0
    extent: tuple[int, ...] = ()  # first and last minute with a reading
    import_extent: tuple[int, ...] = ()
    peak: tuple[float, int] = (-np.inf, 0)  # kWh, and minus its minute so that the earliest wins a tie
    zero_homes: list[str] = field(default_factory=list)
    peak_homes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.homes_per_day = np.zeros(self.axis.days, int)

    def add_energy(self, kwh: np.ndarray, is_export: bool) -> None:
        total = float(kwh.sum(dtype=np.float64))
        fed_in = total if is_export else -float(kwh[kwh < 0].sum(dtype=np.float64))
        self.export_kwh += fed_in
        self.import_kwh += 0 if is_export else total + fed_in

    def _minutes(self, slots: Any, kwh: np.ndarray) -> list[int]:
        return [self.axis.origin + int(slot) * self.axis.span // kwh.shape[1] for slot in slots]

    def add_imports(self, kwh: np.ndarray) -> None:
        """Of home × slot."""
        highest = np.fmax.reduce(kwh, 0)
        if len(filled := np.flatnonzero(~np.isnan(highest))):
            peak = filled[highest[filled].argmax()]
            first, last, at = self._minutes((filled[0], filled[-1], peak), kwh)
            self.import_extent = _wider(self.import_extent, first, last)
            self.peak = max(self.peak, (float(highest[peak]), -at))

    def add_homes(self, kwh: np.ndarray, names: Ids) -> Bools:
        """Of home × slot, net. Returns which homes have a reading."""
        interval, missing = self.axis.span // kwh.shape[1], np.isnan(kwh)
        lowest, highest = np.fmin.reduce(kwh, 1), np.fmax.reduce(kwh, 1)
        if len(filled := np.flatnonzero(~missing.all(0))):
            self.extent = _wider(self.extent, *self._minutes(filled[[0, -1]], kwh))
        self.homes_per_day += (~missing.reshape(len(kwh), self.axis.days, -1).all(2)).sum(0)
        _, starts, stops = run_spans(missing[:, None])
        gaps = (stops - starts)[(starts > 0) & (stops < kwh.shape[1])]
        self.longest_gap_minutes = max(self.longest_gap_minutes, interval * int(gaps.max(initial=0)))
        self.counts.update(
            gaps=len(gaps),
            readings=int(kwh.size - np.count_nonzero(missing)),
            exporting_households=int((lowest < 0).sum()),
        )
        self.zero_homes += names[(lowest == 0) & (highest == 0)].tolist()
        self.peak_homes += names[np.fmax(highest, -lowest) * 60 / interval > ABSURD_KW].tolist()
        return ~np.isnan(highest)

    def quality(self, fleet: Fleet) -> dict[str, Any]:
        """Counts only: no id and no reading."""
        return {key: int(self.counts[key]) for key in _COUNTS} | {
            "coverage": round(int(self.counts["readings"]) / (len(fleet.ids) * fleet.days * fleet.slots), 4),
            "longest_gap_hours": round(self.longest_gap_minutes / 60, 2),
            "zero_households": len(self.zero_homes),
            "peak_households": len(self.peak_homes),
        }

    def energy(self) -> dict[str, Any]:
        first, last = map(spell_minute, self.import_extent or self.extent)
        return {
            "import_kwh": round(self.import_kwh, 6),
            "export_kwh": round(self.export_kwh, 6),
            "first_start": first,
            "last_start": last,
            "peak_start": spell_minute(-self.peak[1]) if self.import_extent else None,
            "peak_kwh": round(self.peak[0], 6) if self.import_extent else None,
        }
