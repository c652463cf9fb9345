"""Whenever `protect` stops, there is no release that the account lacks."""

import errno
import itertools
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import audit
from audit.publishing import protect as protecting

FACTS = "--from 2024-01-01 --to 2024-01-02 --interval-minutes 60"
# Forks once for each step at which files change, and kills the child there.
KILLS = """
import itertools, os, signal
import pandas, randomgen, defenses.aggregate  # once, for all the children
from audit.publishing.protect import protect

for last in itertools.count():
    steps = itertools.count()
    if not (child := os.fork()):
        def mortal(function):
            def call(*given, **named):
                if next(steps) == last:
                    os.kill(os.getpid(), signal.SIGKILL)
                return function(*given, **named)
            return call
        for name in ("fsync", "link", "replace", "unlink"):
            setattr(os, name, mortal(getattr(os, name)))
        files = {"out": f"{last}/out/sums.csv", "key": f"{last}/out/key.csv", "groups": f"{last}/groups.npz"}
        protect("in.parquet", defense="aggregate:size=3", accept_risk="x", **files)
        os._exit(0)
    if status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
        print(status, flush=True)
    else:
        break
"""


def entered(groups):
    return len(audit.account(groups=groups)["releases"]) if Path(groups).exists() else 0


def test_a_kill_at_any_step(cli, meters):
    meters()
    run = subprocess.run([sys.executable, "-c", KILLS], capture_output=True, text=True, check=True, timeout=300)
    kills = run.stdout.split()
    assert set(kills) == {str(-signal.SIGKILL)}
    states = [(any(Path(f"{last}/out").iterdir()), entered(f"{last}/groups.npz")) for last in range(len(kills) + 1)]
    assert set(states) == {(False, 0), (False, 1), (True, 1)}


def test_a_full_disk_at_any_step(cli, meters, monkeypatch):
    def filling(function, steps, last):
        def call(*given, **named):
            if next(steps) >= last:
                raise OSError(errno.ENOSPC, "No space left on device")
            return function(*given, **named)

        return call

    meters()
    for last in itertools.count():
        words = f"in.parquet --defense coarsen --accept-risk x --out {last}/out/x.csv --groups {last}/groups.npz"
        with monkeypatch.context() as patch:
            steps = itertools.count()
            for name in ("fsync", "link", "replace"):
                patch.setattr(os, name, filling(getattr(os, name), steps, last))
            status = cli("protect", *words.split())[0]
        assert entered(f"{last}/groups.npz") >= any(Path(f"{last}/out").iterdir())
        if status != 2:
            break
    assert (status, last > 6) == (0, True)


def test_a_full_disk_while_writing_leaves_the_old_release_and_account(meters, released, cli, monkeypatch, state_folder):
    def fill_up(file, rows):
        raise OSError(errno.ENOSPC, "No space left on device")

    def contents():
        return {path: path.read_bytes() for path in [*Path().iterdir(), *state_folder.glob("*/*.npz")]}

    meters()
    released("aggregate:size=3 --key key.csv --accept-risk x")
    before = contents()
    monkeypatch.setattr(protecting, "write_rows", fill_up)
    words = "in.parquet --defense aggregate:size=6 --out out.parquet --key key.csv --accept-risk x"
    status, _, errors = cli("protect", *words.split())
    assert (status, "No space left on device" in errors) == (2, True)
    assert contents() == before


def together(*commands):
    start = [sys.executable, "-m", "audit", "protect", "in.parquet"]
    processes = [subprocess.Popen([*start, *words.split()], stdout=subprocess.DEVNULL) for words in commands]
    return sorted(process.wait() for process in processes)


@pytest.mark.usefixtures("cli")
def test_two_runs_at_once_leave_one_whole_release_and_both_in_the_account(meters):
    meters()
    words = "--out out.csv --key key.csv --accept-risk x --defense aggregate:size="
    assert together(f"{words}3", f"{words}6") == [0, 0]
    names = set(json.loads(Path("out.csv.json").read_text())["sums"])
    assert set(audit.read("out.csv").ids) == set(pd.read_csv("key.csv")["pseudonym"]) == names
    assert len(audit.account()["releases"]) == 2


@pytest.mark.usefixtures("cli")
def test_two_runs_at_once_cannot_both_spend_what_is_left(meters):
    meters()
    words = f"{FACTS} --defense aggregate:size=6+dp:epsilon=0.6 --out"
    assert together(f"{words} a.csv", f"{words} b.csv") == [0, 1]
