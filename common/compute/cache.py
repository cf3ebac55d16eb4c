"""Numba's disk cache, kept from running the wrong rules and from stopping a game.

Numba names an entry after its function alone, notices only edits to that function's own file, trusts
whatever it reads back, and ignores a folder that it cannot write to.
"""

import contextlib
import hashlib
import pickle
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
import platformdirs
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

from trevite.common.files import write_atomically

LIBRARIES = {"numba", "numpy", "llvmlite", *sys.stdlib_module_names}


def in_library(value: object) -> bool:
    """Whether a module, class or function is of Python, NumPy or Numba, and so holds no game's rules."""
    module = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    return str(module).partition(".")[0] in LIBRARIES


def names_in(code: CodeType) -> tuple[str, ...]:
    """The globals and attributes that `code` reads, with those of its inner functions."""
    inner = (name for each in code.co_consts if isinstance(each, CodeType) for name in names_in(each))
    return (*code.co_names, *inner)


def _contents(value: Any, names: tuple[str, ...], seen: dict[object, int]) -> object:
    """The code and constants that compiling `value` takes in. Of a module or class, those among `names`."""
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, tuple):
        return [_contents(each, names, seen) for each in value]
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, value.co_varnames, _contents(value.co_consts, (), seen)
    if not isinstance(value, FunctionType | ModuleType | type):
        return _contents(value.__wrapped__, (), seen) if hasattr(value, "__wrapped__") else value
    if in_library(value):
        return value.__name__
    key = value if isinstance(value, FunctionType) else (value, names)
    if key in seen:
        return seen[key]
    seen[key] = len(seen)
    own: tuple[object, ...] = ()
    scope = vars(value)
    if isinstance(value, FunctionType):
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        own = value.__code__, value.__defaults__, *cells, *scope.values()
        names, scope = names_in(value.__code__), value.__globals__
    return _contents((*own, *(scope[name] for name in names if name in scope)), names, seen)


def fingerprint(function: Callable[..., Any], besides: object) -> str:
    """A hash of every rule and constant that `function` uses, and of the repr of what is given `besides`."""
    return hashlib.sha256(repr((_contents(function, (), {}), besides)).encode()).hexdigest()[:16]


def cache_folders(function: Callable[..., Any]) -> list[Path]:
    """Where a kernel may be stored. Each is read, and the first that is writable is written."""
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR) / "trevite"]
    beside_the_source = Path(function.__code__.co_filename).parent / "__pycache__"
    return [beside_the_source, platformdirs.user_cache_path("trevite", appauthor=False) / "kernels"]


class DiskCache(NullCache):  # type: ignore[misc]
    """Takes the place of a kernel's own cache. If anything fails here, the kernel is compiled afresh.

    Each compiled form is one file, named by a hash of every rule and constant that it uses. So no edit
    goes unnoticed, processes that save at once cannot mix their forms up, and a copy of the folder works.
    """

    def __init__(self, function: Callable[..., Any], name: str, options: object) -> None:
        self._function = function
        self._name = name
        self._options = options

    def _paths(self, signature: Any, codegen: Any) -> list[Path]:
        versions = sys.implementation.cache_tag, numba.__version__, np.__version__
        target = self._function.__module__, signature, self._options, codegen.magic_tuple(), versions
        unique_name = f"{self._name}_{fingerprint(self._function, target)}"
        self._function.__qualname__ = unique_name  # its symbol, which no other loaded kernel may share
        return [folder / f"{unique_name}.kernel" for folder in cache_folders(self._function)]

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        for path in self._paths(signature, context.codegen()):
            with contextlib.suppress(Exception):
                stored = zlib.decompress(path.read_bytes())  # which verifies a checksum
                return CompileResult._rebuild(context, *pickle.loads(stored))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # addresses that hold in this process alone
            return
        for path in self._paths(signature, compiled.codegen):
            with contextlib.suppress(Exception):
                write_atomically(path, zlib.compress(serialize.dumps(compiled._reduce()), 1))
                return
