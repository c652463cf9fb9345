import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from types import ModuleType

import pytest

from audit.plugins.digests import code_digest, source_digest
from audit.plugins.packages import ROOT
from audit.plugins.specs import defenses_from

FILES = {
    "mine.py": """
import audit, base_of_mine

class Mine(base_of_mine.Base):
    table: str = audit.param("table.csv", "A file.")

    def apply(self, readings, noise, groups=None):
        from helpers_of_mine import factor
        return readings.with_kwh(factor.FACTOR * readings.kwh)
""",
    "base_of_mine.py": "import audit\nclass Base(audit.Defense):\n    names = {'a', 'b', 'c', 'd'}\n    level = 1\n",
    "helpers_of_mine/__init__.py": "",
    "helpers_of_mine/factor.py": "from .deeper import FACTOR\n",
    "helpers_of_mine/deeper.py": "FACTOR = 0\n",
    "table.csv": "1\n",
    "unrelated.py": "",
}
CELL = """
import numpy as np, audit
WEIGHTS, LEVEL = np.zeros(3), 0

def scaled(kwh):
    return LEVEL * WEIGHTS[0] * kwh

class Mine(audit.Defense):
    offset = 0
    kw: float = audit.param(1.0, "A parameter.")

    @property
    def kind(self):
        return "series"

    def apply(self, readings, noise, groups=None):
        super().groups(2, {})
        return readings.with_kwh(scaled(readings.kwh) + self.offset)
"""


def digest(spec):
    return code_digest(defenses_from([spec])[0])


def in_another_process(folder, *specs):
    script = "import sys; from audit.plugins import digests, specs\n"
    script += "print(*(digests.code_digest(each) for each in specs.defenses_from(sys.argv[1:])))"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(folder), str(ROOT)])}
    command = [sys.executable, "-c", script, *specs]
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, check=True, text=True
    ).stdout.split()


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    sys.modules.pop("base_of_mine", None)


@pytest.mark.parametrize("name", FILES)
def test_it_follows_a_plug_ins_file_its_bases_its_imports_and_the_files_that_it_names(project, name):
    first = digest("coarsen+mine.py:Mine")
    Path(name).write_text(FILES[name] + "2\n")
    assert (digest("coarsen+mine.py:Mine") == first) == (name == "unrelated.py")


def test_a_resumed_audit_does_not_keep_rows_from_before_an_edit(project):
    (defense,) = defenses_from(["mine.py:Mine"])
    first = source_digest(defense)
    Path("helpers_of_mine/deeper.py").write_text("FACTOR = 1")
    assert source_digest(defense) not in (first, None)


def test_it_is_of_the_code_that_ran_and_the_same_in_any_process(project):
    assert in_another_process(project, "mine.py:Mine") == [digest("mine.py:Mine")]
    Path("base_of_mine.py").write_text(FILES["base_of_mine.py"].replace("level = 1", "level = 22"))
    assert in_another_process(project, "mine.py:Mine") != [digest("mine.py:Mine")]  # here the old base still runs


def from_a_notebook(monkeypatch, text):
    monkeypatch.setitem(sys.modules, "notebook", notebook := ModuleType("notebook"))
    exec(compile(text, f"<cell {len(text)}>", "exec"), vars(notebook))
    return notebook


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("WEIGHTS, LEVEL =", "# a comment\n\nUNUSED = 1\nWEIGHTS, LEVEL =", True),
        ("np.zeros(3), 0", "np.zeros(3), 1", False),
        ("np.zeros", "np.ones", False),
        ("LEVEL * WEIGHTS", "LEVEL + WEIGHTS", False),
        ("offset = 0", "offset = 1", False),
        ('"series"', '"detached"', False),
        ("scaled(readings.kwh) +", "readings.kwh +", False),
    ],
)
def test_a_class_from_a_notebook_goes_by_its_code_and_the_values_that_it_uses(monkeypatch, old, new, same):
    first = digest(from_a_notebook(monkeypatch, CELL).Mine)
    assert first is not None
    assert (digest(from_a_notebook(monkeypatch, CELL.replace(old, new)).Mine) == first) == same


def test_a_value_that_cannot_be_read_gives_no_digest(monkeypatch):
    notebook = from_a_notebook(monkeypatch, CELL)
    notebook.LEVEL = threading.Lock()
    assert digest(notebook.Mine) is None


def test_a_built_in_defense_goes_by_its_own_code_and_not_by_the_rest_of_the_package(tmp_path):
    for package in ("audit", "defenses"):
        shutil.copytree(ROOT / package, tmp_path / package, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("defenses/aggregate.py", "defenses/__init__.py", "audit/harness/run.py", "audit/contracts/attack.py"):
        (tmp_path / name).write_text((ROOT / name).read_text() + "# changed\n")
    specs = "coarsen", "noise+round", "dp", "coarsen+aggregate"
    same = [there == digest(spec) for spec, there in zip(specs, in_another_process(tmp_path, *specs), strict=True)]
    assert same == [True, True, False, False]
