import json
import os
import signal
import subprocess
import sys
from functools import partial

import pytest

PLUG_IN = """
import os, signal
from pathlib import Path
import audit

class Fragile(audit.Attack):
    def fit(self, knowledge):
        with Path("fits").open("a") as log:
            print(knowledge.defense.name, file=log)
        if knowledge.defense.name == "noise" and "STOP" in os.environ:
            os.kill(os.getpid(), int(os.environ["STOP"]))
        self.offset_ = knowledge.rng.random()
        return self

    def detect(self, release):
        return release.kwh.mean((1, 2)) + self.offset_
"""


def run(folder, *words, stop=None):
    """The exit status, and the defenses that the plug-in was fitted against."""
    (folder / "fits").write_text("")
    command = "run --attack fragile.py:Fragile --defense coarsen --defense noise --households 30 --days 5 --device cpu"
    env = os.environ | ({"STOP": str(int(stop))} if stop else {})
    hear_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background jobs ignore it
    arguments = [sys.executable, "-m", "audit", *command.split(), *words]
    done = subprocess.run(arguments, cwd=folder, env=env, check=False, preexec_fn=hear_ctrl_c)
    return done.returncode, set((folder / "fits").read_text().split())


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "fragile.py").write_text(PLUG_IN)
    return tmp_path


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_broken_run_goes_on_to_the_figures_of_an_unbroken_one(folder, stop, status):
    assert run(folder, stop=stop) == (status, {"none", "coarsen", "noise"})
    saved = list((folder / "audit-out/.parts").iterdir())
    assert saved and not any("sim-" in path.read_text() for path in saved)
    assert run(folder) == (0, {"noise"})
    assert run(folder, "--out=unbroken")[0] == 0
    resumed, unbroken = (json.loads((folder / out / "results.json").read_text()) for out in ("audit-out", "unbroken"))
    assert resumed == unbroken and not (folder / "audit-out/.parts").exists()


def test_other_settings_or_other_code_start_afresh(folder):
    run(folder, stop=signal.SIGKILL)
    assert "none" in run(folder, "--folds=3")[1]
    (folder / "fragile.py").write_text(PLUG_IN.replace("mean", "max"))
    assert "none" in run(folder)[1]
