"""How Python functions reach Numba.

A *kernel* is a compiled function that Python calls. A *rule* is a small function that kernels and other
rules call, and that is inlined into them. Neither can allocate, and nothing checks their indices.
"""

import functools
import gc
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
import numpy as np

from trevite.common import progress
from trevite.common.compute import numba_internals
from trevite.common.compute.cache import DiskCache
from trevite.common.compute.numba_internals import NumbaType

Function = TypeVar("Function", bound=Callable[..., Any])
Constant = tuple[int, ...]  # a number known at compile time: see `constant`

#: A number as a signed one, for arithmetic that may go below zero. In Numba, `int` of an unsigned field
#: stays unsigned.
signed = cast(Callable[[Any], int], np.int64)


class _CompilationListener(numba_internals.Listener):  # type: ignore[misc]
    """While Numba compiles, says so in the progress reports, and pauses the garbage collector.

    The collector would take a tenth of the time. Loading a kernel from the disk cache raises no event.
    """

    def __init__(self) -> None:
        self._was_collecting: list[bool] = []  # for each of the nested compilations

    def on_start(self, _: object) -> None:
        self._was_collecting.append(gc.isenabled())
        gc.disable()
        progress.note_compilations(+1)

    def on_end(self, _: object) -> None:
        progress.note_compilations(-1)
        if self._was_collecting and self._was_collecting.pop():
            if not gc.get_freeze_count():  # this makes the new objects old, which saves a pass over them all
                gc.freeze()
                gc.unfreeze()
            gc.enable()


numba_internals.register_listener("numba:compile", _CompilationListener())


def rule(function: Function) -> Function:
    """Mark a function that compiled code may call. It stays plain Python for everyone else."""
    vars(function)["is_rule"] = True
    numba_internals.register_rule(function, lambda *_, **__: function)
    return function


def rule_by_type(function: Callable[..., Any]) -> Callable[[Function], Function]:
    """Decorate a chooser, which gets the Numba types of a call to `function` and returns its body.

    The chooser must give the same function each time. If it gives None, the call compiles to no code.
    """

    def register(chooser: Function) -> Function:
        vars(function)["chooser"] = chooser  # where the disk cache finds it
        numba_internals.register_rule(function, chooser)
        return chooser

    return register


def nothing(table: Any, kind: int = 0, a: Any = 0, b: int = 0, c: int = 0) -> None:
    """Stands in for a rule or a check that a table has no use for."""


rule_by_type(nothing)(lambda *_, **__: None)


def _has_fields(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.names is not None


def _interpreted(function: Function) -> Function:
    """`function` for NUMBA_DISABLE_JIT=1, where a record's fields are attributes only in a `recarray`."""

    @functools.wraps(function)
    @np.errstate(over="ignore", invalid="ignore")  # as when compiled: the generator wraps, and NaN is silent
    def run(*arguments: Any) -> Any:
        result = function(*(value.view(np.recarray) if _has_fields(value) else value for value in arguments))
        return result.item() if isinstance(result, np.generic) else result

    return cast(Function, run)


def kernel(function: Function, owner: str = "", **options: Any) -> Function:
    """Compile `function` on its first call, or load it from the disk cache. It runs without Python's lock.

    A change to any rule or constant that the function uses compiles it again, whatever file that is in.

    :param owner: goes into the names of the cache's files, such as the game that the kernel closes over
    :param options: further options of `numba.njit`, such as `fastmath`, which its rules inherit
    """
    if numba.config.DISABLE_JIT:
        return _interpreted(function)
    # A set of strings has another order in every process, so it is sorted before it is hashed.
    hashed = {name: sorted(value) if isinstance(value, set) else value for name, value in options.items()}
    cache = DiskCache(function, f"{function.__name__}_{owner}", hashed)
    return cast(Function, numba_internals.make_kernel(function, cache, options))


@functools.cache
def as_rule(compiled: Function) -> Function:
    """A kernel's function as a rule, for a caller to whom the call would cost more than the work."""
    if numba.config.DISABLE_JIT:
        return compiled
    source = cast(Any, compiled).py_func
    name = source.__name__
    return cast(
        Function, rule(FunctionType(source.__code__, source.__globals__, name, None, source.__closure__))
    )


def constant(number: int) -> Constant:
    """`number` as the length of a tuple. A kernel is compiled for each length, so its short loops unroll."""
    return (0,) * number


@functools.lru_cache(maxsize=64)
def _records_type(record: np.dtype[np.void]) -> NumbaType:
    """Numba takes half a millisecond to work it out."""
    return numba.typeof(np.empty(1, record))


def _types_of(examples: tuple[Any, ...]) -> tuple[NumbaType, ...]:
    return tuple(
        _records_type(example.dtype) if _has_fields(example) else numba.typeof(example)
        for example in examples
    )


def specialised(compiled: Function, *examples: Any) -> Function:
    """A kernel for arguments of exactly the types of `examples`. It checks none, which halves a call's cost.

    An array of records must be contiguous, and have one dimension.
    """
    if numba.config.DISABLE_JIT:
        return compiled
    return cast(Function, cast(Any, compiled).compile(_types_of(examples)))


def needs_compiling(compiled: Callable[..., Any], *examples: Any) -> bool:
    """Whether a call of a kernel with `examples` would have to compile it. Asking compiles nothing."""
    return not numba.config.DISABLE_JIT and not numba_internals.is_at_hand(compiled, _types_of(examples))
