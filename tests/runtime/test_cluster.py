"""A real scheduler and two workers on loopback."""

import json
import subprocess
import sys

import numpy as np
import pytest

import audit

distributed = pytest.importorskip("distributed")

KILLER = """
import os, signal
from pathlib import Path
import audit

class Killer(audit.Attack):
    def fit(self, knowledge):
        if "IS_WORKER" in os.environ and not (mark := Path(__file__).with_name("killed")).exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return self

    def detect(self, release):
        return release.kwh.std((1, 2))
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    file = tmp_path_factory.mktemp("cluster") / "scheduler.json"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IS_WORKER", "1")
        patch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "10s")  # to give up on the killed worker
        common = ["--host=127.0.0.1", f"--scheduler-file={file}", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        commands = [["scheduler", "--port=0"], *[["worker", "--nthreads=1", "--no-nanny", "--memory-limit=0"]] * 2]
        processes = [
            subprocess.Popen(
                [sys.executable, "-m", "dask", *command, *common], cwd=file.parent, stderr=subprocess.DEVNULL
            )
            for command in commands
        ]
    try:
        with distributed.Client(scheduler_file=str(file), timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield json.loads(file.read_text())["address"], processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def readings(tmp_path_factory):
    return audit.simulate(out=tmp_path_factory.mktemp("homes"), households=40, days=14, interval_minutes=60)[0]


@pytest.mark.parametrize("households", [None, 30])
def test_a_grid_gives_the_figures_of_a_local_run(cluster, readings, households):
    options = {"data": readings, "households": households, "folds": 2, "defenses": ["noise", "aggregate:size=5"]}
    options["attacks"] = ["cnn:epochs=2", "linkage", "group-member"]
    there, here = (audit.run(**options, scheduler=address).record for address in (cluster[0], None))
    assert there == here and not any("error" in row for row in here["results"])


def test_predict_and_protect_give_the_files_of_a_local_run(cluster, readings, tmp_path):
    audit.train(attack="morph", out=tmp_path / "model", households=30, days=14)
    for name, address in (("there", cluster[0]), ("here", None)):
        audit.predict(tmp_path / "model", readings, out=tmp_path / name, scheduler=address)
        out = tmp_path / f"{name}.parquet"
        audit.protect(readings, defense="coarsen:minutes=240", accept_risk="a test", out=out, scheduler=address)
    assert (tmp_path / "there/scores.csv").read_text() == (tmp_path / "here/scores.csv").read_text()
    there, here = (audit.read(tmp_path / f"{name}.parquet").kwh for name in ("there", "here"))
    np.testing.assert_equal(np.sort(there, 0), np.sort(here, 0))


def test_a_run_survives_the_death_of_a_worker(cluster, readings, tmp_path):
    (tmp_path / "killer.py").write_text(KILLER)
    options = {"attacks": [f"{tmp_path}/killer.py:Killer"], "defenses": ["noise"], "data": readings}
    assert audit.run(**options, scheduler=cluster[0]).record == audit.run(**options).record
    assert sorted(worker.poll() or 0 for worker in cluster[1]) == [-9, 0]
