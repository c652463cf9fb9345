"""Nothing is guessed: a table is read rightly or refused with hints that work, and any table can be stated outright."""

import shlex
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

import audit
from audit.errors import AuditError
from audit.hints import FileOptions
from audit.readers import open_fleet

HOURS = 48
FIRST = datetime(2024, 3, 4)
STAMPS = {
    "iso": lambda t: [f"{t}"],
    "either order": lambda t: [f"{t:%d/%m/%Y}", f"{t:%H:%M}"],
    "counted": lambda t: [f"{t:%F}", f"{t.hour + 1}"],
    "compact": lambda t: [f"{t:%Y%m%d}", f"{t.hour}"],
    "epoch": lambda t: [f"{(t - datetime(1970, 1, 1)).total_seconds():.0f}"],
}


def unknown_table(seed):
    """A table in a language of its own: its text, the hints that state it, and its homes, import and export."""
    rng = np.random.default_rng(seed)
    ids = [["a"], ["Kell", "Voss", "Tarn"], ["40017", "40018"], ["1", "2", "3"]][rng.integers(4)]
    stamp, exports = STAMPS[rng.choice(list(STAMPS))], rng.choice(["none", "column", "rows"])
    drawn, fed_in = rng.integers(11, 999, (2, len(ids), HOURS)) / 1000
    fed_in *= (exports != "none") & (np.arange(HOURS) % 24 // 8 == 1)
    rows = []
    for home, hour in np.ndindex(drawn.shape):
        row = {f"time{at}": cell for at, cell in enumerate(stamp(FIRST + timedelta(hours=hour)))}
        row |= {"id": ids[home]} if len(ids) > 1 else {}
        row |= {"volts": 230.5 + hour % 7} if seed % 2 else {}
        if exports == "rows":
            rows += [row | {"way": way, "in": kwh[home, hour]} for way, kwh in (("zu", drawn), ("vo", fed_in))]
        else:
            rows.append(row | {"in": drawn[home, hour]} | ({"out": fed_in[home, hour]} if exports == "column" else {}))
    groups = [
        [key for key in rows[0] if key.startswith(start)] for start in ("time", "id", "volts", "way", "in", "out")
    ]
    order = [key for at in rng.permutation(len(groups)) for key in groups[at]]
    place = {key: str(at) for at, key in enumerate(order, 1)}
    header = [["".join(rng.choice(list("qxjz"), 5)) for _ in order]] if seed % 3 else []
    text = "\n".join(";".join(map(str, row)) for row in header + [[row[key] for key in order] for row in rows])
    hints = {"time_column": ",".join(place[key] for key in groups[0]), "id_column": place.get("id", "none")}
    hints |= {"import_column": place["in"], "export_column": place.get("out"), "unit": "kWh", "date_order": "dmy"}
    if exports == "rows":
        hints |= {"import_rows": f"{place['way']}=zu", "export_rows": f"{place['way']}=vo"}
    return text, hints, (len(ids), drawn.sum(), fed_in.sum())


def summary(facts):
    return pytest.approx((facts["households"], facts["import_kwh"], facts["export_kwh"]), rel=1e-5)


def example_in(message):
    assert " For example: --" in message
    words = shlex.split(message.rpartition(" For example: ")[2])
    return {
        flag.removeprefix("--").replace("-", "_"): value for flag, value in zip(words[::2], words[1::2], strict=True)
    }


@pytest.mark.parametrize("seed", [*range(60), 151, 354])
def test_any_table_is_read_rightly_or_refused_with_hints_that_work(seed, tmp_path):
    text, hints, truth = unknown_table(seed)
    (path := tmp_path / "file").write_text(text)
    stated = audit.inspect(path, **hints)
    assert (truth, stated["first_start"], stated["interval_minutes"]) == (summary(stated), "2024-03-04T00:00", 60)
    given = {"unit": "kWh"} if seed % 4 else {}
    try:
        found = audit.inspect(path, **given)
    except AuditError as error:
        assert audit.inspect(path, **given | example_in(str(error)))["households"]
    else:
        assert truth == summary(found)


@pytest.mark.parametrize(
    "name",
    [
        "cases/ambiguous-dates.csv",
        "cases/autumn-repeated-hour-no-zone.csv",
        "cases/bare-value-header.csv",
        "cases/conflicting-rows.csv",
        "cases/two-value-columns.csv",
        "cases2/day-slot-code-clock-changes.txt",
        "cases2/generation-sheet.xlsx",
        "cases2/series-per-line.tsf",
        "cases2/unlabelled-parts.csv",
    ],
)
def test_the_example_in_a_refusal_works_as_typed(cli, name):
    path = Path(__file__).parent / name
    status, _, err = cli("inspect", path)
    assert status == 2
    assert cli("inspect", path, *shlex.split(err.rpartition(" For example: ")[2]))[0] == 0


def write(path, headers, *columns):
    rows = ([FIRST + timedelta(hours=hour), *(column[hour] for column in columns)] for hour in range(HOURS))
    path.write_text("\n".join([f"time,{headers}", *(",".join(map(str, row)) for row in rows)]), "utf-8")
    return path


LOAD, OTHER = np.random.default_rng(0).integers(101, 999, (2, HOURS)) / 1000
SUN = OTHER * (np.arange(HOURS) % 24 // 8 == 1)


@pytest.mark.parametrize(
    "headers",
    ["Meter 1,Meter 2", "house_a,house_b", "MT_001,MT_002", "H01,H02", "1,2", "SE-1041,SE-1042", "a9f3c771,0be2d415"],
)
def test_headers_that_show_a_home_each(headers, tmp_path):
    assert len(audit.read(write(tmp_path / "file", headers, LOAD, OTHER), unit="kWh")) == 2


@pytest.mark.parametrize(
    "headers",
    [
        "U,I",
        "Kell,Voss",
        "Blok 1,Blok 2",
        "Channel 1 kWh,Channel 2 kWh",
        "Sub_metering_1,Sub_metering_2",
        "house load,site load",
        "kWh 15min,kWh 60min",
        "Total kWh,Sauna kWh",
        "Delivered kWh,Received kWh",
        "Usage 2023,Usage 2024",
    ],
)
def test_headers_that_do_not_are_refused(headers, tmp_path):
    with pytest.raises(AuditError, match="For example"):
        audit.read(write(tmp_path / "file", headers, LOAD, OTHER), unit="kWh")


def test_homes_with_any_names_can_be_stated_and_are_never_shown_by_run(tmp_path):
    path = write(tmp_path / "file", "Kell,Voss,Tarn", LOAD, OTHER, SUN)
    with pytest.raises(AuditError, match="--home-columns 2-4") as caught:
        open_fleet([path], FileOptions())
    assert "Kell" not in str(caught.value)
    assert list(audit.read(path, unit="kW", home_columns="2-4").ids) == ["Kell", "Tarn", "Voss"]


@pytest.mark.parametrize(
    ("headers", "columns", "export"),
    [
        ("kWh received", [LOAD], 0),
        ("kWh delivered,kWh received", [LOAD, SUN], SUN.sum()),
        ("kwh_in,kwh_out", [LOAD, SUN], SUN.sum()),
        ("Received kWh,Returned kWh", [LOAD, SUN], SUN.sum()),
        ("Import/export kWh", [LOAD], 0),
        ("kwh,error_kwh", [LOAD, OTHER], 0),
        ("kwh,kwh_sd", [LOAD, OTHER], 0),
        ("kwh,day,hour", [LOAD, np.arange(HOURS) // 24 + 4, np.arange(HOURS) % 24], 0),
        ("kwh,solar", [LOAD, np.ones(HOURS, int)], 0),
        ("1-0:1.29.0*255,1-0:2.29.0*255,1-0:32.7.0*255", [LOAD, SUN, 230 + OTHER], SUN.sum()),
        ("Phase A kWh,Phase B kWh", [LOAD / 4, 3 * LOAD / 4], 0),
        ("Net kWh,Export kWh", [(LOAD - SUN).round(3), SUN], SUN.sum()),
    ],
)
def test_direction(headers, columns, export, tmp_path):
    assert summary(audit.inspect(write(tmp_path / "file", headers, *columns))) == (1, LOAD.sum(), export)


def test_net_beside_import_keeps_what_was_fed_in(tmp_path):
    net = (LOAD - 2 * SUN).round(3)
    found = audit.read(write(tmp_path / "file", "Import kWh,Net kWh", net.clip(0), net))
    np.testing.assert_allclose(found.kwh.ravel(), net, atol=1e-6)


@pytest.mark.parametrize(("header", "values", "likely"), [("kWh out", SUN, "export"), ("Export kWh", LOAD, "import")])
def test_a_file_of_export_alone_needs_its_direction(header, values, likely, tmp_path):
    path = write(tmp_path / "file", header, values)
    with pytest.raises(AuditError, match=f"--direction {likely}$"):
        audit.read(path)
    assert audit.inspect(path, direction=likely)[f"{likely}_kwh"] == pytest.approx(values.sum())


def test_a_tariff_named_solar_is_not_taken_for_a_direction(tmp_path):
    path = write(tmp_path / "file", "tariff,kwh", ["Flat"] * 24 + ["Solar saver"] * 24, LOAD)
    with pytest.raises(AuditError, match=r"--direction import$"):
        audit.read(path)


def test_no_example_is_given_that_would_fail(tmp_path):
    path = tmp_path / "file"
    path.write_text(
        write(path, "kwh", LOAD).read_text() + write(path, "kwh", LOAD + 1).read_text().removeprefix("time,kwh")
    )
    with pytest.raises(AuditError, match=r"duplicate.*Even so") as caught:
        audit.read(path)
    assert "For example" not in str(caught.value)
