"""One odd row or home changes nothing for the others, and under a guarantee not even the fleet's shape."""

import logging
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from audit.data.readings import load
from audit.errors import AuditError
from audit.hints import FileOptions
from audit.readers import inspect, open_fleet, open_public_fleet, read, records

START = datetime(2024, 7, 1)
PERIOD = {"from_date": date(2024, 6, 30), "to_date": date(2024, 7, 5)}


def home(name, start=START, days=4, minutes=15):
    stamps = pd.date_range(start, periods=days * 1440 // minutes, freq=f"{minutes}min")
    kwh = np.random.default_rng(list(name.encode())).gamma(2, 0.2, len(stamps)).round(3)
    return pd.DataFrame({"household_id": name, "timestamp": stamps, "kwh": kwh})


def fleet(count=12):
    return pd.concat([home(f"H{number:02}") for number in range(count)])


@pytest.fixture(params=["one block", "a block a home"])
def blocks(request, monkeypatch):
    if request.param != "one block":
        monkeypatch.setattr(records, "BLOCK_RECORDS", 1)


@pytest.mark.parametrize(
    "stray",
    [
        *(home("H03", datetime(year, 1, 1))[:1] for year in (1900, 1970, 2000, 2024, 2200)),
        home("H03", START - timedelta(minutes=15))[:1],
        home("H03", START + timedelta(4), days=1),
        home("H03", START - timedelta(30), days=30),
    ],
)
def test_stray_days_are_left_out_and_said(stray, blocks):
    clean, ragged = inspect(fleet()), inspect(pd.concat([stray, fleet()]))
    for key in ("households", "first_day", "days", "import_kwh", "last_start"):
        assert ragged[key] == pytest.approx(clean[key])
    assert ragged["quality"]["stray_days"] == stray.timestamp.dt.date.nunique()
    assert "Stray days" in ragged["notes"][0]


def test_from_keeps_stray_days():
    assert read(pd.concat([home("H03", START - timedelta(9))[:1], fleet()]), from_date="2020-01-01").days == 13


@pytest.mark.parametrize("starts", [range(30), [0] * 15 + [100] * 15, [0] * 27 + [100] * 3])
def test_homes_that_cover_different_periods_lose_nothing(starts):
    frame = pd.concat([home(f"H{at}", START + timedelta(day), 40, 60) for at, day in enumerate(starts)])
    assert inspect(frame)["import_kwh"] == pytest.approx(frame.kwh.sum())


@pytest.mark.parametrize("minutes", [5, 10, 20, 60, 1440])
def test_one_odd_home_is_put_on_the_interval_of_the_others(minutes, blocks):
    odd = home("A", minutes=minutes)
    found = read(pd.concat([odd, fleet()]))
    np.testing.assert_array_equal(found.kwh[1:], read(fleet()).kwh)
    np.testing.assert_allclose(found.kwh[0], read(odd).resampled(96).kwh[0], rtol=1e-5)
    assert ("spread" if minutes > 15 else "summed") in inspect(pd.concat([odd, fleet()]))["notes"][0]


def test_a_home_that_is_billed_monthly_is_left_out():
    facts = inspect(pd.concat([home("A", days=90, minutes=30 * 1440), home("B", days=90)]))
    assert facts["households"] == 1
    assert "more than a day" in facts["notes"][0]


NEIGHBOURS = {
    "hourly": home("A", minutes=60),
    "by the minute": home("A", minutes=1),
    "irregular": home("A", minutes=7),
    "monthly": home("A", days=300, minutes=30 * 1440),
    "an extra day": home("A", days=5),
    "stray": pd.concat([home("A"), home("A", datetime(1970, 1, 1))[:1]]),
    "one reading": home("A")[:1],
    "only gaps": home("A").assign(kwh=np.nan),
    "another year": home("A", datetime(2020, 1, 1)),
    "conflicting": pd.concat([home("A"), home("A").assign(kwh=7.0)]),
    "a register": home("A", days=6, minutes=1).assign(kwh=lambda frame: 5000 + frame.kwh.cumsum()),
    "infinite": home("A").assign(kwh=1e30),
}


@pytest.mark.parametrize("name", NEIGHBOURS)
def test_under_a_guarantee_a_home_changes_only_its_own_row(name, blocks, tmp_path):
    def public(first):
        pd.concat([first, home("B"), home("C", minutes=5), home("D")[::7]]).to_csv(tmp_path / "a.csv", index=False)
        return load(open_public_fleet([tmp_path / "a.csv"], FileOptions(**PERIOD), 15))

    usual, other = public(home("A")), public(NEIGHBOURS[name])
    assert (other.kwh.shape, other.first_day, list(other.ids)) == ((4, 6, 96), PERIOD["from_date"], list("ABCD"))
    np.testing.assert_array_equal(other.kwh[1:], usual.kwh[1:])
    np.testing.assert_array_equal(usual.kwh[1, 1:5], read(home("B")).kwh[0])
    assert np.isnan(usual.kwh[:, [0, 5]]).all()


def test_under_a_guarantee_one_stamp_does_not_move_the_clock_of_the_others(tmp_path):
    frame = fleet(2).assign(timestamp=lambda frame: frame.timestamp.dt.strftime("%FT%R+02:00"))
    found = []
    for extra in ("", "H00,2024-07-05T09:00+01:00,1"):
        (tmp_path / "a.csv").write_text(frame.to_csv(index=False) + extra)
        found.append(load(open_public_fleet([tmp_path / "a.csv"], FileOptions(**PERIOD), 15)).kwh[1])
    np.testing.assert_array_equal(*found)


def test_under_a_guarantee_the_stated_interval_holds_and_the_period_is_needed():
    found = load(open_public_fleet([home("A", minutes=60)], FileOptions(**PERIOD), 30))
    np.testing.assert_allclose(found.kwh[0, 1:5].ravel(), home("A", minutes=60).kwh.repeat(2) / 2, rtol=1e-6)
    with pytest.raises(AuditError, match="--from and --to"):
        open_public_fleet([home("A")], FileOptions(), 15)


def test_one_line_says_how_the_files_were_read_and_names_no_home(tmp_path, caplog):
    fleet(2).pivot(index="timestamp", columns="household_id", values="kwh").to_csv(tmp_path / "H00.csv")
    (tmp_path / "H01.txt").write_text("Moved out.")
    with caplog.at_level(logging.INFO, "audit"):
        open_fleet([tmp_path], FileOptions(unit="kW"))
    assert caplog.messages[0].startswith(
        "Read 1 file (CSV) as 2 homes, 4 days from 2024-07-01 at 15 minutes: import in kW"
    )
    assert "H0" not in caplog.text
