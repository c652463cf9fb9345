import os
import subprocess
import sys

import pytest

distributed = pytest.importorskip("distributed")

SABOTEUR = """
import os, signal, time
import audit

class Saboteur(audit.Attack):
    def fit(self, knowledge):
        os.kill(int(os.environ["SCHEDULER_PID"]), signal.SIGKILL)
        time.sleep(60)
"""


def test_a_lost_scheduler_gives_one_message_and_status_2(tmp_path):
    (tmp_path / "saboteur.py").write_text(SABOTEUR)
    file = tmp_path / "scheduler.json"

    def dask(*words, env=None):
        common = ["--host=127.0.0.1", f"--scheduler-file={file}", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *words, *common]
        return subprocess.Popen(command, cwd=tmp_path, env=env, stderr=subprocess.DEVNULL)

    scheduler = dask("scheduler", "--port=0")
    worker = dask("worker", "--nthreads=1", "--no-nanny", env=os.environ | {"SCHEDULER_PID": str(scheduler.pid)})
    try:
        with distributed.Client(scheduler_file=str(file), timeout=120, set_as_default=False) as client:
            address = client.scheduler.address
        words = f"run --attack saboteur.py:Saboteur --households 30 --days 5 --device cpu --scheduler {address}".split()
        done = subprocess.run([sys.executable, "-m", "audit", *words], cwd=tmp_path, capture_output=True, text=True)
    finally:
        for process in (scheduler, worker):
            process.kill()
            process.wait()
    assert done.returncode == 2
    assert done.stderr.strip() == f"audit: Lost the Dask scheduler at {address}. Start it, and run this again."
