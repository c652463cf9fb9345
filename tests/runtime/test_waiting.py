import os
import subprocess
import sys

import pytest

from audit.runtime.waiting import SHORT_SPINS, spin_briefly


@pytest.mark.skipif(sys.platform != "linux", reason="reads GNU OpenMP's settings")
def test_pytorch_s_threads_spin_briefly():
    env = {name: value for name, value in os.environ.items() if name not in (*SHORT_SPINS, "OMP_WAIT_POLICY")}
    code = "from audit.runtime.waiting import spin_briefly; spin_briefly(); import torch"
    done = subprocess.run([sys.executable, "-c", code], env=env | {"OMP_DISPLAY_ENV": "verbose"}, capture_output=True)
    assert b"GOMP_SPINCOUNT = '2000'" in done.stderr


def test_the_user_s_own_policy_stays(monkeypatch):
    monkeypatch.setattr(os, "environ", {"OMP_WAIT_POLICY": "active"})
    spin_briefly()
    assert os.environ == {"OMP_WAIT_POLICY": "active"}
