"""Process-wide settings that a run borrows and gives back."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator

import torch
from threadpoolctl import threadpool_limits


@contextlib.contextmanager
def using_threads(threads: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # a confident policy has such tiny gradients, and they halve the speed
    try:
        with threadpool_limits(1, "blas"):  # NumPy's idle threads would spin against torch's
            yield
    finally:
        torch.set_num_threads(before)
        torch.set_flush_denormal(False)


@contextlib.contextmanager
def on_interrupt(react: Callable[[], None]) -> Iterator[None]:
    """Call `react` on the first Ctrl-C or SIGTERM. A second has its usual effect."""
    in_main = threading.current_thread() is threading.main_thread()
    usual = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM) if in_main}

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def handle(*_: object) -> None:
        restore()
        react()

    for number in usual:
        signal.signal(number, handle)
    try:
        yield
    finally:
        restore()
