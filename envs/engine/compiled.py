"""How rules reach Numba, and how its disk cache is kept from running the wrong ones."""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import overload, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# `_nrt` is private to Numba. Without reference counts, taking a row of an array costs nothing.
_LEAN = {"_nrt": False, "error_model": "numpy"}
_INLINED = {"forceinline": True, **_LEAN}


# For arithmetic that may go below zero. In Numba, `int` of an unsigned field stays unsigned.
signed = cast(Callable[[Any], int], np.int64)


def rule(function: Function) -> Function:
    """Mark a function that compiled code may call. It stays plain Python for everyone else."""
    return cast(Function, register_jitable(**_INLINED)(function))


def rule_by_type(function: Callable[..., Any]) -> Callable[[Function], Function]:
    """Decorate a chooser, which gets the Numba types of a call to `function` and returns its body."""
    return cast(Callable[[Function], Function], overload(function, jit_options=_INLINED))


@functools.cache
def _fingerprint(folder: Path) -> str:
    sources = sorted({*Path(__file__).parent.glob("*.py"), *folder.glob("*.py")})
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]


def kernel(function: Function, owner: str = "", folder: Path | None = None, **options: bool) -> Function:
    """Compile `function` on its first call, cached on disk where a folder is writable.

    Numba names a cache entry after the function alone and notices only edits to that function's own
    file. So the name gets the `owner` (a game), and a hash of the sources here and in `folder`.
    """
    if numba.config.DISABLE_JIT:
        return cast(Function, np.errstate(over="ignore")(function))  # the generator wraps on purpose
    sources = _fingerprint(folder or Path(function.__code__.co_filename).parent)
    function.__qualname__ = f"{function.__name__}_{owner}_{sources}"
    flags = {"nogil": True, **(options or _LEAN)}
    try:
        return cast(Function, numba.njit(cache=True, **flags)(function))
    except RuntimeError:  # no cache folder is writable
        return cast(Function, numba.njit(**flags)(function))
