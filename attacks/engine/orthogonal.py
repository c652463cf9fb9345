"""The step that makes Muon: a matrix's singular values brought near 1 by a Newton–Schulz iteration."""

from torch import Tensor


def orthogonal(matrices: Tensor, steps: int) -> Tensor:
    """For a batch of matrices. The coefficients are those of `torch.optim.Muon`."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonal(matrices.mT, steps).mT
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(steps):
        gram = matrices @ matrices.mT
        matrices = matrices.baddbmm(gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), matrices, beta=3.4445)
    return matrices
