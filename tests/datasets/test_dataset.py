"""`--dataset`, against a server on loopback. No test here knows the public address."""

import hashlib
import json
import shutil
import threading
from dataclasses import replace
from datetime import date
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
import pytest
import rdata

import audit
from audit.datasets import DATASETS
from audit.datasets.option import by_name
from audit.datasets.swiss import SWISS
from audit.options import RunOptions
from audit.suites import filled_in

HOMES, WEEK = 24, 7 * 96
IDS = np.arange(900, 900 - HOMES, -1, dtype=np.int32)
HEATING = ["heat pump", "heat pump and boiler", "electric heating", "other", "heat pump", None] * (HOMES // 6)
KWH = np.random.default_rng(0).gamma(2, 0.1, (HOMES, 2 * WEEK)).round(3)
QUICK = ("--attack", "mean-load", "--folds", "2")


@pytest.fixture(scope="module")
def made_up(tmp_path_factory):
    """Files shaped as the published ones. The later week comes first, and lists the homes backwards."""
    folder = tmp_path_factory.mktemp("published")
    columns = [f"V{slot + 1:03}" for slot in range(WEEK)]
    first, second = (pd.DataFrame(week, columns=columns).assign(VID=IDS) for week in np.split(KWH, 2, axis=1))
    weeks = {"w45": second[::-1].reset_index(drop=True), "w44": first}
    rdata.write_rda(folder / "elcons_15min.rda", {"elcons_15min": weeks})
    survey = pd.DataFrame({"VID": IDS, "heating_type": pd.array(HEATING, "string[python]")})
    rdata.write_rda(folder / "heatinginfo_15min.rda", {"heatinginfo_15min": survey})
    return folder


@pytest.fixture
def served(tmp_path_factory, monkeypatch):
    """An empty folder, served where the Swiss homes are looked for; and the paths that were asked for."""
    folder, asked = tmp_path_factory.mktemp("served"), []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_GET(self):
            asked.append(self.path)
            super().do_GET()

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setitem(DATASETS, "swiss", replace(SWISS, url=f"http://127.0.0.1:{server.server_port}/"))
        yield folder, asked
        server.shutdown()


@pytest.fixture
def swiss(served, made_up, monkeypatch):
    """The made-up homes under the name `swiss`."""
    shutil.copytree(made_up, served[0], dirs_exist_ok=True)
    hashes = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in made_up.iterdir()}
    monkeypatch.setitem(DATASETS, "swiss", replace(DATASETS["swiss"], sha256=hashes))
    return DATASETS["swiss"]


def test_the_published_files_give_the_known_readings_and_labels(served, shared):
    for path in (shared / "data/swiss_source").iterdir():
        shutil.copy(path, served[0])
    ours, known = audit.read(dataset="swiss"), audit.read(shared / "data/swiss.parquet")
    assert (ours.first_day, ours.ids.tolist()) == (known.first_day, known.ids.tolist())
    assert np.array_equal(ours.kwh, known.kwh)
    pd.testing.assert_frame_equal(pd.read_csv(SWISS.labels), pd.read_csv(shared / "data/swiss_labels.csv"))


def test_it_is_fetched_once_and_credited_every_time(swiss, served, caplog):
    for uses in (1, 2):
        readings = audit.read(dataset="swiss")
        assert caplog.text.count("University of Bamberg") == uses
    assert sorted(served[1]) == ["/elcons_15min.rda", "/heatinginfo_15min.rda"]
    assert (readings.first_day, readings.ids.tolist()) == (date(2018, 10, 29), sorted(map(str, IDS)))
    assert np.array_equal(readings.kwh.reshape(HOMES, -1), KWH[::-1].astype(np.float32))
    assert np.array_equal(pd.read_csv(swiss.labels).has_heat_pump[:6], [1, 1, 0, 0, 1, np.nan], equal_nan=True)


def test_a_wrong_hash_is_refused_and_nothing_is_kept(swiss, served):
    for path in served[0].iterdir():
        path.write_bytes(path.read_bytes() + b"\0")
    with pytest.raises(audit.AuditError, match="wrong hash"):
        audit.read(dataset="swiss")
    assert not list(swiss.folder.iterdir())


