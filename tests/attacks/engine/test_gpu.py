import pytest
import torch

from attacks.engine import gpu


@pytest.mark.parametrize("lacking", [None, "capability", "triton", "compiler", "headers"])
def test_our_kernels_run_only_where_nothing_is_lacking(lacking, monkeypatch, tmp_path):
    (tmp_path / "Python.h").touch()
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (7, 5) if lacking == "capability" else (8, 0))
    monkeypatch.setattr(gpu, "find_spec", lambda name: None if lacking == "triton" else name)
    monkeypatch.setattr(gpu.shutil, "which", lambda name: None if lacking == "compiler" else name)
    monkeypatch.setattr(gpu.sysconfig, "get_path", lambda name: tmp_path / name if lacking == "headers" else tmp_path)
    assert gpu.runs_triton.__wrapped__(torch.device("cuda")) == (lacking is None)
