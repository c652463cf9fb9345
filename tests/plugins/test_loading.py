"""Plug-ins from files and packages, and users' modules that share a name with ours."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import cloudpickle
import pytest

import audit
from audit.plugins import registry
from audit.plugins.digests import source_digest
from audit.plugins.specs import attacks_from, defenses_from

SMALL = ("--households", 40, "--days", 7, "--folds", 2, "--device", "cpu")
PLUG_INS = """
from __future__ import annotations
import sys
from dataclasses import dataclass
from audit import Attack, Defense, param

@dataclass
class Helper:
    scale: float = 1.0

class Peak(Attack):
    power: float = param(1.0, "Exponent.")

    def detect(self, release):
        return release.filled_kw().max((1, 2)) ** self.power * Helper().scale

class Raises(Attack):
    def detect(self, release):
        raise RuntimeError("private words")

class Exits(Attack):
    def detect(self, release):
        sys.exit(0)

class Halve(Defense):
    def apply(self, readings, noise, groups=None):
        return readings.with_kwh(readings.kwh / 2)

class Crashes(Defense):
    def apply(self, readings, noise, groups=None):
        raise RuntimeError("private words")

class Impostor(Halve):
    name = "none"
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "attacks.py").write_text(PLUG_INS)
    return tmp_path / "attacks.py"


def test_a_file_named_attacks_runs_and_leaves_no_trace(cli, file):
    path, modules = sys.path[:], set(sys.modules)
    status, _, _ = cli("run", "--attack", "attacks.py:Peak:power=1/2", "--defense", "attacks.py:Halve+coarsen", *SMALL)
    rows = audit.Results.load("audit-out").record["results"]
    assert status == 0
    assert {"Peak:power=1", "Peak:power=2"} < {row["attack"] for row in rows if row["metrics"]}
    assert {row["defense"] for row in rows} == {"none", "Halve+coarsen:minutes=60"}
    assert sys.path == path
    assert not [name for name in set(sys.modules) - modules if "plugin_" in name]
    assert not (file.parent / "__pycache__").exists()


def test_a_plug_in_that_fails_costs_only_its_own_rows(cli, file):
    attacks = [f"--attack=attacks.py:{name}" for name in ("Raises", "Exits", "Peak")]
    status, output, _ = cli("run", *attacks, "--defense=attacks.py:Crashes", "--require-holds", *SMALL)
    results = audit.Results.load("audit-out")
    errors = {(row["attack"], row["defense"]): row.get("error") for row in results.record["results"]}
    assert (status, results.verdicts["Crashes"]) == (1, "inconclusive")
    assert errors["Raises", "none"] == errors["Peak:power=1", "Crashes"] == "RuntimeError"
    assert (errors["Exits", "none"], errors["Peak:power=1", "none"]) == ("SystemExit", None)
    assert "failed with RuntimeError" in output
    assert "private words" not in json.dumps(results.record)


@pytest.mark.parametrize(
    ("source", "spec", "message"),
    [
        (PLUG_INS, "--attack=missing.py:Peak", "There is no file missing.py"),
        (PLUG_INS, "--attack=mine.py:Absent", "has no class named Absent"),
        (PLUG_INS, "--attack=mine.py", "Name the class too"),
        (PLUG_INS, "--attack=mine.py:Halve", "not a subclass of audit.Attack"),
        (PLUG_INS, "--attack=mine.py:sys", "not a subclass of audit.Attack"),
        (PLUG_INS, "--defense=mine.py:Impostor", "Give it a name of its own"),
        ("def (", "--attack=mine.py:Peak", "failed to load: SyntaxError"),
        ("raise SystemExit(0)", "--attack=mine.py:Peak", "failed to load: SystemExit"),
    ],
    ids=range(8),
)
def test_a_bad_plug_in_gets_one_message(cli, source, spec, message):
    Path("mine.py").write_text(source)
    status, _, errors = cli("run", spec)
    assert (status, errors.count("\n")) == (2, 1)
    assert message in errors


def test_a_package_adds_names_but_replaces_none(tmp_path, monkeypatch):
    (tmp_path / "their_package.py").write_text(PLUG_INS)
    (tmp_path / "theirs-1.dist-info").mkdir()
    (tmp_path / "theirs-1.dist-info/METADATA").write_text("Name: theirs\nVersion: 1\n")
    (tmp_path / "theirs-1.dist-info/entry_points.txt").write_text(
        "[meter_audit.attacks]\npeak = their_package:Peak\nmean-load = their_package:Raises\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    theirs, ours = attacks_from(["peak:power=2", "mean-load"])
    assert (theirs.spec, type(ours).__name__) == ("peak:power=2", "MeanLoad")
    assert "peak" in registry.names("attack")


def test_a_class_from_a_file_travels_without_the_file(file):
    sent = cloudpickle.dumps(attacks_from([f"{file}:Peak:power=3"])[0])
    file.unlink()
    assert b"detect" in sent
    assert pickle.loads(sent).clone().spec == "Peak:power=3"


def test_the_typed_spec_makes_the_same_defense_again(file):
    defense = defenses_from([f"{file}:Halve+coarsen"])[0]
    assert registry.typed(defense) == f"{file}:Halve+coarsen:minutes=60"


def test_the_source_digest_follows_the_file(file):
    def digest():
        return source_digest(defenses_from([f"coarsen+{file}:Halve"])[0])

    first = digest()
    assert first == digest()
    file.write_text(PLUG_INS.replace("/ 2", "/ 3"))
    assert digest() not in (first, None)
    assert source_digest(type("InANotebook", (audit.Attack,), {"__module__": "cell"})()) is None


def python(folder, *words):
    done = subprocess.run([sys.executable, *map(str, words)], cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def test_modules_in_the_working_folder_are_never_run(tmp_path):
    for name in ("attacks", "defenses", "reports"):
        (tmp_path / f"{name}.py").write_text("raise RuntimeError('shadowed')")
    python(tmp_path, "-m", "audit", "run", "--attack", "mean-load", "--defense", "coarsen", *SMALL)
    assert (tmp_path / "audit-out/report.html").exists()


def test_a_script_keeps_its_own_modules(file):
    (file.parent / "reports.py").write_text("TITLE = 'mine'")
    (file.parent / "script.py").write_text(
        "from audit import run\n"
        "import attacks, reports\n"
        "results = run(attacks=[attacks.Peak], households=40, days=7, device='cpu', out='out')\n"
        "from attacks import Peak\n"
        "assert Peak is attacks.Peak and reports.TITLE == 'mine'\n"
        "assert all(row['metrics'] for row in results.record['results'])\n"
    )
    python(file.parent, "script.py")
    assert (file.parent / "out/report.html").exists()
