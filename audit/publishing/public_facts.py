"""The period and the interval, which a guarantee takes as public. The readings must not decide them."""

from datetime import timedelta
from typing import Any

from audit.data.readings import MINUTES_PER_DAY, Fleet
from audit.errors import AuditError


def stated_fleet(options: Any) -> Fleet | None:
    """The homes of `options.data` on the grid that --from, --to and --interval-minutes state, if they state one."""
    from audit.readers import open_public_fleet  # an audit of simulated homes has no use for the readers

    if options.interval_minutes is None:
        return None
    if options.from_date is None or options.to_date is None:
        raise AuditError("--interval-minutes needs --from and --to.")
    return open_public_fleet(options.data, options, options.interval_minutes)


def facts_of(fleet: Fleet) -> dict[str, object]:
    """The options that state this fleet's grid."""
    last_day = fleet.first_day + timedelta(fleet.days - 1)
    return {"from": fleet.first_day, "to": last_day, "interval-minutes": MINUTES_PER_DAY // fleet.slots}


def missing_facts(inferred: Fleet) -> AuditError:
    """The error for a guarantee on a fleet whose grid was taken from its readings."""
    words = " ".join(f"--{key} {value}" for key, value in facts_of(inferred).items())
    return AuditError(
        "A guarantee needs --from, --to and --interval-minutes, or one home's readings could decide the shape of what "
        f"is published. Take them from what is public, such as the billing period. These files look like: {words}"
    )
