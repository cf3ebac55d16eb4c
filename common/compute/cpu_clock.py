"""A clock of CPU time that leaves out what a process spends, once, on compiling and loading kernels."""

import threading
import time

from trevite.common.compute import numba_internals


class _CompilerTime(numba_internals.Listener):  # type: ignore[misc]
    """Adds up the CPU time that threads spend under Numba's compiler lock, which also guards its cache."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._thread = threading.local()

    def on_start(self, _: object) -> None:
        vars(self._thread).setdefault("starts", []).append(time.thread_time())

    def on_end(self, _: object) -> None:
        starts = getattr(self._thread, "starts", [])
        if len(starts) == 1:  # a thread takes the lock again and again within its outermost hold
            seconds = time.thread_time() - starts[0]
            self.seconds += seconds
        del starts[-1:]


_compiler_time = _CompilerTime()
numba_internals.register_listener("numba:compiler_lock", _compiler_time)


def cpu_seconds() -> float:
    """`time.process_time`, less the time of all finished compiling and loading of kernels."""
    return time.process_time() - _compiler_time.seconds
