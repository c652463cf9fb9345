from typing import Any

from audit.hints import FileOptions
from audit.options import RunOptions
from audit.parameters import Parametrised, param


class _Own(Parametrised):
    data: tuple[Any, ...] = param((), "Files or folders of readings, if at hand.", key="file", positional=True)
    households: int | None = param(None, "Number of homes, where there are no files.", low=1, high=10**8)
    days: int | None = param(None, "Days in one release (all of the files').", low=1, high=3660)
    interval_minutes: int | None = param(None, "Interval of the readings (the files').", low=1, high=1440)
    releases: int = param(1, "Releases of these homes that must hold together.", low=1, high=10_000)
    sizes: tuple[int, ...] = param((), "Also plan random groups of this many homes; repeatable.", low=1, key="size")
    labels: Any = param(None, "CSV with household_id and the column that --by names.")
    by: tuple[str, ...] = param((), "Also plan a sum for each value in this column of --labels; repeatable.")
    max_risk: float = RunOptions.params["max_risk"]  # type: ignore[assignment]
    max_exposed: float = RunOptions.params["max_exposed"]  # type: ignore[assignment]


class PlanOptions(_Own, FileOptions):
    """The options of `audit plan`."""
