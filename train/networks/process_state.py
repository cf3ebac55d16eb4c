"""State that belongs to the whole process, which a run borrows and gives back.

Runs may go on side by side on threads of one process. The thread limits are set by the first of them and
restored by the last, and they take turns at the global random generators.
"""

import contextlib
import os
import random
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from threadpoolctl import ThreadpoolController
from torch.overrides import TorchFunctionMode

OMP_PAUSE_SOFT = 1


class _Borrowed:
    """What the runs of this process share."""

    def __init__(self) -> None:
        self.forget()
        if hasattr(os, "register_at_fork"):  # a child has none of the threads that may hold a lock
            os.register_at_fork(after_in_child=self.forget)

    def forget(self) -> None:
        self.turn = threading.RLock()
        self.counting = threading.Lock()
        self.runs = 0
        self.restore_limits = contextlib.ExitStack()


_borrowed = _Borrowed()


@contextlib.contextmanager
def torch_turn(seed: int, threads: int = 1, device: str | torch.device = "cpu") -> Iterator[None]:
    """Run code that may draw from a global generator, such as a user's dropout, so that it repeats.

    Within the block the generators of torch, NumPy and Python start from `seed`, and no other run is in
    such a block. Afterwards they go on from where they were.

    :param threads: for torch, whose sums depend on their number
    :param device: its generator is seeded too. With `auto`, that of the current CUDA device, if any.
    """
    with _borrowed.turn, contextlib.ExitStack() as restore:
        for generator in _torch_generators(str(device)):
            restore.callback(generator.set_state, generator.get_state())
            generator.manual_seed(seed)
        restore.callback(np.random.set_state, np.random.get_state())
        np.random.seed([seed >> 32, seed & 0xFFFF_FFFF])
        restore.callback(random.setstate, random.getstate())
        random.seed(seed)
        with torch_threads(threads):
            yield


@contextlib.contextmanager
def torch_threads(threads: int) -> Iterator[None]:
    """Give torch so many threads within the block."""
    with contextlib.ExitStack() as restore:
        if threads != torch.get_num_threads():
            restore.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(threads)
        yield


def _torch_generators(device: str) -> list[torch.Generator]:
    generators = [torch.default_generator]
    if device.startswith(("cuda", "auto")) and torch.cuda.is_available():
        current = torch.cuda.current_device()  # which also makes the default generators
        generators += torch.cuda.default_generators[int(device.partition(":")[2] or current) :][:1]
    elif device.startswith("mps") and torch.backends.mps.is_available():
        generators.append(torch.mps._get_default_mps_generator())
    return generators


class PrivateInitialisation(TorchFunctionMode):
    """Within it, on this thread, torch's layers draw their first weights from a generator of their own.

    So another thread that uses torch's global generator neither changes those weights, nor is disturbed.
    """

    def __init__(self, seed: int) -> None:
        super().__init__()
        self._generator = torch.Generator().manual_seed(seed)

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        kwargs = dict(kwargs or {})
        # All of `torch.nn.init` passes `generator=None` on.
        if kwargs.get("generator", self._generator) is None and self._is_on_cpu(*args, *kwargs.values()):
            kwargs["generator"] = self._generator
        return function(*args, **kwargs)

    @staticmethod
    def _is_on_cpu(*arguments: object) -> bool:
        return all(argument.is_cpu for argument in arguments if isinstance(argument, torch.Tensor))


@contextlib.contextmanager
def training_limits() -> Iterator[None]:
    """Keep torch and NumPy's BLAS to one thread, and flush tiny numbers to zero, for the length of a run.

    Their idle threads would spin against the run's thread pool. A confident policy has gradients so small
    that they are denormal numbers, which halve the speed.
    """
    libraries = ThreadpoolController()
    with _borrowed.counting:
        threads_before = torch.get_num_threads()
        if not _borrowed.runs:
            _borrowed.restore_limits.callback(torch.set_num_threads, threads_before)
            _borrowed.restore_limits.enter_context(libraries.limit(limits=1, user_api="blas"))
        _borrowed.runs += 1
        torch.set_num_threads(1)
    flushed_before = flushes_denormals()
    _flush_denormals(True, libraries)
    try:
        yield
    finally:
        _flush_denormals(flushed_before, libraries)
        with _borrowed.counting:
            torch.set_num_threads(threads_before)  # each thread has its own number
            _borrowed.runs = max(_borrowed.runs - 1, 0)  # a forked child has forgotten this run
            if not _borrowed.runs:
                _borrowed.restore_limits.close()


def flushes_denormals() -> bool:
    """Whether this thread does. Torch can set that, but not tell it."""
    return not torch.tensor(1e-30).mul(1e-10).item()


def _flush_denormals(wanted: bool, libraries: ThreadpoolController) -> None:
    """GNU OpenMP's threads keep the mode that they were started in, so they are ended, to start afresh."""
    torch.set_flush_denormal(wanted)
    for gomp in libraries.select(prefix="libgomp").lib_controllers:
        if hasattr(gomp.dynlib, "omp_pause_resource_all"):  # since GCC 9
            gomp.dynlib.omp_pause_resource_all(OMP_PAUSE_SOFT)
