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
    _fingerprint(_folder_of(function))  # now: the files may be edited before the first game is played
    return cast(Function, register_jitable(**_INLINED)(function))


def rule_by_type(function: Callable[..., Any]) -> Callable[[Function], Function]:
    """Decorate a chooser, which gets the Numba types of a call to `function` and returns its body."""
    return cast(Callable[[Function], Function], overload(function, jit_options=_INLINED))


def _folder_of(function: Callable[..., Any]) -> Path:
    return Path(function.__code__.co_filename).parent


@functools.cache
def _fingerprint(folder: Path) -> str:
    sources = sorted({*Path(__file__).parent.glob("*.py"), *folder.glob("*.py")})
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]


def _interpreted(function: Function) -> Function:
    """`function` for NUMBA_DISABLE_JIT=1, where a record's fields are attributes only in a `recarray`."""

    @functools.wraps(function)
    @np.errstate(over="ignore")  # the generator wraps on purpose
    def run(*arguments: Any) -> Any:
        return function(*(each.view(np.recarray) if _has_fields(each) else each for each in arguments))

    return cast(Function, run)


def _has_fields(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.names is not None


def kernel(function: Function, owner: str = "", folder: Path | None = None, **options: bool) -> Function:
    """Compile `function` on its first call, cached on disk where a folder is writable.

    Numba names a cache entry after the function alone and notices only edits to that function's own
    file. So the name gets the `owner` (a game), and a hash of the sources here and in `folder`.
    """
    if numba.config.DISABLE_JIT:
        return _interpreted(function)
    sources = _fingerprint(folder or _folder_of(function))
    function.__qualname__ = f"{function.__name__}_{owner}_{sources}"
    flags = {"nogil": True, **_LEAN, **options}
    try:
        cached = numba.njit(cache=True, **flags)(function)
    except RuntimeError:  # no cache folder is writable
        return cast(Function, numba.njit(**flags)(function))
    _save_in_turn(cached._cache)
    return cast(Function, cached)


def trusting(compiled: Function, *like: Any) -> Function:
    """A kernel for arguments of exactly the types of `like`. It checks none, which halves a call's cost."""
    if numba.config.DISABLE_JIT:
        return compiled
    return cast(Function, cast(Any, compiled).compile(tuple(map(numba.typeof, like))))


def _save_in_turn(cache: Any) -> None:
    """Numba numbers a kernel's files without a lock, so two table sizes saved at once could share one."""
    save = cache.save_overload

    def save_alone(*arguments: Any) -> None:
        from filelock import FileLock

        with FileLock(Path(cache.cache_path) / "kernels.lock"):
            save(*arguments)

    cache.save_overload = save_alone
