import os
from pathlib import Path

import pytest

from audit.cli import main

SHARED = Path(__file__).parents[2] / "shared"
# Each test has a cache of its own, but Matplotlib takes seconds to list the fonts again.
os.environ.setdefault("MPLCONFIGDIR", str(Path(__file__).parents[1] / "build/matplotlib"))


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a GPU")


@pytest.fixture(autouse=True)
def _own_state_folder(tmp_path_factory, monkeypatch):
    """`audit protect` remembers releases there, and `audit run` its controls."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


@pytest.fixture
def shared():
    """The folder of public data beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("needs the public data")
    return SHARED


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs `audit` in an empty folder, and gives its exit status, output and errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")

    def run(*words):
        status = main([str(word) for word in words])
        return status, *capsys.readouterr()

    return run
