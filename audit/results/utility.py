"""What each defense costs, measured on the homes as they came, without any planted secret."""

import logging
from functools import cached_property
from typing import Any

import numpy as np

from audit.contracts import Defense, NoNoise
from audit.data.readings import Fleet, Floats, Ints, Subset, blocks, days_read, homes_per_block
from audit.releases.audited import Release, release_of
from audit.releases.blocks import group_rule
from audit.scoring.utility import likeness, published
from audit.scoring.utility.bills import bill_errors, monthly_bills
from audit.scoring.utility.measures import Measure, evenly_spaced, gaps_as_zero, priced, size
from audit.scoring.utility.rounding import MIN_HOMES, TOO_FEW, Rounding, energies_kwh, percent
from audit.study.study import Study

log = logging.getLogger("audit")

OUTSIDE_THE_GUARANTEE = (
    "The utility figures come from the raw readings and are outside the guarantee. "
    "They are rounded so that none gives a single home's energy away."
)


class Utility:
    """Prices the defenses of one study."""

    def __init__(self, study: Study) -> None:
        self.study, self.case = study, study.plain

    @staticmethod
    def unknown(reason: str, kind: str = "series") -> dict[str, Any]:
        """The part of an entry for a release that cannot be priced."""
        titles = likeness.TITLES if kind == "detached" else published.TITLES
        return priced(titles, {}, reason) | {"group_rule": None}

    def of(self, defense: Defense) -> dict[str, Any]:
        """`utility`, `utility_loss`, `group_rule` and under a guarantee `utility_note`, for the defense's entry."""
        if defense.kind == "model":
            return self.unknown("a model is released, not readings")
        try:
            note = {"utility_note": OUTSIDE_THE_GUARANTEE} if defense.guarantee(self.case.fleet) else {}
            return self._measured(release_of(self.study, self.case, defense)) | note
        except (Exception, SystemExit) as error:  # a plug-in that fails must not cost the other results
            log.warning("The utility of %s is not known: %r", defense.spec, error)
            log.debug("The failure in full:", exc_info=True)
            return self.unknown(f"the defense failed with {type(error).__name__}", defense.kind)

    def _measured(self, release: Release) -> dict[str, Any]:
        defense, members = release.defense, release.row_of_member
        if defense.kind == "detached":
            return likeness.detached_utility(self.case.readings, release.readings) | {"group_rule": None}
        rule = {"group_rule": None if members is None else group_rule(defense, self._fleet, members)}
        # A figure of the published values owes nothing to homes that are withheld, so they are no cover.
        shown = np.asarray(days_read(release.readings).any(1))
        energies = self._energies_kwh * shown[release.row_of_home]
        if np.count_nonzero(energies) < MIN_HOMES:
            return self.unknown(TOO_FEW) | rule
        if any(np.isinf(block.kwh).any() for block in blocks(release.readings)):
            return self.unknown("the release holds values that are not finite") | rule
        if members is None:
            measures = self._of_series(release, energies)
        elif len(members) == len(self.case.fleet.ids):
            measures = self._of_sums(release, members, energies)
        else:
            return self.unknown("only a sample of the sums' homes is known") | rule
        # A defense that sees the fleet chooses its bounds by it, so a sample would not show its clipping.
        if defense.guarantee(self.case.fleet) and not defense.sees_fleet:
            self._add_clipping_bias(measures["load_curve"], defense)
        return priced(published.TITLES, measures, "a sum has no series per home") | rule

    def _of_series(self, release: Release, energies_kwh: Floats) -> dict[str, Measure]:
        true, released = self.case.readings, Subset(release.readings, release.row_of_home)
        rounded, sample = Rounding.of(energies_kwh), self._sample
        forecast = published.forecast_error(true.take(sample), released.take(sample), self._rounding(sample))
        bills = bill_errors(self._raw_bills, _bills(released), rounded)
        return bills | published.curve_errors(true, released, 1, rounded) | {"forecast": forecast}

    def _of_sums(self, release: Release, row_of_member: Ints, energies_kwh: Floats) -> dict[str, Measure]:
        rows, sizes = np.unique(row_of_member[row_of_member >= 0], return_counts=True)  # a file may have other rows
        true = Subset(published.true_sums(self._fleet, row_of_member), rows)
        released = Subset(release.readings, rows)
        sample = evenly_spaced(len(rows), max(MIN_HOMES, homes_per_block(true)))
        rounded = self._rounding(np.isin(release.row_of_home, rows[sample]))
        forecast = published.forecast_error(true.take(sample), released.take(sample), rounded)
        curves = published.curve_errors(true, released, int(np.median(sizes)), Rounding.of(energies_kwh))
        return curves | {"forecast": forecast}

    def _add_clipping_bias(self, load_curve: Measure, defense: Defense) -> None:
        """The part of the bias that no size of group averages away."""
        sample = self.case.readings.take(self._sample)
        raw = gaps_as_zero(sample.kwh)
        if load_curve["value"] is not None and raw.any():
            quiet = gaps_as_zero(defense.apply(sample, NoNoise(), np.zeros(len(sample), int)).kwh)
            excess = float(quiet.sum(dtype=np.float64) - raw.sum(dtype=np.float64))
            load_curve["clipping_bias"] = bias = self._rounding(self._sample)(excess / size(raw))
            load_curve["note"] += f", and by {percent(bias, '+')} from clipping alone"

    def _rounding(self, homes: np.ndarray) -> Rounding:
        return Rounding.of(self._energies_kwh[homes])

    @property
    def _fleet(self) -> Fleet:
        """Every home, from the sample if they are all in it."""
        return self.case.readings if len(self.case.rows) == len(self.case.fleet.ids) else self.case.fleet

    @cached_property
    def _sample(self) -> np.ndarray:
        """One block of homes, for the measures that take long."""
        return evenly_spaced(len(self.case.rows), max(MIN_HOMES, homes_per_block(self.case.readings)))

    @cached_property
    def _energies_kwh(self) -> Floats:
        return energies_kwh(self.case.readings)

    @cached_property
    def _raw_bills(self) -> Floats:
        return _bills(self.case.readings)


def _bills(fleet: Fleet) -> Floats:
    return np.concatenate([monthly_bills(block) for block in blocks(fleet)])
