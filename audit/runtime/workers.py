"""Processes beside this one, for work that threads would spend waiting for each other.

They talk through pipes, so readings touch no file or socket, and they end with this process. The pools of
`multiprocessing` would run a user's script again, and joblib's restarts a worker whose memory has grown.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from typing import Any

from audit.runtime.threads import in_order

MIN_WORKERS, MAX_WORKERS = 3, 8
THREADS = 2  # of each
THREAD_LIMITS = ("PYTHON_CPU_COUNT", "LOKY_MAX_CPU_COUNT", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")


def spare_workers() -> int:
    """How many workers this machine has the cores for. With few cores, one process keeps them busy."""
    if (os.cpu_count() or 1) < MIN_WORKERS * THREADS:
        return 0
    import joblib  # it knows of a container's share, but takes a moment to import

    count = int(joblib.cpu_count()) // THREADS
    return min(count, MAX_WORKERS) if count >= MIN_WORKERS else 0


def map_in_workers[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], count: int
) -> Iterator[Result]:
    """`function` of each item, in order. What fails in a worker is done here."""

    def there_or_here(item: Item) -> Result:
        try:
            return call(item)
        except WorkerLost:
            return function(item)

    with ThreadPoolExecutor(count) as pool, workers(function, count) as call:
        yield from in_order(lambda item: pool.submit(there_or_here, item), items, count)


class WorkerLost(Exception):
    """The function raised an error there, or the process was killed."""


@contextmanager
def workers[Item, Result](function: Callable[[Item], Result], count: int) -> Iterator[Callable[[Item], Result]]:
    """Gives `function` as `count` threads may call it at once, each in a process. Data bound to it travels once."""
    pickled, started = pickle.dumps(function), [_Worker() for _ in range(count)]
    idle: SimpleQueue[_Worker] = SimpleQueue()
    for each in started:
        idle.put(each)

    def call(item: Any) -> Any:
        worker = idle.get()
        try:
            return worker.call(pickled, item)
        finally:
            idle.put(worker)

    try:
        yield call
    finally:
        for each in started:
            each.process.kill()
        for each in started:
            each.close()


class _Worker:
    def __init__(self) -> None:
        self.has_function = False
        self.process: Any = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # a traceback may quote readings
            env=os.environ | dict.fromkeys(THREAD_LIMITS, str(THREADS)) | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )

    def call(self, pickled_function: bytes, item: Any) -> Any:
        try:
            if not self.has_function:
                self.process.stdin.write(pickled_function)
                self.has_function = True
            pickle.dump(item, self.process.stdin)
            self.process.stdin.flush()
            return pickle.load(self.process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError) as error:
            raise WorkerLost from error

    def close(self) -> None:
        with suppress(BrokenPipeError), self.process:
            pass


def _serve() -> None:
    requests, answers, sys.stdout = sys.stdin.buffer, sys.stdout.buffer, sys.stderr
    function = pickle.load(requests)
    while True:  # until the pipe closes
        pickle.dump(function(pickle.load(requests)), answers)
        answers.flush()


if __name__ == "__main__":
    _serve()
