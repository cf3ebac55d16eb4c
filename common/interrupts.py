"""Ctrl-C and SIGTERM."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any


@contextlib.contextmanager
def handling(handler: Any, *numbers: int) -> Iterator[Callable[[], None]]:
    """Give signals to `handler`, if this thread may. Yields a function that gives them back early."""
    in_main = threading.current_thread() is threading.main_thread()
    usual = {number: signal.signal(number, handler) for number in numbers if in_main}

    def restore() -> None:
        for number, before in usual.items():
            signal.signal(number, signal.SIG_DFL if before is None else before)

    try:
        yield restore
    finally:
        restore()


@contextlib.contextmanager
def on_interrupt(react: Callable[[], None]) -> Iterator[None]:
    """Call `react` on the first Ctrl-C or SIGTERM. A second has its usual effect."""

    def handle(*_: object) -> None:
        restore()
        react()

    with handling(handle, signal.SIGINT, signal.SIGTERM) as restore:
        yield
