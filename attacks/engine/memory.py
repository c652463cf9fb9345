"""Keeping the memory of one training step for the next."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD, M_MMAP_MAX = -1, -2, -3, -4  # see `man mallopt`


@contextmanager
def keeping_freed_memory() -> Iterator[None]:
    """glibc hands each step's maps back to the system, and faulting them in again takes up to a quarter of a step."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    for setting in ((M_MMAP_MAX, 0), (M_TRIM_THRESHOLD, 2**31 - 1), (M_TOP_PAD, 2**26)):
        libc.mallopt(*setting)
    try:
        yield
    finally:  # the defaults, and for the two thresholds the limits to which glibc raises them by itself
        for setting in ((M_MMAP_MAX, 2**16), (M_TOP_PAD, 2**17), (M_TRIM_THRESHOLD, 2**26), (M_MMAP_THRESHOLD, 2**25)):
            libc.mallopt(*setting)
        libc.malloc_trim(0)