def test_out_of_reach_it_says_where_the_files_go_and_then_takes_them(swiss, served, made_up, cli):
    for path in served[0].iterdir():
        path.unlink()
    status, _, errors = cli("inspect", "--dataset", "swiss")
    assert status == 2
    assert all(part in errors for part in (str(swiss.folder), swiss.url, *swiss.sha256, *swiss.sha256.values()))

    for name in swiss.sha256:
        (swiss.folder / name).write_text("A page that a proxy sent.")
    assert "is not the published file" in cli("inspect", "--dataset", "swiss")[2]

    shutil.copytree(made_up, swiss.folder, dirs_exist_ok=True)
    status, output, _ = cli("inspect", "--dataset", "swiss", "--json")
    assert (status, json.loads(output)["households"]) == (0, HOMES)


@pytest.mark.parametrize(
    ("words", "truth", "secrets"),
    [
        ((), "labelled", ["heat-pump"]),
        (("--secret", "heat-pump"), "labelled", ["heat-pump"]),
        (("--secret", "pool"), "planted", ["pool"]),
        (("--secret", "heat-pump", "--secret", "away"), "planted", ["heat-pump", "away"]),
    ],
)
def test_run_takes_the_labels_unless_another_secret_is_named(swiss, cli, tmp_path, caplog, words, truth, secrets):
    assert cli("run", "--dataset", "swiss", *QUICK, *words)[0] == 0
    text = (tmp_path / "audit-out/results.json").read_text()
    record = json.loads(text)
    assert (record["data"]["truth"], list(record["data"]["secrets"])) == (truth, secrets)
    assert "--dataset swiss" in record["command"]
    assert str(swiss.folder) not in text
    assert caplog.text.count(swiss.credit) == 1


def test_the_other_commands_take_it(swiss, cli, tmp_path, caplog):
    commands = [
        "simulate --secret ev --out homes",
        "train --attack mean-load --out model",
        "predict model --out found",
        "plan",
        "plan --by heating_type",
        "protect --defense aggregate:by=heating_type,size=4 --accept-risk public --out release.csv",
    ]
    for uses, command in enumerate(commands, 1):
        status, _, errors = cli(*command.split(), "--dataset", "swiss")
        assert status == 0, errors
        assert caplog.text.count(swiss.credit) == uses
    assert len(pd.read_csv(tmp_path / "homes/labels.csv")) == len(pd.read_csv(tmp_path / "found/scores.csv")) == HOMES
    assert audit.predict("model", dataset="swiss", out="again")["scored"] == HOMES
    assert audit.inspect(dataset="swiss")["households"] == HOMES
    assert cli("predict", "model", "--out", "after", swiss.readings)[0] == 0


def test_a_suite_may_name_it_and_typed_data_replace_each_other(swiss, cli, tmp_path, caplog):
    (tmp_path / "public.toml").write_text('dataset = "swiss"')
    (tmp_path / "own.toml").write_text('data = "own.csv"\nlabels = "labels.csv"')
    assert cli("run", "--suite", "public.toml", *QUICK)[0] == 0
    assert caplog.text.count(swiss.credit) == 1
    assert RunOptions(**filled_in({"suite": "public.toml", "data": "own.csv"})[0]).inputs()[:2] == ["own.csv", None]
    for suite, labels in (("own.toml", swiss.labels), ("pool-paper", None)):
        options = RunOptions(**filled_in({"suite": suite, "dataset": "swiss"})[0])
        assert (options.data, options.labels, options.days) == ((swiss.readings,), labels, None)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run --dataset swiss --data own.csv", "one or the other"),
        ("inspect own.csv --dataset swiss", "one or the other"),
        ("predict model --dataset dutch --out found", "must be one of swiss"),
        ("inspect", "or public homes with --dataset"),
    ],
)
def test_a_mistake_is_refused_before_any_download(served, cli, words, message):
    status, _, errors = cli(*words.split())
    assert (status, message in errors, served[1]) == (2, True, [])


def test_python_refuses_files_beside_it(served):
    with pytest.raises(audit.AuditError, match="one or the other"):
        audit.read("own.csv", dataset="swiss")
    with pytest.raises(audit.AuditError, match="one or the other"):
        audit.run(data=pd.DataFrame(), dataset="swiss")
    assert not served[1]


def test_a_printed_command_names_it_in_place_of_its_files():
    readings, labels = str(SWISS.readings), str(SWISS.labels)
    for files in ([readings], ["--data", readings], [readings, "--labels", labels]):
        assert by_name(["audit", "x", *files, "--out", "y"]) == ["audit", "x", "--out", "y", "--dataset", "swiss"]
    assert by_name(own := ["audit", "x", "own.csv", "--labels", labels]) == own
