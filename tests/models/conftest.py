import numpy as np
import pandas as pd
import pytest

import audit
from audit.simulator.fleets import Simulation


@pytest.fixture(scope="session")
def homes():
    """Homes that no model was trained on."""
    return Simulation(8, days=10, slots=48, seed=7).take(np.arange(8))


@pytest.fixture(scope="session")
def frame():
    """Turns readings into the long table that `predict` reads."""

    def long(readings):
        cells = readings.days * readings.slots
        stamps = pd.date_range(readings.first_day, periods=cells, freq=f"{readings.interval_minutes}min")
        columns = {"household_id": readings.ids.repeat(cells), "timestamp": np.tile(stamps, len(readings))}
        return pd.DataFrame(columns | {"kwh": readings.kwh.ravel()}).dropna()

    return long


@pytest.fixture(scope="session")
def small():
    """Options of `train` for a fleet that takes no time."""
    return {"households": 24, "days": 14, "interval_minutes": 30, "device": "cpu"}


@pytest.fixture(scope="session")
def saved(tmp_path_factory, small):
    """Gives the file of a model trained on a few simulated homes."""
    folder = tmp_path_factory.mktemp("models")

    def path(attack):
        if not (folder / attack).exists():
            audit.train(attack=attack, out=folder / attack, **small)
        return folder / attack

    return path


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """A folder of readings, labels and runs, which `train` takes for real ones."""
    folder = tmp_path_factory.mktemp("files")
    audit.simulate(out=folder, households=24, days=14, interval_minutes=30, seed=5)
    return folder
