"""The README and docs/ as tests.

A page's `sh` and `python` blocks run in order in one folder, which starts with readings.parquet, readings.csv,
labels.csv and runs.csv. A command must exit 0, unless it ends in a comment such as `# exits 1`. A block whose first
line is `# name.ext` is saved under that name. In `console` blocks, `$ audit` commands are only parsed.
"""

import re
import shlex
import shutil
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

import pandas as pd
import pytest

import audit
from audit.cli import COMMANDS, main
from audit.options import DataOptions
from audit.parameters import Parametrised
from audit.plugins import specs
from audit.study import loading

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
SIZES = {"households": 60, "days": 28, "folds": 2}
EFFORT = ("epochs", "steps", "shadows")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    audit.simulate(households=SIZES["households"], days=SIZES["days"], out=folder)
    pd.read_parquet(folder / "readings.parquet").to_csv(folder / "readings.csv", index=False)
    return folder


@pytest.fixture
def shrunk(monkeypatch):
    """Every command as it is written, but on little data and with little training."""
    set_params = Parametrised.set_params

    def set_small(self, **given):
        set_params(self, **given)
        least = {name: self.params[name].low or 1 for name in EFFORT if name in self.params}
        for name, most in (SIZES if isinstance(self, DataOptions) else least).items():
            if getattr(self, name, None):
                setattr(self, name, min(getattr(self, name), most))
        return self

    monkeypatch.setattr(Parametrised, "set_params", set_small)
    monkeypatch.setattr(loading, "SIMULATED_HOUSEHOLDS", SIZES["households"])
    monkeypatch.setattr(loading, "SIMULATED_DAYS", SIZES["days"])


def commands(block):
    """The words of each line, and the exit status that it expects."""
    for line in block.replace("\\\n", " ").splitlines():
        expected = re.search(r"# exits (\d)", line)
        if words := shlex.split(line, comments=True):
            yield words, int(expected[1]) if expected else 0


@each_page
def test_examples_run(page, sample, shrunk, cli, tmp_path, monkeypatch, caplog):
    shutil.copytree(sample, tmp_path, dirs_exist_ok=True)
    script = ModuleType("example")
    monkeypatch.setitem(sys.modules, "example", script)
    for language, block in BLOCK.findall(page.read_text()):
        if file := re.match(r"# ([\w-]+\.[a-z]+)\n", block):
            Path(file[1]).write_text(block)
        elif language == "python":
            exec(compile(block, page.name, "exec"), vars(script))
        elif language == "sh":
            for words, expected in commands(block):
                assert words[0] == "audit", f"Only audit commands run, so {words} belongs in a console block."
                status, _, errors = cli(*words[1:])
                assert status == expected, f"{shlex.join(words)}\n{errors}"
    assert not re.search("failed on|has no picture", caplog.text), caplog.text


@each_page
def test_commands_that_are_only_shown_parse(page, monkeypatch):
    def find_components(options):
        for make, name in ((specs.attacks_from, "attacks"), (specs.defenses_from, "defenses")):
            make(spec for spec in getattr(options, name, ()) if spec != "panel" and ".py:" not in spec)
        return 0

    monkeypatch.setattr("audit.datasets.Dataset.provide", lambda _: None)  # no test may fetch anything
    for name in COMMANDS:
        monkeypatch.setattr(import_module(f"audit.cli.{name}"), "main", find_components)
    shown = "".join(block for language, block in BLOCK.findall(page.read_text()) if language in ("console", "yaml"))
    for line in re.findall(r"^(?:\$| +(?:- )?run:) audit ([^|>\n]*)", shown.replace("\\\n", " "), re.MULTILINE):
        assert main(shlex.split(line, comments=True)) == 0, line


@each_page
def test_links_resolve(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", BLOCK.sub("", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_a_new_attack_or_defense_takes_under_25_lines():
    blocks = [block for _, block in BLOCK.findall((ROOT / "docs/extending.md").read_text())]
    plug_ins = [block for block in blocks if re.match(r"# my_\w+\.py", block)]
    assert len(plug_ins) >= 2
    assert max(block.count("\n") for block in plug_ins) < 25
