"""`audit simulate`: a fleet with a known truth, as files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from audit.data.files import check_outputs, whole_files
from audit.data.readings import Readings, Subset, block_rows
from audit.data.seeds import generator
from audit.data.writers import RUNS_HEADER, run_rows, write_readings, write_rows
from audit.errors import AuditError
from audit.options import SimulateOptions
from audit.runtime.progress import bars
from audit.signatures import takes
from audit.simulator.fleets import Planted, Synthetic
from audit.study.loading import plantable, simulation


def _fleet(options: SimulateOptions) -> Synthetic:
    if options.labels is not None or options.runs is not None or options.label_columns:
        raise AuditError("simulate makes its own truth, so it takes no --labels or --runs.")
    if not options.data:
        return simulation(options)
    if len(options.secrets) > 1:
        raise AuditError("Only one secret at a time can be planted into --data.")
    from audit.readers import open_fleet

    homes, _ = open_fleet(options.data, options)
    rows = np.sort(generator(options.seed, "sample").permutation(len(homes.ids))[: options.households])
    return Planted(Subset(homes, rows), plantable(options)[0], share=options.share, seed=options.seed)


@takes(SimulateOptions)
def simulate(**given: Any) -> list[Path]:
    """Write simulated homes, or those of `data` with a secret planted. `runs.csv` is the first secret's."""
    options = SimulateOptions(**given)
    fleet = _fleet(options)
    secrets = list(fleet.owners)
    names = ["readings.parquet", "labels.csv", "runs.csv", *(f"runs-{secret}.csv" for secret in secrets[1:])]
    paths = [Path(options.out) / name for name in names]
    check_outputs(paths, options.inputs())
    with (
        whole_files(*paths, private=paths if options.data else ()) as (readings, labels, *runs),
        bars() as bar,
    ):
        progress = bar("Simulating")

        def blocks() -> Iterator[Readings]:
            for rows in block_rows(fleet):
                block, truths = fleet.take_with_truth(rows)
                for file, truth in zip(runs, truths.values(), strict=True):
                    assert truth.runs is not None
                    write_rows(file, run_rows(block, truth.runs))
                progress(rows[-1] / len(fleet.ids))
                yield block

        for file in runs:
            write_rows(file, [RUNS_HEADER])
        write_readings(readings, blocks())
        write_rows(labels, [["household_id", *(f"has_{secret.replace('-', '_')}" for secret in secrets)]])
        write_rows(labels, zip(fleet.ids, *(owners.astype(int) for owners in fleet.owners.values()), strict=True))
    return paths
