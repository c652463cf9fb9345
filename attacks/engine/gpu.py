"""What the GPU at hand can run. Where it falls short, the networks use stock PyTorch in float32."""

import os
import shutil
import sysconfig
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import torch


def has_bfloat16(device: torch.device) -> bool:
    """In hardware, which takes compute capability 8.0."""
    return device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 0)


@cache
def runs_triton(device: torch.device) -> bool:
    """Whether our own kernels can run. Triton builds their launchers with a C compiler and Python's headers."""
    compilers = [os.environ["CC"]] if "CC" in os.environ else ["gcc", "clang"]
    can_build = any(map(shutil.which, compilers)) and Path(sysconfig.get_path("include"), "Python.h").exists()
    return has_bfloat16(device) and find_spec("triton") is not None and can_build
