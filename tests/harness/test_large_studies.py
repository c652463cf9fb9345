"""What keeps a large audit within memory, and a GPU busy, must not change a figure."""

import numpy as np
import pytest

import audit
from attacks.arrays import lazy
from audit.data import readings as readings_module
from audit.data import spill
from audit.data.readings import Readings, Subset, Truth, load
from audit.harness.execution import Grid, play_batch
from audit.harness.games.redraws import redrawn
from audit.harness.planning import batches, chosen_attacks, plan_cells
from audit.options import RunOptions
from audit.plugins.specs import defenses_from
from audit.releases.audited import make_release
from audit.simulator.fleets import Simulation
from audit.study.loading import prepare_study
from audit.study.packed import PackedTruth


def homes_with_gaps():
    homes = load(Simulation(60, days=16, slots=24, share=0))
    homes.kwh[np.random.default_rng(0).random(homes.kwh.shape) < 0.02] = np.nan
    return homes


def figures(results):
    rows = results.record["results"]
    assert not any("error" in row for row in rows)
    return {
        (row["attack"], row["defense"], row["question"], name): figure["value"]
        for row in rows
        for name, figure in row["metrics"].items()
        if figure
    }


@pytest.mark.parametrize("source", ["simulated", "planted"])
def test_homes_on_disk_give_the_figures_of_homes_in_memory(source, monkeypatch):
    data = {"data": homes_with_gaps()} if source == "planted" else {"households": 60, "days": 8, "interval_minutes": 60}
    attacks = ["trees:trees=5", "usual-hours", "linkage", "uniqueness:known=readings/all", "presence"]
    attacks += ["group-member:knows=everyone/target"]
    options = {"attacks": attacks, "defenses": ["noise:kw=3", "aggregate:size=5"], "folds": 2, **data}
    in_memory = audit.run(**options)
    monkeypatch.setattr(spill, "MEMORY_BYTES", 0)
    monkeypatch.setattr(lazy, "MAX_HELD_VALUES", 0)
    monkeypatch.setattr(lazy, "PART_VALUES", 5000)
    assert not isinstance(prepare_study(RunOptions(**data)).cases["pool"].readings, Readings)
    on_disk = audit.run(**options)
    assert figures(on_disk) == pytest.approx(figures(in_memory), abs=0.02)
    assert on_disk.record["data"] == in_memory.record["data"]


def test_a_worker_gets_homes_from_disk(monkeypatch):
    monkeypatch.setattr(spill, "MEMORY_BYTES", 0)
    study = prepare_study(RunOptions(households=10, days=3))
    sent = study.portable()
    assert sent.cases["pool"].readings is sent.plain.readings
    assert np.array_equal(sent.plain.readings.kwh, load(study.plain.readings).kwh)


def test_some_days_of_many_homes_are_taken_in_blocks(monkeypatch):
    homes, rows = homes_with_gaps(), np.arange(60)[::-1]
    monkeypatch.setattr(readings_module, "BLOCK_CELLS", 7 * 16 * 24)
    taken = Subset(homes, rows, 3, 5).take(np.arange(60))
    assert np.array_equal(taken.kwh, homes.kwh[rows, 3:5], equal_nan=True) and taken.kwh.base is None
    assert (taken.ids == homes.ids[rows]).all() and taken.first_day == homes.between(3, 5).first_day


def test_packed_runs_are_the_runs():
    runs = np.random.default_rng(0).random((9, 3, 5)) < 0.03
    plain = Truth(np.ones(9, np.float32), runs, np.arange(9) < 5)
    parts = [plain.take(rows) for rows in np.split(np.arange(9), [4])]
    packed = PackedTruth.joined([PackedTruth.of(each.labels, each.runs, each.runs_known) for each in parts])
    rows = np.array([7, 0, 3])
    assert np.array_equal(packed.take(rows).runs, runs[rows]) and np.array_equal(packed.known("locate"), np.arange(5))
    assert np.array_equal(packed.has_runs(), plain.has_runs()) and 0 < packed.has_runs().sum() < 9


@pytest.mark.parametrize(
    ("spec", "is_random"), [("coarsen", False), ("aggregate", False), ("noise", True), ("aggregate+noise", True)]
)
def test_a_redraw_has_the_same_homes_under_noise_of_its_own(spec, is_random):
    study, (defense,) = prepare_study(RunOptions(households=60, days=14)), defenses_from([spec], "standard")
    release, homes = make_release(study, study.cases["pool"], defense), np.array([41, 2, 17])
    rows_of = redrawn(study, release, 0, 1)
    assert bool(rows_of) == is_random
    if rows_of:
        first, second = (rows.kwh[places] for rows, places in (release.rows_of(homes), rows_of(homes)))
        assert (first != second).mean() > 0.9
        assert np.allclose(first.mean((1, 2)), second.mean((1, 2)), atol=0.03)


def test_a_gpus_batch_of_all_secrets_and_defenses_gives_the_rows_of_single_ones():
    options = RunOptions(attacks=["cnn:epochs=1"], secrets=["pool", "ev"], households=16, days=3, folds=2, device="cpu")
    study, defenses = prepare_study(options), defenses_from(["none", "coarsen"], "standard")
    planned = plan_cells(study, options, chosen_attacks(options), defenses)[0]
    cells = [cell for cell in planned if cell.attack.name == "cnn"]
    singly = [row for batch in batches(study, options, cells) for row in play_batch(study, options, batch)]
    grid = Grid(study, options, cells, lambda name: lambda share: None)
    grid.batches = batches(study, RunOptions(device="cuda"), cells)
    together = [row for cell in cells for row in grid.rows(cell.defense.spec, cell.secret)]
    assert (len(cells), len(grid.batches)) == (4, 1)
    assert together == singly and not any("error" in row for row in together)
