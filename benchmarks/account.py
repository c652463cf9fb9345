"""The account's time and size over monthly releases: `python -m benchmarks.account [HOMES [MONTHS]]`.

Each month 1% of the homes leave and as many come. Exact sums of 15 alternate with private sums of 1,000. A home has
one reading a day, so nearly all of the time is the account's.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from audit.data.readings import Readings, numbered
from audit.plugins.specs import defenses_from
from audit.publishing.entry import Entry
from audit.publishing.ledger import ledger_at
from audit.publishing.rows import sum_rows
from audit.publishing.spending import total_of
from audit.simulator.fleets import FIRST_DAY

DAYS = 30
TURNOVER = 0.01
PRIVATE = {"epsilon": 0.1, "delta": 1e-5, "mu": 0.03, "risk_bound": 0.02, "exposed_bound": 0.001}


def main(homes: int = 1_000_000, months: int = 36) -> None:
    moving = round(TURNOVER * homes)
    ids, kwh = numbered(homes + months * moving), np.broadcast_to(np.float32(1), (homes, DAYS, 1))
    exact, private = defenses_from(["aggregate:size=15", "dp-sums:size=1000"])
    print("| Release | CPU seconds | File, MB |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "groups.npz")
        for month in range(months):
            fleet = Readings(kwh, ids[month * moving :][:homes], FIRST_DAY)
            defense, guarantee = (private, PRIVATE) if month % 2 else (exact, None)
            start = time.process_time()
            with ledger_at(path) as ledger:
                places = ledger.admit(fleet.ids)
                new = Entry(
                    defense=defense.spec,
                    kind="sums",
                    start_day=DAYS * month,
                    stop_day=DAYS * (month + 1),
                    guarantee=guarantee,
                    groups=ledger.spread(places),
                )
                ledger.entries.append(sum_rows(new, ledger, defense, fleet, places, {})[0])
                total_of(ledger.entries, new.groups >= 0)
            seconds, megabytes = time.process_time() - start, path.stat().st_size / 1e6
            print(f"| {month + 1}: {defense.label} | {seconds:.1f} | {megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
