"""Ctrl-C and SIGTERM."""

import _thread
import contextlib
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from multiprocessing import resource_tracker

INTERRUPTED = 130  # the exit status after Ctrl-C
RESEND_SECONDS = 0.05  # by when the callback that swallowed an interrupt has returned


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


@contextlib.contextmanager
def starting_processes() -> Iterator[None]:
    """Hold back an interrupt until the block ends. Processes started within never see a terminal's Ctrl-C."""
    interrupted = threading.Event()
    with on_interrupt(interrupted.set), contextlib.ExitStack() as undo:
        if sys.platform != "win32":
            resource_tracker.ensure_running()  # as it starts, it unblocks the signal
            usual = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            undo.callback(signal.pthread_sigmask, signal.SIG_SETMASK, usual)
        yield
    if interrupted.is_set():
        raise KeyboardInterrupt


@contextlib.contextmanager
def resending_lost_interrupts() -> Iterator[None]:
    """Interrupt again where Python would print a `KeyboardInterrupt` and go on.

    It does that within a finaliser or a callback from C, and Numba runs many of both while it compiles.
    """
    usual_hook = sys.unraisablehook
    timers: list[threading.Timer] = []

    def resend(unraisable: "sys.UnraisableHookArgs") -> None:
        if isinstance(unraisable.exc_value, KeyboardInterrupt):
            timers.append(threading.Timer(RESEND_SECONDS, _thread.interrupt_main))
            timers[-1].start()
        else:
            usual_hook(unraisable)

    sys.unraisablehook = resend
    try:
        yield
    finally:
        sys.unraisablehook = usual_hook
        for timer in timers:
            timer.cancel()
