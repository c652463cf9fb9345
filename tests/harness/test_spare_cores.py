import logging
import os
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

import audit
from audit.harness import execution, spare_cores
from audit.options import RunOptions
from audit.runtime.workers import WorkerLost, workers
from audit.study.loading import prepare_study

SPARE = "audit.runtime.workers.spare_workers"
SMALL = {"households": 40, "days": 14, "interval_minutes": 60, "device": "cpu"}


class Halved(audit.Defense):
    def apply(self, readings, noise, groups=None):
        return readings.with_kwh(readings.kwh / 2)


class Interrupted(audit.Attack):
    def fit(self, knowledge):
        raise KeyboardInterrupt


@pytest.fixture
def large_machine(monkeypatch):
    """Turns this machine into one with two workers, and gives the batches that are then played in this process."""

    def turn():
        here, play = [], execution.Grid._play

        def noted(grid, number):
            if number not in grid.done:
                here.append((grid.batches[number][0].attack.name, grid.batches[number][0].defense.name))
            play(grid, number)

        monkeypatch.setattr(execution.Grid, "_play", noted)
        monkeypatch.setattr(SPARE, lambda: 8)
        monkeypatch.setattr(spare_cores, "worker_count", lambda study, batches: 2)
        return here

    return turn


def test_workers_give_the_same_record_and_never_get_a_plug_in(large_machine, caplog):
    attacks = ["trees:trees=10", "linkage", "uniqueness", "group-member", "presence", "morph"]
    options = SMALL | {"attacks": attacks, "defenses": ["coarsen:minutes=120", "aggregate:size=4", Halved()]}
    alone = audit.run(**options).record
    here = large_machine()
    caplog.clear()
    with caplog.at_level(logging.INFO, "audit"):
        shared = audit.run(**options).record
    assert (shared["results"], shared["defenses"]) == (alone["results"], alone["defenses"])
    assert {defense for attack, defense in here if attack in ("trees", "linkage", "presence")} == {"Halved"}
    assert ("morph", "coarsen") in here
    assert sum(message.startswith("coarsen:minutes=120 leaks to") for message in caplog.messages) == 1


def test_the_batches_of_lost_workers_are_played_here(large_machine, monkeypatch):
    options = SMALL | {"attacks": ["linkage"], "defenses": ["noise"]}
    alone = audit.run(**options).record["results"]
    here = large_machine()
    monkeypatch.setattr(execution, "_portable_player", lambda study, options: sys.exit)
    assert audit.run(**options).record["results"] == alone
    assert {("linkage", "none"), ("linkage", "noise")} <= set(here)


def test_workers_simulate_the_same_homes(monkeypatch):
    options = RunOptions(households=250, secrets=["pool", "ev"])
    alone = prepare_study(options).digests
    monkeypatch.setattr(SPARE, lambda: 3)
    monkeypatch.setattr("audit.simulator.fleets.living_kw", None)  # so that this process cannot
    assert prepare_study(options).digests == alone


def test_ctrl_c_leaves_no_worker(large_machine):
    large_machine()
    before = psutil.Process().children()
    with pytest.raises(KeyboardInterrupt):
        audit.run(**SMALL, attacks=["linkage", Interrupted()], defenses=["noise"])
    assert psutil.Process().children() == before


def test_a_worker_ends_when_the_audit_is_killed():
    script = """
import os, operator
from audit.runtime.workers import workers
with workers(operator.call, 1) as call:
    print(call(os.getpid), flush=True)
    os._exit(0)
"""
    number = int(subprocess.run([sys.executable, "-c", script], stdout=subprocess.PIPE, check=True).stdout)
    deadline = time.monotonic() + 30
    with suppress(psutil.NoSuchProcess):
        while psutil.Process(number).status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_a_worker_s_error_shows_nothing_of_its_input(capfd):
    with workers(int, 1) as call:
        assert call("12") == 12
        with pytest.raises(WorkerLost):
            call("home-17")
    assert "home-17" not in "".join(capfd.readouterr())


@pytest.mark.parametrize(
    ("batches", "limit", "expected"), [(10**6, "max", 8), (10**6, 5 << 30, 2), (10**6, 1 << 30, 0), (3, "max", 0)]
)
def test_workers_fit_the_work_and_a_container_s_memory(monkeypatch, tmp_path, batches, limit, expected):
    (tmp_path / "limit").write_text(f"{limit}\n")
    monkeypatch.setattr(spare_cores, "CONTAINER_LIMIT", tmp_path / "limit")
    monkeypatch.setattr(SPARE, lambda: 8)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: type("Memory", (), {"available": 100 << 30}))
    assert spare_cores.worker_count(prepare_study(RunOptions(**SMALL)), batches) == expected


def test_a_small_machine_or_a_large_study_goes_one_batch_at_a_time(monkeypatch):
    study = prepare_study(RunOptions(**SMALL))
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    assert not spare_cores.can_share(study)
    monkeypatch.setattr(SPARE, lambda: 8)
    assert spare_cores.can_share(study)
    monkeypatch.setattr(spare_cores, "MAX_STUDY_BYTES", 1000)
    assert not spare_cores.can_share(study)
