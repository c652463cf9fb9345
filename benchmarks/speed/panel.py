"""The default panel on the Swiss homes, beside the same audit by an earlier commit of this repository.

The homes are those of `--dataset swiss`, or the file that the variable SWISS_READINGS names.
"""

import json
import math
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from audit.datasets.option import chosen
from benchmarks.speed import ROOT, Timing, timed_python

BASELINE = "0fed24d"
MAIN_SCORES = {"detect": "auc", "locate": "iou", "identify": "top1", "member": "auc"}
WARM_UP = ("--households=30", "--days=14", "--attack=linkage")  # compiles the matching, and indexes the fonts
TARGETS = {"cpu": "2.5×, aim 5×", "cuda": "5×, aim 10×"}
LARGE = ("--households=6000", "--days=56", "--defense=coarsen", "--defense=noise", "--defense=aggregate")

Scores = dict[tuple[str, str, str], float]  # by attack, question and defense


def measure(device: str) -> Iterator[Timing]:
    if not (readings := os.environ.get("SWISS_READINGS")):
        (swiss := chosen("swiss", has_files=False)).provide()
        readings = str(swiss.readings)
    words = (f"--data={Path(readings).resolve()}", "--defense=coarsen", f"--device={device}")
    with TemporaryDirectory() as earlier:
        archive = subprocess.run(["git", "archive", BASELINE], cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
        subprocess.run(["tar", "-x", "-C", earlier], input=archive, check=True)
        (seconds, scores), (earlier_seconds, earlier_scores) = (_audit(tree, words) for tree in (ROOT, Path(earlier)))
    for row, before in earlier_scores.items():
        print(f"{' '.join(row)}: {before:.3f} then, {scores.get(row, math.nan):.3f} now", file=sys.stderr)
    changes = {row: scores[row] - before for row, before in earlier_scores.items() if row in scores}
    worst = min(changes, key=changes.__getitem__)
    task = f"Default panel, Swiss homes, `coarsen` (worst change of a score: {changes[worst]:+.3f}, {' '.join(worst)})"
    yield Timing(task, seconds, f"commit {BASELINE}", earlier_seconds, f"{TARGETS[device]}; no score loses 0.01")
    if device == "cuda":
        task = "Default panel, 6,000 homes over 56 days, `coarsen`, `noise` and `aggregate`"
        yield Timing(task, _audit(ROOT, (*LARGE, "--device=cuda"))[0], target="under 120 s, aim 60 s")


def _audit(tree: Path, words: tuple[str, ...]) -> tuple[float, Scores]:
    """The wall seconds and main scores of `audit run` in this source tree, with no results kept from before."""
    with TemporaryDirectory() as out:
        env = {"PYTHONPATH": str(tree), "XDG_CACHE_HOME": out}
        timed_python("-m", "audit", "run", *WARM_UP, f"--out={out}/warm-up", env=env, cwd=tree)
        seconds, _ = timed_python("-m", "audit", "run", *words, f"--out={out}", env=env, cwd=tree)
        rows = json.loads(Path(out, "results.json").read_text())["results"]
    assert not any("error" in row for row in rows)
    scores = {}
    for row in rows:
        attack, question = row["attack"], row["question"]
        name = "synthnet" if attack.startswith("synthnet") else attack  # its default steps have changed
        scores[name, question, row["defense"]] = row["metrics"][MAIN_SCORES[question]]["value"]
    return seconds, scores
