"""Small networks on a CPU, whose operations are too short to share well among its cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import replace
from threading import Event

import torch

from attacks.engine.memory import keeping_freed_memory
from audit.contracts import Attack, Knowledge
from audit.data.readings import Ints

MAX_AT_ONCE = 4  # each holds a copy of its training homes


def fit_side_by_side(jobs: Sequence[tuple[Attack, Knowledge]]) -> None:
    """Each fit gets cores of its own."""
    cores, stopped = torch.get_num_threads(), Event()
    at_once = min(len(jobs), cores, MAX_AT_ONCE) if jobs[0][1].device == "cpu" else 1

    def fit(attack: Attack, knowledge: Knowledge) -> None:
        def progress(share_done: float) -> None:
            if stopped.is_set():
                raise CancelledError
            knowledge.progress(share_done)

        torch.set_num_threads(cores // at_once)
        attack.fit(replace(knowledge, progress=progress))
        progress(1)

    with keeping_freed_memory(), ThreadPoolExecutor(max(1, at_once - 1)) as pool:
        try:
            beside = [pool.submit(fit, *job) for number, job in enumerate(jobs) if number % at_once]
            for job in jobs[::at_once]:
                fit(*job)
            for each in beside:
                each.result()
        finally:  # after Ctrl-C or a failure, the others stop at their next step
            stopped.set()
            torch.set_num_threads(cores)


def on_a_core_each(work: Callable[[Ints], None], batches: Sequence[Ints]) -> None:
    """As many batches at once as PyTorch has threads here."""
    cores = torch.get_num_threads()
    try:
        with ThreadPoolExecutor(cores, initializer=torch.set_num_threads, initargs=(1,)) as pool:
            list(pool.map(work, batches))
    finally:
        torch.set_num_threads(cores)
