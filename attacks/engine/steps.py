"""The training loop of every network here."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import torch
from torch import Tensor

from attacks.engine.optimisers import Optimiser
from audit.data.readings import Floats

WARM_UP_STEPS = 3  # before a graph is captured


def steps(
    optimiser: Optimiser,
    gradients: Callable[..., Sequence[Tensor]],
    batches: Iterable[Sequence[Tensor]],
    rates: Floats,
    replay: bool = True,
) -> Iterator[float]:
    """Takes a step along `gradients(*batch)` for each learning rate, and after each gives the share that is done.

    With `replay`, a GPU runs the step as one CUDA graph, which spares it the launches of many small kernels.
    All batches must then have one shape, and `gradients` must never wait for the device.
    """
    device = optimiser.weights[0].device

    def step(rate: Tensor, *batch: Tensor) -> None:
        optimiser.step(gradients(*batch), rate)

    take_step = Replay(step, device) if replay and device.type == "cuda" else step
    schedule = torch.from_numpy(rates).to(optimiser.weights[0])
    for done, (rate, batch) in enumerate(zip(schedule, batches, strict=False), 1):
        take_step(rate, *batch)
        yield done / len(rates)


class Replay:
    """Calls `step` through a CUDA graph, which reads its inputs from tensors that stay in place."""

    def __init__(self, step: Callable[..., None], device: str | torch.device) -> None:
        self.step, self.device, self.calls = step, device, 0
        self.graph, self.side = torch.cuda.CUDAGraph(), torch.cuda.Stream()

    def __call__(self, *inputs: Tensor) -> None:
        if not self.calls:
            self.inputs = [torch.empty(each.shape, dtype=each.dtype, device=self.device) for each in inputs]
        for held, given in zip(self.inputs, inputs, strict=True):
            held.copy_(given)
        self.calls += 1
        if self.calls <= WARM_UP_STEPS:  # libraries set themselves up on a side stream, as capture requires
            self.side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.side):
                self.step(*self.inputs)
            torch.cuda.current_stream().wait_stream(self.side)
            return
        if self.calls == WARM_UP_STEPS + 1:
            with torch.cuda.graph(self.graph, stream=self.side, capture_error_mode="thread_local"):
                self.step(*self.inputs)
        self.graph.replay()
