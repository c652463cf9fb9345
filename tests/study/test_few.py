import numpy as np

import audit
from audit.data.readings import load
from audit.options import RunOptions
from audit.simulator.fleets import Simulation
from audit.study.loading import prepare_study


def test_the_largest_and_the_most_unusual_homes_are_always_sampled():
    homes = load(Simulation(600, days=3, slots=24))
    homes.kwh[77] *= 200
    homes.kwh[401] = np.where(np.arange(24) == 3, 5, 0)
    study = prepare_study(RunOptions(data=homes, households=40))
    assert len(study.plain.rows) == 40
    assert study.plain.rows[study.few["largest"][0]] == 77
    assert 401 in study.plain.rows[study.few["most unusual"]]


def test_homes_that_cover_different_periods_are_still_linked():
    def linked(homes):
        return audit.run(data=homes, attacks=["linkage"]).record["results"][0]

    homes = load(Simulation(90, days=84, slots=24))
    for third in range(3):
        homes.kwh[third::3, np.arange(84) // 28 != third] = np.nan
    row = linked(homes)
    assert row["sample"]["households"] == 90 and row["metrics"]["top1"]["value"] > 0.8
