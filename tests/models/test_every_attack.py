"""Every attack that detects or locates can be saved, and answers afterwards as it did before."""

import numpy as np
import pandas as pd
import pytest

import audit
from audit.contracts import Attack
from audit.contracts.model_file import ModelFile
from audit.data.readings import Readings
from audit.data.writers import run_rows
from audit.plugins import registry

ATTACKS = [name for name in registry.names("attack") if issubclass(registry.find("attack", name), Attack)]
CHEAP = {"epochs": 2, "steps": 2, "trees": 10, "width": 8}


def cheap(name):
    cls = registry.find("attack", name)
    return cls(**{key: value for key, value in CHEAP.items() if key in cls.params})


@pytest.fixture(scope="module", params=ATTACKS)
def trained(request, tmp_path_factory, small):
    """The attack as it was when its state was taken, and its file."""
    attack, path, fitted = cheap(request.param), tmp_path_factory.mktemp("every") / "model", []
    with pytest.MonkeyPatch.context() as patch:
        state = type(attack).state
        patch.setattr(type(attack), "state", lambda self: fitted.append(self) or state(self))
        audit.train(attack=attack, out=path, **small)
    return fitted[0], path


def test_the_file_answers_as_the_fitted_attack_does(trained, homes, frame, tmp_path):
    attack, path = trained
    audit.predict(path, frame(homes), out=tmp_path, device="cpu")
    scores = pd.read_csv(tmp_path / "scores.csv")
    assert scores["household_id"].tolist() == homes.ids.tolist()
    if "detect" in attack.questions:
        np.testing.assert_allclose(scores["score"], attack.detect(homes), atol=1e-6)
    assert (tmp_path / "runs.csv").exists() == ("locate" in attack.questions)
    if "locate" in attack.questions:
        on = attack.locate(homes, homes.slots)
        assert list(pd.read_csv(tmp_path / "runs.csv").itertuples(index=False)) == list(run_rows(homes, on))


@pytest.mark.parametrize(("days", "slots"), [(1, 96), (33, 24)])
def test_other_periods_intervals_and_gaps_are_scored(trained, homes, frame, tmp_path, days, slots):
    kwh = np.resize(homes.resampled(slots).kwh, (2, days, slots))
    kwh[1, 3:9], kwh[0, 5:, 7] = np.nan, np.nan
    readings = Readings(kwh, homes.ids[:2], homes.first_day.replace(year=2019, month=12))
    assert audit.predict(trained[1], frame(readings), out=tmp_path, device="cpu")["scored"] == 2
    assert pd.read_csv(tmp_path / "scores.csv")["score"].between(0, 1).all()


@pytest.mark.parametrize("name", [name for name in ATTACKS if registry.find("attack", name).trains_privately])
def test_a_private_model_holds_nothing_from_the_data_but_noisy_weights(name, files, tmp_path, small):
    def private(file, **data):
        audit.train(attack=cheap(name), defense="dp-sgd:epsilon=2", out=tmp_path / file, **data)
        return ModelFile.read(tmp_path / file)

    real = {"data": files / "readings.parquet", "labels": files / "labels.csv", "runs": files / "runs.csv"}
    real |= {"from_date": "2023-06-01", "to_date": "2023-06-14", "interval_minutes": 30}
    first, again = (private(file, **real, seed=1, device="cpu") for file in "ab")
    other = private("c", **small | {"households": 30, "share": 0.3, "seed": 2})
    assert first.description() == other.description()
    assert (first.confidential, first.guarantee["epsilon"], first.guarantee["unit"]) == (False, 2, "household")
    noiseless = [key for key, values in first.state.items() if np.array_equal(values, again.state[key])]
    assert len(noiseless) < len(first.state), "the seed decided the noise"
    for key in noiseless:
        np.testing.assert_array_equal(first.state[key], other.state[key], err_msg=f"{key} comes from the data")
