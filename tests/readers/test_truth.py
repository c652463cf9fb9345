from datetime import date

import numpy as np
import pandas as pd
import pytest

from audit.data.readings import Readings
from audit.data.writers import RUNS_HEADER, run_rows, write_rows
from audit.errors import AuditError
from audit.hints import FileOptions
from audit.options import DataOptions
from audit.readers import Labels, read_runs
from audit.study.loading import prepare_study

FLEET = Readings(np.zeros((4, 2, 24)), ["007", "07", "=1+1", "Süd"], date(2024, 7, 13))


@pytest.fixture
def file(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "file.csv").write_text(text, encoding)
        return tmp_path / "file.csv"

    return write


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("household_id,has_pool\n007,1\n07,0\n'=1+1,\nSüd,1.00E+00\nother,1", "utf-8-sig"),
        ("Umfrage 2024\n\nhas_pool;Zählpunkt\r\nja;007\r\nNEIN;07\r\nk.A.;=1+1\r\nWAHR; Süd ", "cp1252"),
        ('household_size\tMeter ID\tHas Pool\n3\t="007"\tY\n2\t07\tfalse\n1\tSüd\tTRUE\n3\t007\tyes', "utf-16"),
    ],
)
def test_labels_as_people_write_them(file, text, encoding):
    labels = Labels(file(text, encoding), FLEET.ids)
    np.testing.assert_array_equal(labels.yes_no("has_pool"), [1, 0, np.nan, 1])
    assert len(labels.yes_no_columns) == 1


def test_labels_from_a_frame_that_lost_its_leading_zeros():
    frame = pd.DataFrame({"household_id": [7.0, 12.0, 30.0], "ev": [True, False, None], "area": ["N", None, "S"]})
    labels = Labels(frame, np.array(["007", "07", "012", "030"], object))
    np.testing.assert_array_equal(labels.yes_no("ev"), [np.nan, np.nan, 0, np.nan])  # 7 could be either home
    assert labels.text("area").tolist() == ["", "", "", "S"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("household_id,pool\n1,yes\n2,no", "match no home"),
        ("name,pool\n007,yes", "household_id"),
        ("household_id,ev\n007,yes", "no column 'pool'. Its columns: ev"),
        ("household_id,pool\n007,maybe", "'maybe'"),
        ("household_id,pool\n007,yes\n007,no", "duplicate"),
        ("household_id,pool,pool\n007,yes,no", "two columns"),
        ("household_id,pool\n007,yes\n07,no,yes", "more cells"),
    ],
)
def test_labels_refused(file, text, cause):
    with pytest.raises(AuditError, match=cause):
        Labels(file(text), FLEET.ids).yes_no("pool")


def hours_on(source, rows=(0,), **hints):
    on, named = read_runs(source, FLEET, np.array(rows), FileOptions(**hints))
    return [np.flatnonzero(home).tolist() if is_named else None for home, is_named in zip(on, named, strict=True)]


def test_our_own_runs_come_back(tmp_path):
    on = np.random.default_rng(0).random(FLEET.kwh.shape) < 0.3
    with (tmp_path / "runs.csv").open("wb") as out:
        write_rows(out, [RUNS_HEADER, *run_rows(FLEET, on)])
    rows = np.array([3, 2, 0])
    np.testing.assert_array_equal(read_runs(tmp_path / "runs.csv", FLEET, rows, FileOptions())[0], on[rows])


def test_a_slot_is_on_when_runs_cover_half_of_it(file):
    spans = ["01:30,02:29", "05:00,05:15", "05:40,05:55", "08:00,08:20", "08:05,08:25", "23:00,01:00"]
    text = "id,date,start,end\n" + "".join(f"007,13/07/2024,{span}\n" for span in spans) + "07,,,"
    assert hours_on(file(text), rows=(0, 1, 2)) == [[1, 5, 23, 24], [], None]


def test_runs_that_all_start_at_midnight(file):
    assert hours_on(file("household_id,start,end\n007,2024-07-14 00:00,2024-07-14 02:00")) == [[24, 25]]


@pytest.mark.parametrize("stamps", ["13.07.2024 09:00;13.07.2024 11:00", "2024-07-13T07:00Z;2024-07-13T09:00Z"])
def test_runs_go_to_standard_time(file, stamps):
    assert hours_on(file(f"Haushalt;von;bis\n007;{stamps}"), timezone="Europe/Vienna") == [[8, 9]]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("8,2024-07-13 09:00,2024-07-13 10:00", "no home"),
        ("007,2024-07-13 09:00,2024-07-13 08:00", "ends before"),
        ("007,2023-07-13 09:00,2023-07-13 10:00", "period"),
        ("007,07/08/2024 09:00,07/08/2024 10:00", "--date-order"),
        ("007,2024-07-13 09:00,2024-07-13 10:00\n07,2024-07-13 09:00,", "lacks"),
        ("007,morning,noon", "start and end"),
    ],
)
def test_runs_refused(file, row, cause):
    with pytest.raises(AuditError, match=cause):
        hours_on(file(f"household_id,start,end\n{row}"))


def test_ids_match_in_another_spelling_and_the_rest_are_counted(file, caplog):
    ids = np.array(["sim-01", "sim-02", "sim-03", "'1099"], object)
    labels = Labels(file("household_id,pool\nSIM-01,1\nsim_02,0\nsim-03,1\n1099.0,0\nsim-09,1"), ids)
    np.testing.assert_array_equal(labels.yes_no("pool"), [1, 0, 1, 0])
    assert labels.unmatched_rows == 1
    assert caplog.messages == ["Rows of --labels that match no home in the readings, left out: 1 of 5."]


def test_ids_that_could_be_two_homes_do_not_match(file):
    labels = Labels(file("household_id,pool\nAB,1\nxY,0\nXy,1"), np.array(["aB", "Ab", "xY"], object))
    np.testing.assert_array_equal(labels.yes_no("pool"), [np.nan, np.nan, 0])


def test_runs_that_match_no_home_are_counted(file):
    rows = "".join(f"{name},2024-07-13 01:00,2024-07-13 02:00\n" for name in ("SÜD", "Nord", "Nord"))
    quality = {}
    on, _ = read_runs(file(f"household_id,start,end\n{rows}"), FLEET, np.array([3]), FileOptions(), quality)
    assert (np.flatnonzero(on).tolist(), quality) == ([1], {"unmatched_runs": 2})


@pytest.mark.parametrize(
    ("options", "secrets"),
    [
        ({}, ["heating=none", "heating=oil", "heating=gas"]),
        ({"label_columns": "heating"}, ["heating=none", "heating=oil", "heating=gas"]),
        ({"label_columns": "heating=gas"}, ["heating=gas"]),
        ({"secrets": "heating=gas"}, ["heating=gas"]),
    ],
)
def test_several_classes_are_each_set_against_the_rest(options, secrets):
    homes = Readings(np.ones((6, 2, 24)), list("abcdef"), date(2024, 7, 13))
    labels = pd.DataFrame({"household_id": homes.ids, "heating": ["Gas", "gas", "oil", "None", "unknown", "gas"]})
    study = prepare_study(DataOptions(data=homes, labels=labels, **options))
    assert list(study.cases) == secrets
    np.testing.assert_array_equal(study.cases["heating=gas"].truth.labels, [1, 1, 0, 0, np.nan, 1])
