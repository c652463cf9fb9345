"""Working through items in threads."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any


def map_in_threads[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`function` of each item, in order and in bounded memory, with a thread for each core, up to four."""
    threads = min(4, os.cpu_count() or 1)
    with ThreadPoolExecutor(threads) as pool:
        yield from in_order(lambda item: pool.submit(function, item), items, threads + 1)


def in_order[Item](submit: Callable[[Item], Any], items: Iterable[Item], under_way: int) -> Iterator[Any]:
    """The results of the futures that `submit` gives, with only so many pending at any time."""
    futures: deque[Any] = deque()
    for item in items:
        futures.append(submit(item))
        if len(futures) >= under_way:
            yield futures.popleft().result()
    while futures:
        yield futures.popleft().result()


@contextmanager
def meanwhile[Item](function: Callable[[Item], object], items: Iterable[Item]) -> Iterator[None]:
    """Fills a cached `function` in another thread, with as many items as it gets to before the block ends."""
    pool = ThreadPoolExecutor(1)
    try:
        for item in items:
            pool.submit(function, item)
        yield
    finally:
        pool.shutdown(cancel_futures=True)
