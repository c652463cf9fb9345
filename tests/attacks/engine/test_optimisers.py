import torch

from attacks.engine.optimisers import Adam, Muon, orthogonal


def noise(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def test_adam_matches_torch_on_a_transposed_gradient():
    ours, theirs, grad = noise(3, 4), noise(3, 4).requires_grad_(), noise(4, 3).T
    optimiser, stock = Adam([ours]), torch.optim.Adam([theirs], 0.1)
    for step in range(3):
        optimiser.step([grad + step], torch.tensor(0.1))
        theirs.grad = grad + step
        stock.step()
    torch.testing.assert_close(ours, theirs.detach())


def test_orthogonal_evens_out_singular_values():
    values = torch.linalg.svdvals(orthogonal(noise(2, 40, 6) * torch.logspace(0, 1, 6)))
    assert 0.6 < values.min() <= values.max() < 1.3


def test_muon_takes_pytorchs_steps():
    before = [noise(8, 20), noise(30, 8)]
    ours, theirs = ([each.clone().requires_grad_() for each in before] for _ in range(2))
    optimiser = Muon([*ours, torch.zeros(1)], gain=lambda side: 0.2 * side**0.5, decay=0.05)
    stock = torch.optim.Muon(theirs, 0.01, weight_decay=0.05, momentum=0.9, ns_steps=4, adjust_lr_fn="match_rms_adamw")
    for step in range(1, 4):
        for each in theirs:
            each.grad = noise(*each.shape, seed=step)
        optimiser.step([*(each.grad for each in theirs), torch.zeros(1)], torch.tensor(0.01))
        stock.step()
    for mine, other, start in zip(ours, theirs, before, strict=True):
        assert (mine - other).norm() < 0.05 * (other - start).norm()  # PyTorch's works in bfloat16
