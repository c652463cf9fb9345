import json
import math
import shlex

import numpy as np
import pandas as pd
import pytest

import audit
from audit.cli import main
from audit.contracts.privacy import largest_shift
from audit.data.writers import write_readings
from audit.errors import AuditError
from audit.planning.budget import DELTA, epsilon_of_each
from audit.plugins.specs import defenses_from
from audit.releases.guarantee import stated_guarantee
from audit.scoring.proof import gaussian_bounds, proof_gap
from audit.scoring.verdicts import Limits
from audit.simulator.fleets import Simulation
from benchmarks.private_sums import enlarged, measure, real_homes

FACTS = {"households": 5000, "days": 14, "interval_minutes": 30}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plan")
    homes = Simulation(40, days=4, slots=24).take(np.arange(40))
    for name, kwh in (("my homes.parquet", homes.kwh), ("other.parquet", 50 * homes.kwh[::-1])):
        with (folder / name).open("wb") as file:
            write_readings(file, [homes.with_kwh(kwh)])
    pd.DataFrame({"household_id": homes.ids, "sub station": ["N", "S"] * 20}).to_csv(folder / "labels.csv", index=False)
    return folder


@pytest.mark.parametrize("releases", [1, 2, 12, 365, 10_000])
@pytest.mark.parametrize("limits", [Limits(), Limits(0.3, 0.01), Limits(0.05, 0.5)])
def test_the_planned_releases_hold_together_and_one_more_does_not(limits, releases):
    mu = largest_shift(epsilon=epsilon_of_each(limits, releases), delta=DELTA)

    def holds(count):
        return proof_gap(gaussian_bounds(mu * math.sqrt(count)) | {"claimed": False}, limits) is None

    assert holds(releases)
    assert not holds(releases + 1)


def test_every_candidate_holds_by_proof():
    found = audit.plan(**FACTS, size=[100, 1000], max_risk=0.05)
    for candidate in found["candidates"]:
        (defense,) = defenses_from([candidate["defense"]])
        assert proof_gap(stated_guarantee(defense, Simulation(1, days=14, slots=48)), Limits(risk=0.05)) is None
        assert "--max-risk 0.05" in candidate["command"]
    errors = {each["rows"]: each["error"] for each in found["candidates"]}
    assert errors["30-minute sums of the whole fleet"] < errors["synthetic homes"]
    assert errors["daily sums of the whole fleet"] < errors["30-minute sums of the whole fleet"]
    assert errors["30-minute sums of the whole fleet"] < errors["30-minute sums of random groups of 100"]


def test_a_small_fleet_is_told_what_size_would_do():
    found = audit.plan(**FACTS | {"households": 100})
    assert "too small" in found["advice"]
    needed = found["candidates"][0]["households_needed"]
    assert f"{needed:,} homes" in found["advice"]
    assert audit.plan(**FACTS | {"households": needed})["candidates"][0]["useful"]
    assert not audit.plan(**FACTS | {"households": int(0.8 * needed)})["candidates"][0]["useful"]


@pytest.mark.parametrize("interval_minutes", [1, 45, 1440])
def test_one_home_and_one_day_are_planned(interval_minutes):
    found = audit.plan(households=1, days=1, interval_minutes=interval_minutes)
    assert all(each["error"] > 0.3 for each in found["candidates"])


def test_no_reading_bears_on_the_plan(folder):
    first, second = (audit.plan(folder / name) for name in ("my homes.parquet", "other.parquet"))
    stated = audit.plan(households=40, from_date="2023-06-01", to_date="2023-06-04", interval_minutes=60)
    errors = [[each["error"] for each in plan["candidates"]] for plan in (first, second, stated)]
    assert errors[0] == errors[1] == errors[2]


def test_the_command_carries_the_facts_and_hints(folder, capsys):
    readings, labels = str(folder / "my homes.parquet"), str(folder / "labels.csv")
    words = ["plan", readings, "--days", "2", "--unit", "kWh", "--labels", labels, "--by", "sub station", "--json"]
    assert main(words) == 0
    command = next(each for each in json.loads(capsys.readouterr().out)["candidates"] if each["sums"] == 2)["command"]
    assert shlex.split(command) == [
        *("audit", "protect", readings, "--name-sums", "--defense", 'dp-sums:epsilon=0.637,by="sub station"'),
        *("--from", "2023-06-01", "--to", "2023-06-02", "--interval-minutes", "60", "--unit", "kWh"),
        *("--labels", labels, "--out", "release.parquet"),
    ]


def test_the_terminal_shows_each_command(capsys):
    assert main(["plan", "--households", "300", "--days", "7", "--interval-minutes", "60", "--size", "100"]) == 0
    text = capsys.readouterr().out
    assert "audit protect READINGS --defense dp-sums:epsilon=0.637 --from FIRST_DAY --to LAST_DAY" in text
    assert "homes in each" in text
    assert "too small" in text


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"days": None}, "or give --households, --days"),
        ({"interval_minutes": 7}, "must divide a day"),
        ({"data": "a.csv"}, "Leave out either"),
        ({"by": "feeder"}, "--labels and --by"),
        ({"size": 6000}, "only 5000"),
        ({"from_date": "2024-01-01", "to_date": "2024-01-03"}, "span 3 days"),
        ({"from_date": "2024-01-02", "to_date": "2024-01-01"}, "before --from"),
        ({"max_risk": 1e-9}, "no budget"),
    ],
)
def test_bad_input_gets_one_clear_error(given, words):
    with pytest.raises(AuditError, match=words):
        audit.plan(**FACTS | given)


@pytest.mark.parametrize("households", [537, 3000])
def test_errors_are_within_a_factor_of_two_on_real_homes(shared, households):
    homes = real_homes(shared / "data/swiss.parquet").between(0, 14)
    homes = homes if households == len(homes) else enlarged(homes, households)
    found = audit.plan(households=households, days=14, interval_minutes=15, from_date=homes.first_day, size=100)
    for candidate in (each for each in found["candidates"] if "dp-sums" in each["defense"]):
        sums = defenses_from([candidate["defense"]])[0].links[-1]
        published = homes.resampled(1440 // candidate["interval_minutes"])
        measured = measure(sums, published, sums.groups(households, {})).median_error
        assert 0.5 < candidate["error"] / measured < 2, candidate["defense"]


def test_pasted_commands_give_the_planned_releases_and_no_more(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    grouping, statuses = {"labels": folder / "labels.csv", "by": "sub station"}, []
    for day in range(1, 5):
        found = audit.plan(folder / "my homes.parquet", from_date=f"2023-06-0{day}", days=1, releases=3, **grouping)
        command = found["candidates"][day - 1]["command"].replace("release.parquet", f"{day}.parquet")
        statuses.append(main(shlex.split(command)[1:]))
    assert statuses == [0, 0, 0, 1]
    release = pd.read_parquet("3.parquet")
    assert set(release.household_id) == {"sum-N", "sum-S"}
    assert len(release) == 2 * 24
    assert (release.margin > 0).all()
