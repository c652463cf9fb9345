import hashlib
import json
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

import audit
from audit.data.readings import Readings, load, numbered
from audit.data.writers import write_readings
from audit.releases.copies import copied_homes
from audit.simulator.fleets import Simulation

FLEET = Simulation(240, days=14, slots=48)
EVERYONE = load(FLEET)
HOMES, HOLDOUT, STRANGERS = (EVERYONE.take(np.arange(80) + start) for start in (0, 80, 160))


def renamed(kwh, first_day=HOMES.first_day):
    return Readings(kwh, numbered(len(kwh), "x"), first_day)


def key(pseudonyms, homes=HOMES.ids):
    return pd.DataFrame({"household_id": homes, "pseudonym": pseudonyms})


def audited(release, attack="presence", data=HOMES, **options):
    """The file's entry, and its rows by attack."""
    record = audit.run(data=data, release=release, attacks=[attack], **options).record
    assert "sim-" not in json.dumps(record) and not any("error" in row for row in record["results"])
    rows = {row["attack"].partition(":")[0]: row for row in record["results"] if row["defense"] == "file"}
    return record["defenses"][1], rows


def test_a_file_without_a_leak_is_inconclusive_and_says_what_was_ruled_out():
    entry, rows = audited(renamed(STRANGERS.kwh), holdout=HOLDOUT)
    assert (entry["defense"], entry["verdict"], entry["kind"]) == ("file", "inconclusive", "detached")
    assert rows.keys() == {"presence", "copies", "real-ids"} and len(entry["ruled_out"]) == 3
    assert "audit.Defense" in entry["next_step"]


def test_the_holdout_shows_who_is_in_a_noisy_file():
    noisy = HOMES.kwh + np.random.default_rng(0).normal(0, 0.1, HOMES.kwh.shape)
    entry, rows = audited(renamed(noisy), holdout=HOLDOUT.between(2, 14))
    assert entry["verdict"] == rows["presence"]["verdict"] == "leaks"


@pytest.mark.parametrize("jitter", [0, 0.01])
@pytest.mark.parametrize("shift", [0, 5])
def test_a_few_copied_days_are_found_on_any_date_and_from_any_hour(jitter, shift):
    rng, kwh = np.random.default_rng(0), STRANGERS.kwh.copy().reshape(80, -1)
    kwh[:6, 96 + shift : 144 + shift] = HOMES.kwh[10:16, 9] * rng.normal(1, jitter, (6, 48))
    found = copied_homes(HOMES, renamed(kwh.reshape(HOMES.kwh.shape), date(2000, 1, 1)), rng)
    assert len(found) >= 5 and set(found) <= set(range(10, 16))


def test_a_day_that_many_homes_could_have_is_no_copy():
    homes, release = HOMES.with_kwh(HOMES.kwh.copy()), STRANGERS.kwh.copy()
    homes.kwh[0], homes.kwh[1], homes.kwh[2:4, 0] = 0, 0.05, HOLDOUT.kwh[0, 0]  # the last is a standard profile
    release[:4] = homes.kwh[[0, 1, 0, 1]]
    release[5, 3] = HOLDOUT.kwh[0, 0]
    assert not copied_homes(homes, renamed(release), np.random.default_rng(0)).size


@pytest.mark.parametrize("slots", [None, 24, 1])
def test_real_homes_are_no_copies_of_each_other(shared, slots):
    homes = audit.read(shared / "data/sgsc.parquet", from_date="2013-01-01", to_date="2013-04-30")
    homes = homes.resampled(slots or homes.slots)
    assert not copied_homes(
        homes.take(np.arange(56)), homes.take(np.arange(56, len(homes))), np.random.default_rng(0)
    ).size


@pytest.mark.parametrize(
    "name", [str.upper, "home_{}_day3".format, lambda home: hashlib.sha256(home.encode()).hexdigest()[:16]]
)
def test_real_ids_are_found(name):
    entry, rows = audited(replace(STRANGERS, ids=[name(home) for home in HOMES.ids]))
    assert entry["verdict"] == "leaks" and rows["real-ids"]["few"]["found"] == 80


def test_two_counts_from_one_are_real_ids_only_if_their_readings_agree():
    homes, noisy = replace(HOMES, ids=numbered(80)), HOMES.kwh + np.random.default_rng(0).normal(0, 1, HOMES.kwh.shape)
    for kwh, verdict in ((STRANGERS.kwh, "inconclusive"), (noisy, "leaks")):
        assert audited(homes.with_kwh(kwh), data=homes)[1]["real-ids"]["verdict"] == verdict


@pytest.mark.parametrize("moved_days", [0, 3, 364])
def test_a_key_lets_homes_be_identified_in_part_of_the_homes_and_days(moved_days):
    part = HOMES.take(np.arange(30, 80)).between(4, 14).resampled(24)
    kwh = np.concatenate([part.kwh, STRANGERS.between(4, 14).resampled(24).kwh[:10]])
    release = renamed(kwh, part.first_day + timedelta(moved_days))
    entry, rows = audited(release, "uniqueness", key=key(release.ids[:50], part.ids))
    assert (entry["kind"], rows["uniqueness"]["population"]) == ("series", 60)
    assert rows["uniqueness"]["metrics"]["top1"]["value"] == 1


def test_a_key_of_daily_pseudonyms():
    days = [replace(HOMES.between(day, day + 1), ids=numbered(80, f"d{day}-")) for day in range(14)]
    _, rows = audited(days, "uniqueness:known=readings", key=pd.concat(key(day.ids) for day in days))
    assert rows["uniqueness"]["verdict"] == rows["copies"]["verdict"] == "leaks"


def test_a_key_of_sums():
    release = renamed(HOMES.kwh.reshape(16, 5, 14, 48).sum(1))
    entry, rows = audited(release, "group-member", key=key(release.ids.repeat(5)))
    assert (entry["kind"], rows["group-member"]["verdict"]) == ("sums", "leaks")


def test_with_labels_a_file_is_attacked_for_secrets_and_fails_the_gate(cli, tmp_path):
    for name, readings in (("raw", HOMES), ("file", renamed(HOMES.kwh))):
        with (tmp_path / f"{name}.csv").open("wb") as file:
            write_readings(file, [readings], as_csv=True)
    key(numbered(80, "x")).to_csv(tmp_path / "key.csv", index=False)
    pd.DataFrame({"household_id": HOMES.ids, "has_pool": FLEET.owners["pool"][:80]}).to_csv("labels.csv", index=False)
    words = ["--data=raw.csv", "--release=file.csv", "--key=key.csv", "--labels=labels.csv", "--attack=morph"]
    assert cli("run", *words, "--require-holds")[0] == 1
    rows = audit.Results.load("audit-out").record["results"]
    control, file = (row["metrics"]["auc"]["value"] for row in rows if row["attack"].startswith("morph"))
    assert control == file


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"release": STRANGERS}, "needs --data"),
        ({"data": HOMES, "holdout": HOLDOUT}, "--release, which is missing"),
        ({"data": HOMES, "release": STRANGERS, "defenses": ["noise"]}, "no --defense"),
        ({"data": HOMES, "release": STRANGERS, "holdout": EVERYONE}, "80 homes of --holdout are in --data"),
        ({"data": HOMES, "release": STRANGERS, "holdout": replace(HOLDOUT, first_day=date(2001, 1, 1))}, "must cover"),
        ({"data": HOMES, "release": STRANGERS, "key": key(numbered(80))}, "No pseudonym of the key"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises(audit.AuditError, match=message):
        audit.run(**options)
