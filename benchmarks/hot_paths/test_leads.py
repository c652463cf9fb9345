"""A fast path fails when it has lost most of its lead. Both sides are timed in CPU seconds, in one run."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from benchmarks.hot_paths import paths

# How many times faster than its baseline each path usually is, on one core.
LEADS: dict[Callable[[Path], paths.Pair], float] = {
    paths.cnn_step: 13,
    paths.dp_sgd_step: 10,
    paths.read_csv: 1.5,
    paths.coarsen: 60,
    paths.bootstrap: 80,
}
KEPT_SHARE = 0.25  # of the lead; generous, since leads differ between processors
ROUNDS = 6  # of the baseline, and twice as many of ours: enough to outlast a slow spell of the machine


def _cpu_seconds(work: paths.Work) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


@pytest.mark.benchmark(timer=time.process_time)
@pytest.mark.parametrize("path", LEADS, ids=lambda path: path.__name__)
def test_lead(path: Callable[[Path], paths.Pair], benchmark: Any, tmp_path: Path, capsys: Any) -> None:
    ours, baseline = path(tmp_path)
    benchmark.pedantic(ours, rounds=2 * ROUNDS, warmup_rounds=1)
    baseline_seconds = min(_cpu_seconds(baseline) for _ in range(ROUNDS))
    lead, least = baseline_seconds / benchmark.stats["min"], 1 + KEPT_SHARE * (LEADS[path] - 1)
    benchmark.extra_info.update(baseline_seconds=baseline_seconds, lead=lead)
    with capsys.disabled():
        print(f"\n{path.__name__}: {lead:.1f}× its baseline of {baseline_seconds:.3f} s; fails under {least:.1f}×")
    assert lead >= least
