import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import audit
from audit.data.readings import Readings
from audit.data.writers import write_readings


@pytest.fixture(autouse=True)
def state_folder(tmp_path_factory, monkeypatch):
    """The account is kept apart from the test's own folder, and never in the user's."""
    folder = tmp_path_factory.mktemp("state")
    monkeypatch.setenv("XDG_STATE_HOME", str(folder))
    return folder


@pytest.fixture
def meters(tmp_path):
    """Writes hourly readings of the homes with these numbers. A home has the same readings in every file.

    `change` may alter the array of kWh in place.
    """

    def write(name="in.parquet", numbers=range(12), days=2, first_day="2024-01-01", change=None):
        kwh = np.stack([np.random.default_rng(number).integers(1, 3000, (days, 24)) / 1000 for number in numbers])
        if change:
            change(kwh)
        readings = Readings(kwh, [f"meter-{number:04}" for number in numbers], pd.Timestamp(first_day).date())
        with (tmp_path / name).open("wb") as file:
            write_readings(file, [readings])
        return readings

    return write


@pytest.fixture
def released(cli):
    """Runs `audit protect in.parquet --defense` with these words. It must succeed, and gives the note."""

    def run(words, out="out.parquet"):
        status, run.printed, errors = cli("protect", "in.parquet", "--out", out, "--defense", *shlex.split(words))
        assert status == 0, errors
        return json.loads(Path(f"{out}.json").read_text())

    return run


@pytest.fixture
def refused(cli):
    """The same for a command that must end with this status and change nothing. Gives its message."""

    def run(words, status=1):
        before = audit.account()
        found, _, errors = cli("protect", "in.parquet", "--out", "refused.csv", "--defense", *shlex.split(words))
        assert (found, list(Path().glob("refused*")), audit.account()) == (status, [], before), errors
        return errors

    return run


@pytest.fixture
def audited(cli):
    """Audits in.parquet with one quick attack, and then sets the verdict: a real `holds` takes thousands of homes."""

    def run(words, verdict="holds", basis="attacks"):
        words = "--data in.parquet --attack mean-load --folds 2 --defense " + words
        status, _, errors = cli("run", *shlex.split(words))
        assert status == 0, errors
        path = Path("audit-out/results.json")
        record = json.loads(path.read_text())
        record["defenses"][-1] |= {"verdict": verdict, "basis": basis if verdict == "holds" else None}
        path.write_text(json.dumps(record))
        return f"--audit {path}"

    return run
