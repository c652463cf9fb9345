"""What cannot be understood is refused with its cause, and limits are kept."""

import gzip
import zipfile
from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from audit.errors import AuditError
from audit.readers import documents, inspect, read


def table(header, row, count=96, step=timedelta(minutes=30)):
    return "\n".join([header, *(row(datetime(2024, 1, 15) + at * step, at) for at in range(count))]) + "\n"


GOOD = table("meter,time,kwh", lambda t, at: f"M7,{t},0.{at % 7}")
BOMB = '<?xml version="1.0"?><!DOCTYPE feed [<!ENTITY x SYSTEM "secret.txt">]><feed>&x;</feed>'
NEM12 = "100,NEM12,202401010000,A,B\n200,N1,E1,1,E1,,9,kWh,30,\n300,20240101," + "0.5," * 48 + "A,,,20240102000000,\n"
REFUSED = {
    "limit of 30 years": GOOD + GOOD.replace("2024", "1970").partition("\n")[2],
    "'2024-02-30 00:00:00' is not a date": GOOD + "M7,2024-02-30 00:00:00,0.1",
    "'2024-01-1x' is not a date": GOOD + "M7,2024-01-1x,0.1",
    "a number but no stamp": GOOD.replace("2024-01-15 03:00:00", "soon"),
    "decimal mark?": GOOD.replace("0.3", "0,3"),
    "decimal mark '.' of the others": GOOD.replace(",", ";").replace("0.3", "0,3"),
    "thousands mark": table("time;Wh", lambda t, at: f"{t};1.{at % 7}25"),
    "'oops' is not a number": GOOD.replace("0.3", "oops"),
    "infinite": GOOD.replace("0.3", "inf"),
    "never closed": table("time,kwh,note", lambda t, at: f"{t},0.1," + '"open' * (at == 5)),
    "offset from UTC": GOOD.replace("03:00:00", "03:00:00+01:00"),
    "--column": table("time,Billed consumption kWh,Corrected consumption kWh", lambda t, at: f"{t},0.1,0.2"),
    "7 minutes apart": table("time,kwh", lambda t, at: f"{t},0.1", step=timedelta(minutes=7)),
    "monthly": table("from,to,kwh", lambda t, at: f"{t:%F},{t + timedelta(30):%F},300", 5, timedelta(30)),
    "--date-order": table("date,kwh", lambda t, at: f"01/{at + 1:02}/2024,300", 12),
    "overlap": table("from,to,kwh", lambda t, at: f"{t},{t + timedelta(hours=1 - at % 2 / 2)},0.1"),
    "gas": table("time,Gas (kWh)", lambda t, at: f"{t},0.1"),
    "entities": BOMB,
    "48 values": NEM12.replace("0.5,", "", 1),
    "duplicate": NEM12 + NEM12.replace("0.5", "0.6"),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refusal_names_the_cause(cli, cause):
    Path("file").write_text(REFUSED[cause])
    status, out, err = cli("inspect", "file")
    assert (status, out) == (2, "")
    assert cause in err


@pytest.mark.parametrize(
    ("hints", "cause"),
    [
        ({"unit": "W"}, "in kWh, but --unit says W"),
        ({"timezone": "../etc"}, "not known"),
        ({"column": "power"}, "1 'meter', 2 'time', 3 'kwh'"),
        ({"from": "2025-01-01"}, "no readings between"),
        ({"from": "2024-01-16", "to": "2024-01-15"}, "lies after"),
    ],
)
def test_hints_that_do_not_fit(tmp_path, hints, cause):
    (tmp_path / "file").write_text(GOOD)
    with pytest.raises(AuditError, match=cause):
        read(tmp_path / "file", **hints)


def test_from_and_to_choose_whole_days_and_leave_out_a_stray_stamp(tmp_path):
    text = table("Interval end,kwh", lambda t, at: f"{t + timedelta(minutes=30)},{at % 48}", 144)
    (tmp_path / "file").write_text(text + "9999-12-31 00:00:00,1\n1970-01-01 00:00:00,1")
    found = read(tmp_path / "file", from_date="2024-01-16", to_date="2024-01-16")
    assert found.first_day == date(2024, 1, 16)
    np.testing.assert_array_equal(found.kwh, [[np.arange(48)]])


def test_a_huge_and_nearly_empty_array_is_not_allocated(tmp_path):
    (tmp_path / "file").write_text(GOOD + "".join(f"N{at},{2001 + at % 24}-01-01 00:00:00,1\n" for at in range(5000)))
    with pytest.raises(AuditError, match="nearly empty"):
        read(tmp_path / "file")


def test_archives_unpack_only_so_far(tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "MAX_UNPACKED_BYTES", 1 << 20)
    content = GOOD.encode() + b"\n" * (8 << 20)
    (tmp_path / "a.gz").write_bytes(gzip.compress(content))
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", content)
    (tmp_path / "deep.gz").write_bytes(gzip.compress(gzip.compress(gzip.compress(gzip.compress(GOOD.encode())))))
    for name in ("a.gz", "a.zip", "deep.gz"):
        with pytest.raises(AuditError, match="past the limit"):
            read(tmp_path / name)


def test_a_cell_in_the_far_corner_of_a_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "time", 1
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(AuditError, match=r"far\.xlsx"):
        read(tmp_path / "far.xlsx")


@pytest.mark.parametrize("body", [GOOD, GOOD.replace("kwh", "value"), GOOD.replace("2024", "x"), GOOD[:15]])
def test_a_preamble_is_never_echoed(cli, body):
    Path("file").write_text("Name,Erika Gabler\nAddress,12 Heidestrasse\nAccount Number,13371337\n\n" + body)
    for words in ((), ("--json",), ("--column", "none")):
        _, out, err = cli("inspect", "file", *words)
        assert not any(secret in out + err for secret in ("Gabler", "Heidestrasse", "13371337"))


def test_only_inspect_names_a_home(tmp_path):
    (tmp_path / "file").write_text(GOOD + "M7,2024-01-15 12:00:00,9")
    with pytest.raises(AuditError, match=r"'M7' has duplicate .* 2024-01-15T12:00"):
        inspect(tmp_path / "file")
    with pytest.raises(AuditError, match="duplicate") as caught:
        read(tmp_path / "file")
    assert "M7" not in str(caught.value)
