import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from attacks.engine.optimisers import Adam
from attacks.pumpnet.attack import PumpNet
from attacks.pumpnet.unet import BLOCKS, UNet
from attacks.segmentation.crops import UNKNOWN, Crops
from attacks.segmentation.views import compressed, views_of
from benchmarks.plain.pumpnet import PlainPumpNet


def noise(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


def unet(widths=(2, 3, 4, 5, 6), block="residual-dense", fold=1, views=False):
    network = UNet(widths, block, "batch", fold, views)
    network.initialise(np.random.default_rng(0))
    return network


INTERPRETED = """
import numpy as np, torch
from attacks.pumpnet import layers_gpu
from attacks.pumpnet import unet
layers_gpu.DTYPE = torch.float32
torch.manual_seed(0)
network = unet.UNet([3] * 5, "residual-dense", "batch", 2, False)
kw, answers = torch.randn(3, 9, 6), torch.ones(3, 9, 6)
network.initialise(np.random.default_rng(0))
grads = []
for layers in (unet.Layers(), layers_gpu.GpuLayers()):
    unet.fastest_layers = lambda device: layers
    grads.append(torch.autograd.grad(network.loss(kw, answers), list(network.parameters())))
torch.testing.assert_close(*grads, rtol=1e-2, atol=1e-4)
"""


def test_the_gpu_kernels_match_stock_in_the_interpreter():
    pytest.importorskip("triton")
    subprocess.run([sys.executable, "-c", INTERPRETED], env=os.environ | {"TRITON_INTERPRET": "1"}, check=True)


def test_every_kernel_compiles_for_a_gpu_and_preparing_leaves_the_network_alone(tmp_path, pytestconfig):
    pytest.importorskip("triton")
    command = [sys.executable, "-W", "error::UserWarning", "-m", "tests.attacks.pumpnet.without_a_gpu"]
    env = os.environ | {"TRITON_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(command, env=env, cwd=pytestconfig.rootpath, stdout=subprocess.PIPE, text=True, check=True)
    ours = {"convolve", "weight_gradient", "channel_sums", "activate", "activate_gradient", "pool", "unfold"}
    assert set(done.stdout.split()) == ours | {"_forward", "_backward"}


def test_the_plain_baseline_is_the_same_network():
    ours, plain, kw = unet([2, 4, 8, 16, 32], fold=2), PlainPumpNet([2, 4, 8, 16, 32], fold=2), noise(3, 37, 22)
    with torch.no_grad():
        for block, twin in zip([*ours.down, *ours.up], [*plain.down, *plain.up], strict=True):
            twin.enter.weight.copy_(block.enter.mT[..., None])
            twin.first[1].weight.copy_(block.first.weight.mT.unflatten(2, (2, 2)))
            twin.second[1].weight.copy_(block.second.weight.flip(1).mT.unflatten(2, (2, 2)))
        for weight, twin in zip(ours.deconvolutions, plain.deconvolutions, strict=True):
            twin.weight.copy_(weight[:, 0].unflatten(0, (2, 2, -1)).permute(3, 2, 0, 1))
        plain.head.weight.copy_(ours.head.mT[..., None])
        plain.head.bias.zero_()
    torch.testing.assert_close(ours(kw), plain(compressed(kw)), rtol=1e-3, atol=1e-3)


def test_paper_effort_has_the_papers_network_and_training():
    attack = PumpNet().at_effort("paper")
    attack.private_ = False
    network = attack.build(48)
    assert [block.outputs for block in [*network.down, *network.up]] == [32, 64, 128, 256, 512, 256, 128, 64, 32]
    assert network.down[0].enter.shape == (32, 1, 1)
    optimiser, rates = attack.optimisation([network.head])
    assert (type(optimiser), len(rates), attack.batch, attack.splits(5)) == (Adam, 1000, 20, (4, 1))
    assert rates[[0, -1]] == pytest.approx([1e-4, 0.96e-4], rel=1e-3)
    assert not (attack.plant or attack.augment or attack.tune_cut)


@pytest.mark.parametrize("block", BLOCKS)
@pytest.mark.parametrize(("days", "slots"), [(1, 1), (3, 5), (45, 24)])
def test_any_size_keeps_its_shape_and_reaches_every_weight(block, days, slots):
    network, kw = unet(block=block, views=True), noise(4, days, slots)
    assert network(kw).shape == kw.shape
    grads = torch.autograd.grad(network.loss(kw, (kw > 0).to(torch.int8)), list(network.parameters()))
    assert all(grad.isfinite().all() for grad in grads)


def test_the_four_blocks_differ():
    kw = noise(2, 16, 16)
    assert len({unet(block=block)(kw).sum().item() for block in BLOCKS}) == 4


def test_a_missing_reading_teaches_nothing():
    assert unet().loss(noise(2, 4, 4), torch.full((2, 4, 4), UNKNOWN)) == 0


def test_the_plateau_view_keeps_a_long_run_and_drops_a_spike():
    kw = torch.zeros(1, 1, 96)
    kw[..., 10:30], kw[..., 50:52] = 1, 3
    assert views_of(kw)[0, 0, :, 1].nonzero().flatten().tolist() == list(range(10, 30))


def test_varied_crops_keep_power_and_answers_together_within_one_home():
    cells, rng = torch.arange(3 * 10 * 8).view(3, 10, 8), np.random.default_rng(0)
    crops = Crops(cells.float(), (cells % 2).to(torch.int8), days=4)
    places = crops.varied(crops.anywhere(rng, 1, 200), rng, grain=2)
    kw, answers = crops.draw(torch.from_numpy(places[0]))
    assert (kw % 2 == answers).all()
    assert (kw // 80 == kw[:, :1, :1] // 80).all()
    assert set((kw[:, 0, 0] % 8).tolist()) == {0, 2, 4, 6}
    assert set((kw.diff(dim=1) % 80).flatten().tolist()) == {8, 72}


def test_crops_avoid_days_without_readings():
    answers = torch.full((2, 50, 4), UNKNOWN, dtype=torch.int8)
    answers[1, 20] = 0
    places = Crops(answers.float(), answers, days=4).anywhere(np.random.default_rng(0), 5, 5)
    assert (places == [1, 18 * 4, 4]).all()
