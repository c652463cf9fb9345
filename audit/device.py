"""Choosing where networks run."""

from audit.errors import AuditError


def resolve_device(asked: str) -> str:
    if asked == "cpu":
        return asked
    import torch

    if torch.cuda.is_available():
        return "cuda"
    if asked == "cuda":
        raise AuditError("--device cuda needs a GPU that PyTorch can use, and none was found. Use --device cpu.")
    return "cpu"
