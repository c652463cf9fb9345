"""Running pieces of work on a Dask cluster."""

import logging
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

import audit
from audit.errors import AuditError
from audit.runtime.threads import in_order

_ONE_AT_A_TIME = threading.Lock()  # a piece uses all of its worker's cores, or its whole GPU


def map_on_cluster[Item, Result](
    scheduler: str, function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """`function` of each item, in order, with only a few items under way at any time."""
    with connected(scheduler) as client:
        yield from in_order(submitter(client, function), items, 2 * len(client.nthreads()))


@contextmanager
def connected(scheduler: str) -> Iterator[Any]:
    """A client of a cluster whose workers run this release. TLS comes from Dask's own configuration."""
    try:
        from distributed import Client, KilledWorker
        from distributed.comm import CommClosedError
    except ImportError:
        raise AuditError('--scheduler needs Dask: pip install "meter-audit[cluster]".') from None
    try:
        client = Client(scheduler, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise AuditError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from None
    with _without_dask_s_log(), client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # see `submitter`
        try:
            client.wait_for_workers(1, timeout=60)
            versions = set(client.run(_version).values())
        except (TimeoutError, ImportError):
            raise AuditError(f"The scheduler at {scheduler} has no worker with meter-audit installed.") from None
        if versions != {audit.__version__}:
            raise AuditError(f"Every worker must run meter-audit {audit.__version__}, not {', '.join(versions)}.")
        try:
            yield client
        except KilledWorker:
            raise AuditError("Several workers died on the same piece of work. They may lack the memory.") from None
        except Exception as error:  # which one depends on what the client was doing at that moment
            if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
                raise
            raise AuditError(f"Lost the Dask scheduler at {scheduler}. Start it, and run this again.") from None


@contextmanager
def _without_dask_s_log() -> Iterator[None]:
    """Dask logs a traceback for each failure that it also raises. With AUDIT_DEBUG it still does."""
    log = logging.getLogger("distributed.client")
    level, debugging = log.level, logging.getLogger("audit").isEnabledFor(logging.DEBUG)
    log.setLevel(level if debugging else logging.CRITICAL)
    try:
        yield
    finally:
        log.setLevel(level)


def _version() -> str:
    return audit.__version__


def submitter(client: Any, function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Submits `function(item)`. The function, with any data bound to it, travels once.

    It goes as a task and is not scattered, since only a task can be sent again after its worker has died.
    """
    shared = client.submit(_Opaque(function).opened, pure=False)
    threads = torch.get_num_threads() if (torch := sys.modules.get("torch")) else None
    return lambda item: client.submit(_on_worker, shared, _Opaque(item), threads, pure=False)


class _Opaque:
    """Keeps Dask from searching a value for tasks, and from spelling it out in a task's name."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def opened(self) -> Any:
        return self.value


def _on_worker(function: Callable[[Any], Any], item: _Opaque, threads: int | None) -> Any:
    from distributed import get_worker

    with _ONE_AT_A_TIME:
        if threads:
            import torch

            torch.set_num_threads(threads)  # sums split over threads round differently, and so would the figures
            if torch.cuda.is_available():
                torch.cuda.set_device(getattr(get_worker(), "audit_rank", 0) % torch.cuda.device_count())
        return function(item.value)


def workers_have_gpus(scheduler: str) -> bool:
    """Whether every worker sees a GPU. Workers on one host are numbered, so that each takes another one."""
    with connected(scheduler) as client:
        workers = client.scheduler_info(n_workers=-1)["workers"]
        hosts = [workers[address]["host"] for address in sorted(workers)]
        ranks = {address: hosts[:at].count(hosts[at]) for at, address in enumerate(sorted(workers))}
        return all(client.run(_enrol, ranks).values())


def _enrol(ranks: dict[str, int], dask_worker: Any) -> bool:
    import torch

    dask_worker.audit_rank = ranks.get(dask_worker.address, 0)
    return torch.cuda.is_available()
