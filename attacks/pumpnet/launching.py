"""Launching Triton kernels, or compiling all that a step needs at once: one by one they take longer than training."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any

import torch
from triton import AsyncCompileMode

_COMPILING: ContextVar[list[Any] | None] = ContextVar("compiling", default=None)


def launch(kernel: Any, grid: tuple[int, ...], *arguments: object, **options: int) -> None:
    options["enable_fp_fusion"] = True  # Triton warns if this is left to its default
    if (compiling := _COMPILING.get()) is None:
        kernel[grid](*arguments, **options)
    else:
        compiling.append(kernel.run(*arguments, grid=grid, warmup=True, **options))


def compile_together(step: Callable[[], object]) -> None:
    """Goes through `step` without running our kernels, so what it computes is rubbish."""
    compiling: list[Any] = []
    token = _COMPILING.set(compiling)
    try:
        with ThreadPoolExecutor(initializer=torch.cuda.set_device, initargs=(torch.cuda.current_device(),)) as pool:
            with AsyncCompileMode(pool), torch.autograd.set_multithreading_enabled(False):
                step()
            new = {each.result() for each in compiling if hasattr(each, "result")}
            list(pool.map(lambda kernel: kernel.run, new))  # which loads it
    finally:
        _COMPILING.reset(token)
