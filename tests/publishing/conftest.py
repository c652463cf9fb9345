import numpy as np
import pandas as pd
import pytest

from audit.data.readings import Readings
from audit.data.writers import write_readings


@pytest.fixture(autouse=True)
def state_folder(tmp_path_factory, monkeypatch):
    """The groups are remembered apart from the test's own folder, and never in the user's."""
    folder = tmp_path_factory.mktemp("state")
    monkeypatch.setenv("XDG_STATE_HOME", str(folder))
    return folder


@pytest.fixture
def meters(tmp_path):
    """Writes hourly readings of the homes with these numbers. A home has the same readings in every file."""

    def write(name="in.parquet", numbers=range(12), days=2, first_day="2024-01-01"):
        kwh = np.stack([np.random.default_rng(number).integers(1, 3000, (days, 24)) / 1000 for number in numbers])
        readings = Readings(kwh, [f"meter-{number:04}" for number in numbers], pd.Timestamp(first_day).date())
        with (tmp_path / name).open("wb") as file:
            write_readings(file, [readings])
        return readings

    return write
