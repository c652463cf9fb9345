"""Choosing where networks run."""

import ctypes
from threading import Thread

from audit.errors import AuditError
from audit.runtime.cluster import workers_have_gpus


def resolve_device(asked: str, scheduler: str | None = None) -> str:
    """`cpu` or `cuda`, for what `--device` asked. With a scheduler, the workers' hardware decides."""
    if asked == "cpu":
        return asked
    if workers_have_gpus(scheduler) if scheduler else _wake_gpu():
        return "cuda"
    if asked == "cuda":
        where = " on every worker" if scheduler else ""
        raise AuditError(f"--device cuda needs a GPU that PyTorch can use{where}, and found none. Use --device cpu.")
    return "cpu"


def _wake_gpu() -> bool:
    """Whether there is a GPU. It takes seconds to start, which it can do while the readings are prepared."""
    try:
        ctypes.CDLL("libcuda.so.1")  # without a driver, spare the import of torch
    except OSError:
        return False
    import torch

    if torch.cuda.is_available():
        Thread(target=torch.zeros, args=[1], kwargs={"device": "cuda"}).start()
    return torch.cuda.is_available()
