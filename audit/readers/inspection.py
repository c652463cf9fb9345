"""How files were understood, and their quality, for `audit inspect`."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from audit.data.files import check_outputs, write_whole
from audit.data.readings import MINUTES_PER_DAY, Fleet, Subset, blocks
from audit.errors import AuditError
from audit.hints import FileOptions
from audit.readers.refusals import showing_private
from audit.readers.sources import read_sources
from audit.signatures import takes


@takes(FileOptions)
def inspect(*sources: Any, heatmap: Any = None, household: str | None = None, **hints: Any) -> dict[str, Any]:
    """Plain facts about files, folders or DataFrames. `heatmap` is a PNG to write, of all homes or of one."""
    if household is not None and heatmap is None:
        raise AuditError("--household chooses the home of --heatmap, which is missing.")
    if heatmap is not None:
        check_outputs([Path(heatmap)], sources)
    with showing_private(True):
        found = read_sources(sources, FileOptions(**hints))
    fleet, tally = found.fleet, found.tally
    if heatmap is not None:
        write_whole(Path(heatmap), _heatmap(fleet, household), private=True)
    return {
        "households": len(fleet.ids),
        "interval_minutes": MINUTES_PER_DAY // fleet.slots,
        "first_day": fleet.first_day.isoformat(),
        "days": fleet.days,
        **tally.energy(),
        "quality": tally.quality(fleet),
        "suspicious": {"all_zero": sorted(tally.zero_homes), "absurd_peaks": sorted(tally.peak_homes)},
        "notes": [*found.skipped, *found.notes],
        "files": found.files,
    }


def _heatmap(fleet: Fleet, household: str | None) -> bytes:
    from matplotlib.dates import date2num
    from matplotlib.figure import Figure

    if household is not None:
        if household not in fleet.ids:
            raise AuditError(f"There is no home {household!r} in the readings.")
        fleet = Subset(fleet, np.flatnonzero(fleet.ids == household))
    sums, counts = np.zeros((2, fleet.days, fleet.slots))
    for block in blocks(fleet):
        sums += np.nansum(block.kwh, 0)
        counts += (~np.isnan(block.kwh)).sum(0)
    kw = sums / np.where(counts, counts, np.nan) * fleet.slots / 24
    figure = Figure(figsize=(10, 4), layout="constrained")
    axes, first = figure.subplots(), date2num(fleet.first_day)
    extent = (first, first + fleet.days, 24, 0)
    image = axes.imshow(kw.T, aspect="auto", extent=extent, vmax=np.nanpercentile(kw, 99.5), interpolation="nearest")
    axes.xaxis_date()
    axes.set(
        ylabel="Hour, standard time",
        yticks=range(0, 25, 6),
        title=f"Mean of {len(fleet.ids)} homes" if len(fleet.ids) > 1 else "One home",
    )
    figure.colorbar(image, label="Net kW (white is missing)")
    figure.savefig(picture := io.BytesIO(), format="png", dpi=120)
    return picture.getvalue()
