"""How rules reach Numba."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import overload, register_jitable

from trevite.common import progress
from trevite.common.compute.cache import DiskCache

Function = TypeVar("Function", bound=Callable[..., Any])
Constant = tuple[int, ...]

# `_nrt` is private to Numba. Without reference counts, taking a row of an array costs nothing.
# Nothing here is called from C, and the wrapper for that would take a fifth of the time to compile.
_LEAN = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INLINED = {"forceinline": True, **_LEAN}


# For arithmetic that may go below zero. In Numba, `int` of an unsigned field stays unsigned.
signed = cast(Callable[[Any], int], np.int64)


class _CompilationListener(event.Listener):  # type: ignore[misc]
    """Tells the progress reports when Numba compiles. Loading from the disk cache raises no such event."""

    def on_start(self, _: object) -> None:
        progress.note_compilations(+1)

    def on_end(self, _: object) -> None:
        progress.note_compilations(-1)


event.register("numba:compile", _CompilationListener())


def rule(function: Function) -> Function:
    """Mark a function that compiled code may call. It stays plain Python for everyone else."""
    vars(function)["is_rule"] = True
    return cast(Function, register_jitable(**_INLINED)(function))


@rule
def nothing(table: Any, kind: int = 0, a: Any = 0, b: int = 0, c: int = 0) -> None:
    """Stands in for a rule or a check that a table has no use for."""


def rule_by_type(function: Callable[..., Any]) -> Callable[[Function], Function]:
    """Decorate a chooser, which gets the Numba types of a call to `function` and returns its body."""

    def register(chooser: Function) -> Function:
        vars(function)["chooser"] = chooser  # where the disk cache finds it
        return cast(Function, overload(function, jit_options=_INLINED, strict=False)(chooser))

    return register


def _interpreted(function: Function) -> Function:
    """`function` for NUMBA_DISABLE_JIT=1, where a record's fields are attributes only in a `recarray`."""

    @functools.wraps(function)
    @np.errstate(over="ignore", invalid="ignore")  # as when compiled: the generator wraps, and NaN is silent
    def run(*arguments: Any) -> Any:
        result = function(*(each.view(np.recarray) if _has_fields(each) else each for each in arguments))
        return result.item() if isinstance(result, np.generic) else result

    return cast(Function, run)


def _has_fields(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.names is not None


def kernel(function: Function, owner: str = "", **options: bool) -> Function:
    """Compile `function` on its first call, cached on disk where a folder is writable.

    The cache's files are named after the `owner`, a game. A change to any rule or constant that the
    function uses compiles it again, whatever file that is in.
    """
    if numba.config.DISABLE_JIT:
        return _interpreted(function)
    flags = {"nogil": True, **_LEAN, **options}
    compiled = numba.njit(**flags)(function)
    # `_cache` is private to Numba. A version without it compiles in every process.
    compiled._cache = DiskCache(function, f"{function.__name__}_{owner}", (flags, _INLINED))
    return cast(Function, compiled)


def constant(number: int) -> Constant:
    """`number` as the length of a tuple. A kernel is compiled for each length, so its short loops unroll."""
    return (0,) * number


@functools.lru_cache(maxsize=64)
def _tables_type(record: np.dtype[Any]) -> Any:
    """Numba takes half a millisecond to work it out."""
    return numba.typeof(np.empty(1, record))


def specialised(compiled: Function, *like: Any) -> Function:
    """A kernel for arguments of exactly the types of `like`. It checks none, which halves a call's cost.

    Tables must be a contiguous row of records.
    """
    if numba.config.DISABLE_JIT:
        return compiled
    kinds = (_tables_type(each.dtype) if _has_fields(each) else numba.typeof(each) for each in like)
    return cast(Function, cast(Any, compiled).compile(tuple(kinds)))
