"""Research layouts, counted slots, seconds, and the corners of Green Button, NEM12, Parquet and zip."""

import re
import zipfile
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet
import pytest

from audit.errors import AuditError
from audit.readers import inspect, read

CASES = Path(__file__).with_name("cases2")
KWH = np.random.default_rng(0).integers(1, 999, (2, 3, 24)) / 1000
DAYS = [date(2024, 1, 13) + timedelta(day) for day in range(3)]
LONG = pd.DataFrame(
    [
        (f"M{home}", datetime(2024, 1, 13 + day, hour), KWH[home, day, hour])
        for home, day, hour in np.ndindex(KWH.shape)
    ],
    columns=["meter_id", "timestamp", "kwh"],
)


def check(found, kwh=KWH):
    assert found.first_day == DAYS[0]
    np.testing.assert_allclose(found.kwh, kwh, atol=1e-6)


def split_date(frame, **names):
    return frame.assign(**{name: getattr(frame.timestamp.dt, part) for name, part in names.items()}).drop(
        columns="timestamp"
    )


RESHAPED = {
    "a column for each stamp": LONG.pivot(index="meter_id", columns="timestamp", values="kwh").reset_index(),
    "a column for each date": LONG.assign(date=LONG.timestamp.dt.strftime("%d.%m.%Y"), time=LONG.timestamp.dt.time)
    .pivot(index=["meter_id", "time"], columns="date", values="kwh")
    .reset_index(),
    "year to hour": split_date(LONG, year="year", month="month", day="day", hour="hour"),
    "year to minute": split_date(LONG, Tag="day", Monat="month", Jahr="year", Stunde="hour", Minute="minute"),
    "year to day, then slots": split_date(LONG, year="year", month="month", day="day", h="hour")
    .pivot(index=["meter_id", "year", "month", "day"], columns="h", values="kwh")
    .add_prefix("h")
    .reset_index(),
}


@pytest.mark.parametrize("name", RESHAPED)
def test_dates_across_columns(name, tmp_path):
    RESHAPED[name].to_csv(tmp_path / "file", index=False)
    for source in (tmp_path / "file", RESHAPED[name]):
        check(read(source, unit="kWh"))


def test_daily_columns_under_unknown_headers_with_a_total(tmp_path):
    rows = [f"A77{home}1,0,{','.join(map(str, KWH[home].sum(1)))},9" for home in range(2)]
    (tmp_path / "file").write_text("\n".join(["KEY,FLAG,2024/1/13,2024/1/14,2024/1/15,Total", *rows, "Total,,1,1,1,3"]))
    check(read(tmp_path / "file", unit="kWh"), KWH.sum(2, keepdims=True))


def test_a_stray_slot_number_shifts_nothing():
    frame = LONG.assign(date=LONG.timestamp.dt.date, hour=LONG.timestamp.dt.hour + 1).drop(columns="timestamp")
    check(read(pd.concat([frame[:1].assign(hour=0), frame, frame[:1].assign(hour=95)])))


def changing_days(first, per_hour):
    """Three days of Madrid as wall-clock stamps with their kWh."""
    zone = ZoneInfo("Europe/Madrid")
    start, stop = (datetime(*(first + timedelta(day)).timetuple()[:3], tzinfo=zone).astimezone(UTC) for day in (0, 3))
    stamps = pd.date_range(start, stop, freq=f"{60 // per_hour}min", inclusive="left").tz_convert(zone)
    frame = pd.DataFrame({"meter": "M1", "time": stamps, "kwh": np.arange(1, len(stamps) + 1) * 37 % 101 / 100})
    on_clock = (stamps.hour * 60 + stamps.minute) * per_hour // 60
    return frame.assign(date=stamps.date, straight=frame.groupby(stamps.date).cumcount(), on_clock=on_clock)


def as_day_rows(frame):
    return (
        frame.assign(period=frame.straight + 1)
        .pivot(index=["meter", "date"], columns="period", values="kwh")
        .reset_index()
    )


