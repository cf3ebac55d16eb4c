"""Process-wide settings that a run borrows and gives back."""

import contextlib
from collections.abc import Iterator

import torch
from threadpoolctl import ThreadpoolController

OMP_PAUSE_SOFT = 1


@contextlib.contextmanager
def using_threads(threads: int) -> Iterator[None]:
    libraries, before = ThreadpoolController(), torch.get_num_threads()
    flushed = not torch.tensor(1e-30).mul(1e-10).item()
    torch.set_num_threads(threads)
    _flush_to_zero(True, libraries)  # a confident policy has such tiny gradients, and they halve the speed
    try:
        with libraries.limit(limits=1, user_api="blas"):  # NumPy's idle threads would spin against torch's
            yield
    finally:
        torch.set_num_threads(before)
        _flush_to_zero(flushed, libraries)


def _flush_to_zero(wanted: bool, libraries: ThreadpoolController) -> None:
    """GNU OpenMP's threads keep the mode that they were started in, so they are ended, to start afresh."""
    torch.set_flush_denormal(wanted)
    for gomp in libraries.select(prefix="libgomp").lib_controllers:
        if hasattr(gomp.dynlib, "omp_pause_resource_all"):  # since GCC 9
            gomp.dynlib.omp_pause_resource_all(OMP_PAUSE_SOFT)
