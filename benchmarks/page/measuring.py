"""Running a benchmark, or an audit, and noting on what and when."""

import json
import platform
import re
import shlex
import subprocess
import sys
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from benchmarks.page.records import ROOT, Measurement, trimmed


def measure(command: str, output: Path | None = None, **facts: Any) -> Measurement:
    """With `output`, the command has run already, and that file is what it printed or its results.json."""
    text = output_of(shlex.split(command)) if output is None else output.read_text("utf-8")
    found: dict[str, Any] = {
        "effort": "standard",
        "hardware": _cpu(),
        "date": date.today().isoformat(),
        "commit": facts.get("commit") or _commit(),
    }
    if text.startswith("{"):
        record = json.loads(text)
        found |= {"effort": record["effort"], "results": trimmed(record)}
    elif re.search(r"^\|[-:| ]+\|$", text, re.MULTILINE):
        found["markdown"] = _set_apart(text.strip())
    else:
        raise SystemExit(f"Nothing is stored, since the command printed no Markdown table:\n{text}")
    return Measurement(command, **found | facts)


def output_of(words: list[str]) -> str:
    """What the command prints, or for `audit run` its results.json. `python` and `audit` are this environment's."""
    program = {"python": [sys.executable], "audit": [sys.executable, "-m", "audit"]}.get(words[0], words[:1])
    with TemporaryDirectory() as folder:
        is_audit = (Path(words[0]).name, words[1:2]) == ("audit", ["run"])
        out = ["--out", folder] if is_audit else []
        done = subprocess.run([*program, *words[1:], *out], cwd=ROOT, stdout=subprocess.PIPE, text=True)
        print(done.stdout)
        if done.returncode:
            raise SystemExit(f"Nothing is stored, since the command ended with status {done.returncode}.")
        return Path(folder, "results.json").read_text("utf-8") if is_audit else done.stdout


def _set_apart(text: str) -> str:
    """Markdown takes a line right under a table for one more row."""
    return re.sub(r"(^\|.*\n(?=[^|\n])|^[^|\n].*\n(?=\|))", r"\1\n", text, flags=re.MULTILINE)


def _cpu() -> str:
    info = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", info.read_text()) if info.exists() else []
    return f"{psutil.cpu_count()} cores of {next(iter(names), platform.machine())}"


def _commit() -> str:
    return subprocess.check_output(["git", "rev-parse", "--short", "HEAD"], cwd=ROOT, text=True).strip()