COUNTED = {
    "straight through": lambda frame: frame.assign(period=frame.straight + 1)[["meter", "date", "period", "kwh"]],
    "from zero, newest first": lambda frame: frame.assign(hour=frame.straight)[["date", "hour", "kwh"]][::-1],
    "as the clock shows": lambda frame: frame.assign(period=frame.on_clock + 1)[["date", "period", "kwh"]],
    "lettered": lambda frame: frame.assign(
        period=(frame.on_clock + 1).astype(str) + frame.duplicated(["date", "on_clock"]).map({True: "B", False: ""})
    )[["date", "period", "kwh"]],
    "a row a day": as_day_rows,
    "in place": lambda frame: frame.assign(time=frame.time.dt.strftime("%F %R")).sort_values("time", kind="stable")[
        ["time", "kwh"]
    ],
}


@pytest.mark.parametrize("name", COUNTED)
@pytest.mark.parametrize("per_hour", [1, 4])
@pytest.mark.parametrize("first", [date(2024, 3, 30), date(2024, 10, 26)])
def test_clock_changes_in_counted_slots(name, per_hour, first, tmp_path):
    frame = changing_days(first, per_hour)
    COUNTED[name](frame).to_csv(tmp_path / "file", index=False)
    found, truth = read(tmp_path / "file", unit="kWh", timezone="Europe/Madrid"), read(frame[["time", "kwh"]])
    assert found.first_day == truth.first_day
    np.testing.assert_array_equal(found.kwh, truth.kwh)
    if first.month == 10:
        with pytest.raises(AuditError, match="--timezone"):
            read(tmp_path / "file", unit="kWh")


@pytest.mark.parametrize("extra_at", [3, 24])
def test_a_column_of_its_own_for_the_repeated_hour(extra_at, tmp_path):
    frame = changing_days(date(2024, 10, 26), 1)
    lines = [["date", *(f"{hour:02}:00" for hour in range(24))]]
    lines[0].insert(1 + extra_at, "02:00")
    for day, rows in frame.groupby("date"):
        values = rows.kwh.tolist()
        values.insert(extra_at, values.pop(3) if len(values) == 25 else "")
        lines.append([day, *values])
    (tmp_path / "file").write_text("\n".join(",".join(map(str, line)) for line in lines))
    np.testing.assert_array_equal(
        read(tmp_path / "file", unit="kWh", timezone="Europe/Madrid").kwh, read(frame[["time", "kwh"]]).kwh
    )


