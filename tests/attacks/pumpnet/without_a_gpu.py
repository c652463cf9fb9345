"""Compiles the Triton kernels for an H100 that is not there, and prints the names of those that were loaded."""

from types import SimpleNamespace

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import CompiledKernel

from attacks.cnn import stem_triton
from attacks.pumpnet import unet
from attacks.pumpnet.layers_gpu import GpuLayers

NAMES = set()


def loaded(kernel):
    assert kernel.asm["cubin"]
    NAMES.add(kernel.name)
    return lambda *_: None


driver = SimpleNamespace(
    get_current_device=lambda: 0, get_current_stream=lambda _: 0, get_current_target=lambda: GPUTarget("cuda", 90, 32)
)
triton.runtime.driver.set_active(driver)
torch.cuda.current_device, torch.cuda.set_device = lambda: 0, lambda _: None
CompiledKernel.run, CompiledKernel.launch_metadata = property(loaded), lambda *_: None
unet.fastest_layers = lambda _: GpuLayers()

network = unet.UNet([32] * 5, "residual-dense", "batch", 1, views=False)
before = {name: each.clone() for name, each in network.state_dict().items()}
network.prepare(torch.rand(2, 16, 16), torch.zeros(2, 16, 16, dtype=torch.int8))
torch.testing.assert_close(dict(network.state_dict()), before, equal_nan=True)

images, picks = torch.rand(1, 96, 96).bfloat16(), torch.zeros(1, 1, 3, dtype=torch.long)
out = images.new_empty(1, 30, 30, 1, 16)
stem_triton.backward(images, picks, stem_triton.forward(images, picks, torch.rand(1, 16, 26), out), out)
print(*NAMES)
