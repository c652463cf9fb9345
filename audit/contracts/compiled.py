"""Compiling loops with Numba, for attacks, defenses and scoring alike."""

import signal
import threading
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Like `numba.njit`. The code runs without the GIL, and is cached if there is a folder to write to."""

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:  # a read-only install without a home folder
            return numba.njit(nogil=True, **options)(function)

    return decorate


class _HeldInterrupt(event.Listener):
    """Keeps a Ctrl-C until Numba has compiled. It would be lost in LLVM's callbacks, whose errors Python ignores."""

    depth = 0  # the compiler's lock is taken again for each function that the first one calls

    def on_start(self, _: event.Event) -> None:
        if threading.current_thread() is not threading.main_thread():
            return
        if not self.depth:
            self.pressed: list[int] = []
            self.usual = signal.signal(signal.SIGINT, lambda number, _: self.pressed.append(number))
        self.depth += 1

    def on_end(self, _: event.Event) -> None:
        if threading.current_thread() is not threading.main_thread():
            return
        self.depth -= 1
        if not self.depth:
            signal.signal(signal.SIGINT, self.usual)
            if self.pressed:
                signal.raise_signal(signal.SIGINT)


event.register("numba:compiler_lock", _HeldInterrupt())
