"""The public facts that a plan rests on. No reading's value is among them."""

from dataclasses import dataclass, field
from datetime import date, timedelta

import numpy as np

from audit.data.readings import MINUTES_PER_DAY, Fleet, Ids, Readings, numbered
from audit.errors import AuditError
from audit.planning.options import PlanOptions
from audit.readers import Labels, open_fleet, open_public_fleet

_ANY_MONDAY = date(2024, 1, 1)


@dataclass(frozen=True, eq=False)
class Facts:
    """The homes, period and interval of one release, and each home's value in the columns to group by."""

    households: int
    first_day: date | None  # where only the period's length is known
    days: int
    interval_minutes: int
    columns: dict[str, Ids] = field(default_factory=dict)

    @classmethod
    def of(cls, fleet: Fleet) -> "Facts":
        return cls(len(fleet.ids), fleet.first_day, fleet.days, MINUTES_PER_DAY // fleet.slots)

    @property
    def last_day(self) -> date | None:
        return self.first_day and self.first_day + timedelta(self.days - 1)

    def blank_home(self, interval_minutes: int) -> Readings:
        """The period at this interval, in the form in which defenses take it."""
        kwh = np.zeros((1, self.days, MINUTES_PER_DAY // interval_minutes))
        return Readings(kwh, numbered(1), self.first_day or _ANY_MONDAY)


def facts_from(options: PlanOptions) -> Facts:
    """What the options state, and for the rest, what the files show."""
    _check(options)
    if not options.data:
        first_day, days = _period(options, options.from_date, options.to_date)
        if not (options.households and days and options.interval_minutes):
            raise AuditError("Name the files of readings, or give --households, --days and --interval-minutes.")
        return Facts(options.households, first_day, days, options.interval_minutes)

    if options.from_date and options.to_date and options.interval_minutes:
        fleet = open_public_fleet(options.data, options, options.interval_minutes)
    else:
        fleet, _ = open_fleet(options.data, options)
    shown = Facts.of(fleet)
    first_day, days = _period(options, options.from_date or shown.first_day, options.to_date or shown.last_day)
    labels = Labels(options.labels, fleet.ids) if options.by else None
    columns = {name: labels.text(name) for name in options.by} if labels else {}
    return Facts(shown.households, first_day, days, options.interval_minutes or shown.interval_minutes, columns)


def _check(options: PlanOptions) -> None:
    if options.interval_minutes and MINUTES_PER_DAY % options.interval_minutes:
        raise AuditError(f"--interval-minutes must divide a day, which {options.interval_minutes} does not.")
    if options.data and options.households:
        raise AuditError("The files say how many homes there are. Leave out either them or --households.")
    if bool(options.by) != (options.labels is not None) or (options.by and not options.data):
        raise AuditError("To group by a column, give the files of readings, --labels and --by COLUMN together.")
    if options.from_date and options.to_date:
        days = (options.to_date - options.from_date).days + 1
        if days < 1:
            raise AuditError("--to must not be before --from.")
        if options.days not in (None, days):
            raise AuditError(f"--from and --to span {days} days, but --days is {options.days}. Leave one out.")


def _period(options: PlanOptions, first_day: date | None, last_day: date | None) -> tuple[date | None, int]:
    """The first day and the number of days, or 0. --days counts from the first day, or back from a lone --to."""
    if options.days is None:
        return first_day, (last_day - first_day).days + 1 if first_day and last_day else 0
    if options.to_date:
        first_day = options.to_date - timedelta(options.days - 1)
    return first_day, options.days
