"""Installed outside the checkout, the command runs. The libraries are borrowed from this environment."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGES = ("audit", "attacks", "defenses", "reports")
OFFLINE = ("--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir")


def run(folder, *words):
    done = subprocess.run(list(map(str, words)), cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """The working tree as a repository of its own, so that building leaves nothing in the checkout."""
    folder = tmp_path_factory.mktemp("source")
    for name in PACKAGES:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    run(folder, "git", "init")
    run(folder, "git", "add", ".")
    run(folder, "git", "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "Test")
    return folder


@pytest.mark.parametrize(("way", "attack"), [("wheel", "cnn:epochs=1"), ("git", "morph")])
def test_the_installed_command_runs(source, tmp_path, way, attack):
    venv.create(tmp_path / "env")
    libraries = next((tmp_path / "env/lib").glob("*/site-packages"))
    (libraries / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    target = f"git+{source.as_uri()}"
    if way == "wheel":
        run(tmp_path, sys.executable, "-m", "pip", "wheel", *OFFLINE, source)
        target = next(tmp_path.glob("*.whl"))
    run(tmp_path, "env/bin/python", "-m", "pip", "install", *OFFLINE, "--ignore-installed", "--no-compile", target)

    files = [file.relative_to(source) for name in PACKAGES for file in (source / name).rglob("*") if file.is_file()]
    assert [file for file in files if not (libraries / file).exists()] == []
    assert str(libraries) in run(tmp_path, "env/bin/python", "-c", "import audit; print(audit.__file__)")
    run(tmp_path, "env/bin/audit", "run", f"--attack={attack}", "--defense=coarsen", "--households=20", "--days=28")
    assert "**Passed:**" in run(tmp_path, "env/bin/audit", "compare", "audit-out", "audit-out")
    assert "failed with" not in (tmp_path / "audit-out/report.html").read_text()
