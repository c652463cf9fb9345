"""What each defense costs, measured on the homes as they came, without any planted secret."""

import logging
from functools import cached_property
from typing import Any

import numpy as np

from audit.contracts import Defense, NoNoise
from audit.data.readings import Floats, Readings, Subset, homes_per_block
from audit.releases.audited import Release, release_of
from audit.releases.blocks import group_rule
from audit.scoring.utility import Measure, bill_errors, fleet_load, load_errors, monthly_bills, titled, utility_loss
from audit.study.study import Study

log = logging.getLogger("audit")


class Utility:
    """The load is that of every released home. Bills are those of a sample, one block of homes."""

    def __init__(self, study: Study) -> None:
        self.study, self.case = study, study.plain
        homes = len(self.case.rows)
        self.billed = np.linspace(0, homes - 1, min(homes, homes_per_block(self.case.readings))).astype(int)

    @staticmethod
    def unknown(reason: str) -> dict[str, Any]:
        return {"utility": titled({}, reason), "utility_loss": None, "group_rule": None}

    def of(self, defense: Defense) -> dict[str, Any]:
        """`utility`, `utility_loss` and `group_rule`, for the defense's entry in the record."""
        try:
            return self._measured(defense)
        except (Exception, SystemExit) as error:  # a plug-in that fails must not cost the other results
            log.warning("The utility of %s is not known: %r", defense.spec, error)
            log.debug("The failure in full:", exc_info=True)
            return self.unknown(f"the defense failed with {type(error).__name__}")

    def _measured(self, defense: Defense) -> dict[str, Any]:
        if defense.kind == "detached":
            return self.unknown("its rows belong to no home")
        if defense.kind == "model":
            return self.unknown("a model is released, not readings")
        release = release_of(self.study, self.case, defense)
        measures = load_errors(self._raw_load(release), fleet_load(release.readings, self.case.readings.slots))
        rule = None
        if release.row_of_member is None:
            bills = monthly_bills(release.readings.take(release.row_of_home[self.billed]))
            measures |= bill_errors(self._raw_bills, bills)
        else:
            all_loaded = len(self.case.rows) == len(self.case.fleet.ids)
            rule = group_rule(defense, self.case.readings if all_loaded else self.case.fleet, release.row_of_member)
        if defense.guarantee(self.case.fleet) and measures["load_curve"]["value"] is not None:
            self._add_clipping_bias(measures["load_curve"], defense)
        utility = titled(measures, "a sum has no series per home")
        if not np.isfinite([each["value"] or 0 for each in utility.values()]).all():
            return self.unknown("the release holds values that are not finite")
        return {"utility": utility, "utility_loss": utility_loss(utility), "group_rule": rule}

    def _raw_load(self, release: Release) -> Floats:
        if release.row_of_member is None or (release.row_of_member >= 0).sum() == len(self.case.rows):
            return self._sampled_load
        return fleet_load(Subset(self.case.fleet, np.flatnonzero(release.row_of_member >= 0)), self.case.fleet.slots)

    @cached_property
    def _sampled_load(self) -> Floats:
        return fleet_load(self.case.readings, self.case.readings.slots)

    @cached_property
    def _sample(self) -> Readings:
        return self.case.readings.take(self.billed)

    @cached_property
    def _raw_bills(self) -> Floats:
        return monthly_bills(self._sample)

    def _add_clipping_bias(self, load_curve: Measure, defense: Defense) -> None:
        """The part of the bias that no size of group averages away."""
        raw = fleet_load(self._sample, 1)
        if raw.any():
            quiet = fleet_load(defense.apply(self._sample, NoNoise(), np.zeros(len(self.billed), int)), 1)
            load_curve["clipping_bias"] = bias = float((quiet - raw).sum() / np.abs(raw).sum())
            load_curve["note"] += f", and by {bias:+,.1%} from clipping alone"
