"""Replaying a training step as a CUDA graph, which removes the cost of launching its many small kernels."""

from collections.abc import Callable

import torch


def graphed(step: Callable[[], object], device: str | torch.device, warm_up: int = 3) -> Callable[[], object]:
    """A function that takes one step per call. The step must keep its inputs in tensors that stay in place."""
    if torch.device(device).type != "cuda":
        return step
    graph, side, calls = torch.cuda.CUDAGraph(), torch.cuda.Stream(), 0

    def call() -> None:
        nonlocal calls
        calls += 1
        if calls <= warm_up:  # libraries set themselves up on a side stream, as capture requires
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                step()
            torch.cuda.current_stream().wait_stream(side)
            return
        if calls == warm_up + 1:
            with torch.cuda.graph(graph, stream=side, capture_error_mode="thread_local"):
                step()
        graph.replay()

    return call