@pytest.mark.parametrize("seconds", [1, 10, 30])
@pytest.mark.parametrize("kind", ["energy", "ends", "power", "register"])
def test_readings_seconds_apart_keep_their_energy(seconds, kind, tmp_path):
    kwh = np.random.default_rng(0).integers(1, 3, 1800 // seconds) / 1000
    header, values = {
        "power": ("W", kwh * 3.6e6 / seconds),
        "register": ("Counter kWh", 700 + np.append(0, kwh.cumsum())),
    }.get(kind, ("kWh", kwh))
    stamps = pd.date_range("2024-01-13", periods=len(values), freq=f"{seconds}s").shift(int(kind == "ends"))
    frame = pd.DataFrame({"end" if kind == "ends" else "time": stamps.strftime("%d.%m.%Y %T"), header: values})
    pd.concat([frame, frame[5:9]]).to_csv(tmp_path / "file", index=False)
    np.testing.assert_allclose(read(tmp_path / "file").kwh[0, 0, :31], [*kwh.reshape(30, -1).sum(1), np.nan], rtol=1e-5)


def test_stamps_that_are_a_few_seconds_off_stay_on_their_slot():
    jitter = pd.to_timedelta(np.random.default_rng(0).integers(-20, 20, len(LONG)), "s")
    check(read(LONG.assign(timestamp=LONG.timestamp + jitter)))


@pytest.mark.parametrize("keys", [["meter_id"], ["year", "month", "day"], ["date", "meter_id"], ["meter_id", "date"]])
@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_hive_partitions_are_columns(keys, kind, tmp_path):
    frame = LONG.assign(meter_id=LONG.meter_id + " /x", year=2024, month=1, day=LONG.timestamp.dt.day)
    frame = frame.assign(date=frame.timestamp.dt.date, time=frame.timestamp.dt.time) if "date" in keys else frame
    table = pa.Table.from_pandas(frame.drop(columns=["timestamp"] * ("date" in keys)), preserve_index=False)
    pyarrow.dataset.write_dataset(table, tmp_path, format=kind, partitioning=keys, partitioning_flavor="hive")
    check(found := read(tmp_path))
    assert list(found.ids) == ["M0 /x", "M1 /x"]


@pytest.mark.parametrize(
    "ids",
    [
        pa.array([b"\xff\x01", b"\xff\x02"]),
        pa.array([b"M0", b"M1"], pa.binary_view()),
        pa.array([b"\0" * 15 + b"\1", b"\0" * 15 + b"\2"], pa.binary(16)),
        pa.array([Decimal(10**19), Decimal(10**19 + 1)], pa.decimal128(20)),
    ],
    ids=lambda ids: str(ids.type),
)
def test_parquet_types(ids, tmp_path):
    kwh = pa.array([Decimal(str(value)) for value in LONG.kwh], pa.decimal128(9, 3))
    homes = pa.array(np.repeat(np.array(ids.to_pylist(), object), 72), ids.type)
    pyarrow.parquet.write_table(pa.table({"meter_id": homes, "ts": LONG.timestamp, "kwh": kwh}), tmp_path / "file")
    check(read(tmp_path / "file"))


def test_a_deflate64_member_that_is_garbled_is_refused(tmp_path):
    content = bytearray((CASES / "deflate64.zip").read_bytes())
    with zipfile.ZipFile(CASES / "deflate64.zip") as archive:
        content[archive.infolist()[0].compress_size // 2] ^= 1
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(AuditError, match="damaged"):
        read(tmp_path / "file")


@pytest.mark.parametrize(("zone", "first"), [("Sydney", "13T00:00"), ("Adelaide", "12T23:30"), ("Perth", "13T00:00")])
def test_nem12_is_in_market_time(zone, first):
    facts = inspect(CASES / "nem12-null-beside-channel.csv", timezone=f"Australia/{zone}")
    assert facts["first_start"] == f"2024-05-{first}"


@pytest.mark.parametrize(("configuration", "gaps"), [("E1E2", 12), ("E1", 0)])
def test_a_null_is_a_gap_unless_another_meter_takes_over(configuration, gaps, tmp_path):
    (tmp_path / "file").write_text((CASES / "nem12-null-beside-channel.csv").read_text().replace("E1E2", configuration))
    assert np.isnan(read(tmp_path / "file").kwh).sum() == gaps


@pytest.mark.parametrize(
    "codes",
    [("15</flowDirection>", "18</flowDirection>"), ("1</flowDirection><tou>1</tou>", "1</flowDirection><tou>2</tou>")],
)
def test_green_button_parts_add_up(codes, tmp_path):
    parts = iter(codes)
    text = re.sub(r"\d+</flowDirection>", lambda _: next(parts), (CASES / "green-button-quadrants.xml").read_text())
    (tmp_path / "file").write_text(text)
    assert inspect(tmp_path / "file")["import_kwh"] == pytest.approx(28.424 + 13.11)


def test_green_button_total_flow_holds_the_reverse_flow_too(tmp_path):
    text = (CASES / "green-button-quadrants.xml").read_text()
    (tmp_path / "file").write_text(text.replace(">8</flowDirection>", ">20</flowDirection>"))
    np.testing.assert_allclose(np.nansum(read(tmp_path / "file").kwh), 28.424 - 2 * 13.11, rtol=1e-4)


@pytest.mark.parametrize(
    ("above", "limit"),
    [("note\n" * 400, "300 rows"), ("x" * 200_000 + "\n", "131,072 characters")],
    ids=["rows", "line"],
)
def test_a_refusal_for_size_names_the_limit_and_the_file(above, limit, tmp_path):
    (tmp_path / "long.csv").write_text(above + LONG.to_csv(index=False))
    with pytest.raises(AuditError, match=rf"long\.csv: .*{limit}.*limit"):
        read(tmp_path / "long.csv")
