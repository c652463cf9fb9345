"""`audit predict`: a saved attack applied to a fleet of any size, block by block."""

import json
import logging
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from audit.data.files import check_outputs, whole_files
from audit.data.readings import BLOCK_CELLS, MINUTES_PER_DAY, Fleet, Readings
from audit.data.writers import write_rows
from audit.errors import AuditError
from audit.models.options import PredictOptions
from audit.models.predictor import HEADERS, TOO_FEW_READINGS, Predictor
from audit.models.usage import NOT_LOADS
from audit.readers import open_fleet
from audit.runtime.cluster import map_on_cluster
from audit.runtime.device import resolve_device
from audit.runtime.progress import bars
from audit.signatures import takes

FORMAT = 1
MAX_BLOCK_HOMES = 256  # a network may stretch a short period to the length that it was trained on
PLOT, SUMMARY = "load-curve.png", "summary.json"
OUTPUTS = (*HEADERS, PLOT, SUMMARY)  # in the order in which they appear

log = logging.getLogger("audit")


@takes(PredictOptions)
def predict(model: Any, *files: Any, **given: Any) -> dict[str, Any]:
    """Score the homes in `files` or `data`, write the results into `out`, and return their summary."""
    options = PredictOptions(model=model, **({"data": files} if files else {}) | given)
    folder = Path(options.out)
    _check_folder(folder, [options.model, *options.data])
    predictor = Predictor(options.model, options.attack, resolve_device(options.device, options.scheduler))
    if options.scheduler is None:
        _ = predictor.attack  # a model that does not load should fail before the readings are read
    fleet, _quality = open_fleet(options.data, options)
    if fleet.slots < predictor.slots:
        log.warning(
            "The model was trained on readings every %d minutes, and these come every %d. Each is spread evenly, "
            "so expect weaker results than from a model trained with --defense coarsen:minutes=%d.",
            predictor.model.interval_minutes,
            *[MINUTES_PER_DAY // fleet.slots] * 2,
        )

    unused = [] if predictor.locates else ["runs.csv", "usage.csv"]
    unused += [] if predictor.locates and predictor.model.secret not in NOT_LOADS else [PLOT]
    paths = {name: folder / name for name in OUTPUTS if name not in unused}
    with whole_files(*paths.values(), private=paths.values(), stale=[folder / name for name in unused]) as opened:
        outputs = dict(zip(paths, opened, strict=True))
        summary = _write_tables(outputs, predictor, fleet, options.scheduler)
        summary["files"] = list(paths)
        if PLOT in outputs:
            from audit.models.plot import draw_load_curve

            draw_load_curve(outputs[PLOT], summary["load_curve"])
        outputs[SUMMARY].write(json.dumps(summary, indent=1).encode())
    return summary


def _check_folder(folder: Path, inputs: list[Any]) -> None:
    """True run times are called runs.csv too, so only an earlier prediction is replaced."""
    paths = [folder / name for name in OUTPUTS]
    check_outputs(paths, inputs)
    for path in paths:
        if path.exists() and not paths[0].exists():
            raise AuditError(f"{path} is not from an earlier prediction, and would be lost. Choose another --out.")


def _write_tables(
    outputs: Mapping[str, BinaryIO], predictor: Predictor, fleet: Fleet, scheduler: str | None
) -> dict[str, Any]:
    for name in HEADERS.keys() & outputs.keys():
        write_rows(outputs[name], [HEADERS[name]])
    counts: Counter[str] = Counter()
    day_totals = None
    with bars() as bar:
        progress = bar("Predicting")
        blocks = _blocks(fleet, predictor)
        for found in map_on_cluster(scheduler, predictor, blocks) if scheduler else map(predictor, blocks):
            for name, lines in found.tables.items():
                outputs[name].write(lines)
            counts.update(found.counts)
            if found.day_totals:
                day_totals = found.day_totals + day_totals if day_totals else found.day_totals
            progress((counts["scored"] + counts["left_out"]) / len(fleet.ids))
    if not counts["scored"]:
        raise AuditError(f"No home can be scored: each has {TOO_FEW_READINGS}.")
    return {
        "format": FORMAT,
        "model": predictor.model.description(),
        "data": {
            "first_day": fleet.first_day.isoformat(),
            "days": fleet.days,
            "interval_minutes": MINUTES_PER_DAY // fleet.slots,
        },
        "scored": counts["scored"],
        "flagged": counts["flagged"],
        "left_out": {TOO_FEW_READINGS: counts["left_out"]} if counts["left_out"] else {},
        "load_curve": day_totals.load_curve() if day_totals and PLOT in outputs else None,
    }


def _blocks(fleet: Fleet, predictor: Predictor) -> Iterator[Readings]:
    """Sized for the finest grid that resampling passes through, which can be far finer than the fleet's."""
    slots = math.lcm(fleet.slots, predictor.slots, predictor.run_slots)
    rows, size = np.arange(len(fleet.ids)), min(max(1, BLOCK_CELLS // (fleet.days * slots)), MAX_BLOCK_HOMES)
    return (fleet.take(rows[start : start + size]) for start in range(0, len(rows), size))
