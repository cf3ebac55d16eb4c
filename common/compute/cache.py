"""The disk cache of compiled kernels, which never runs the wrong rules and never stops a game.

Numba's own cache names an entry after its function alone, notices only edits to that function's own file,
trusts whatever it reads back, and ignores a folder that it cannot write to.
"""

import contextlib
import hashlib
import sys
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import NamedTuple, cast

import numba
import numpy as np
import platformdirs

from trevite.common.compute.numba_internals import NumbaType, Target, forget_rules
from trevite.common.errors import InputError
from trevite.common.files import write_atomically

LIBRARIES = {"numba", "numpy", "llvmlite", *sys.stdlib_module_names}
DEFAULTS = "a default argument"  # in place of a constant's name


class RuleConstant(NamedTuple):
    """A number or an array, or a tuple of them, that compiled code takes in.

    :param holder: the function whose global or closure variable it is, or else its module or class
    """

    holder: object
    name: str

    def checksum(self) -> object:
        """Of its value now, or None if that holds no number."""
        holder = self.holder
        if not isinstance(holder, FunctionType):
            return _checksum(vars(holder).get(self.name))
        free_variables = holder.__code__.co_freevars
        if holder.__closure__ and self.name in free_variables:
            return _checksum(holder.__closure__[free_variables.index(self.name)].cell_contents)
        if self.name == DEFAULTS:
            return _checksum(holder.__defaults__)
        return _checksum(holder.__globals__.get(self.name))


# The checksums that each constant has had. Compiled code keeps the value that it was made with.
_constants_seen: dict[RuleConstant, list[object]] = {}


def _checksum(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return zlib.crc32(value.tobytes())
    if isinstance(value, tuple):
        checksums = [_checksum(item) for item in value]
        return checksums if any(checksum is not None for checksum in checksums) else None
    return repr(value) if isinstance(value, int | float) else None


def in_library(value: object) -> bool:
    """Whether a module, class or function is of Python, NumPy or Numba, and so holds no game's rules."""
    module = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    return str(module).partition(".")[0] in LIBRARIES


def names_in(code: CodeType) -> tuple[str, ...]:
    """The globals and attributes that `code` reads, with those of its inner functions."""
    inner_code = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return (*code.co_names, *(name for inner in inner_code for name in names_in(inner)))


def _contents(value: object, names: tuple[str, ...], seen: dict[object, int]) -> object:
    """The code and constants that compiling `value` takes in, in a form whose repr shows all of them.

    :param names: the attributes that may be read, if `value` is a module or a class
    :param seen: a number for each function and module met so far, which stands for it from then on
    """
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, tuple):
        items = [_contents(item, names, seen) for item in value]
        return (items, value._fields) if hasattr(value, "_fields") else items
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, value.co_varnames, _contents(value.co_consts, (), seen)
    if not isinstance(value, FunctionType | ModuleType | type):
        return _contents(value.__wrapped__, (), seen) if hasattr(value, "__wrapped__") else value
    if in_library(value):
        return value.__name__
    if isinstance(value, type) and hasattr(value, "_fields"):  # a named tuple's class
        return value.__name__, value._fields
    key = value if isinstance(value, FunctionType) else (value, names)
    if key in seen:
        return seen[key]
    seen[key] = len(seen)
    parts: tuple[object, ...] = ()
    scope = vars(value)
    if isinstance(value, FunctionType):
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        parts = (value.__code__, value.__defaults__, *cells, *scope.values())
        names = names_in(value.__code__)
        scope = value.__globals__
    return _contents((*parts, *(scope[name] for name in names if name in scope)), names, seen)


def fingerprint(function: Callable[..., object], besides: object) -> str:
    """A hash of every rule and constant that `function` uses, and of the repr of what is given `besides`."""
    return hashlib.sha256(repr((_contents(function, (), {}), besides)).encode()).hexdigest()[:16]


def constants_of(*functions: Callable[..., object]) -> Iterator[RuleConstant]:
    """Each constant that compiling `functions` takes in."""
    seen: dict[object, int] = {}
    _contents(functions, (), seen)
    for key in seen:
        if isinstance(key, FunctionType):
            holder: object = key
            names = (*names_in(key.__code__), *key.__code__.co_freevars, DEFAULTS)
        else:
            holder, names = cast(tuple[object, tuple[str, ...]], key)
        for name in names:
            constant = RuleConstant(holder, name)
            if constant.checksum() is not None:
                yield constant


def _changed_constants(function: Callable[..., object]) -> tuple[bool, bool]:
    """Whether a constant of `function` has ever changed in this process, and whether since the last look."""
    ever = False
    lately = False
    for constant in constants_of(function):
        checksum = constant.checksum()
        history = _constants_seen.setdefault(constant, [checksum])
        if history[-1] != checksum:
            history.append(checksum)
            lately = True
        ever |= len(history) > 1
    return ever, lately


def functions_used(*functions: Callable[..., object]) -> list[FunctionType]:
    """`functions` and every function that they call, apart from those of libraries."""
    seen: dict[object, int] = {}
    _contents(functions, (), seen)
    return [value for value in seen if isinstance(value, FunctionType)]


def _describe_type(argument_type: NumbaType) -> object:
    """A Numba type's name, with the classes and fields of its named tuples, which the name leaves out."""
    if isinstance(argument_type, numba.types.BaseTuple):
        named = getattr(argument_type, "instance_class", tuple)
        members = [_describe_type(member) for member in argument_type]
        return type(argument_type).__name__, repr(named), getattr(named, "_fields", ()), members
    return str(argument_type)


def cache_folders(function: Callable[..., object]) -> list[Path]:
    """Where a kernel may be stored. Each is read, and the first that is writable is written."""
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR) / "trevite"]
    beside_the_source = Path(function.__code__.co_filename).parent / "__pycache__"
    return [beside_the_source, platformdirs.user_cache_path("trevite", appauthor=False) / "kernels"]


class DiskCache:
    """The compiled forms of one kernel. If one cannot be read or written, the kernel is compiled afresh.

    Each form is one file, named by a hash of every rule and constant that it uses. So no edit goes
    unnoticed, processes that save at once cannot mix their forms up, and a copy of the folder works.

    :param name: how the files' names begin
    :param options: whatever else decides the machine code
    """

    def __init__(self, function: Callable[..., object], name: str, options: object) -> None:
        self._function = function
        self._name = name
        self._options = options
        self._may_be_stale = False

    def _paths(self, target: Target) -> list[Path]:
        versions = sys.implementation.cache_tag, numba.__version__, np.__version__
        signature = [_describe_type(argument_type) for argument_type in target.argument_types]
        setting = self._function.__module__, signature, self._options, target.compiler, versions
        unique_name = f"{self._name}_{fingerprint(self._function, setting)}"
        self._function.__qualname__ = unique_name  # its symbol, which no other loaded kernel may share
        return [folder / f"{unique_name}.kernel" for folder in cache_folders(self._function)]

    def load(self, target: Target) -> bytes | None:
        """The stored form for `target`, if there is one. Numba calls this before it compiles."""
        self._may_be_stale, changed_lately = _changed_constants(self._function)
        if changed_lately:
            forget_rules()
        for path in self._paths(target):
            with contextlib.suppress(OSError, zlib.error):
                return zlib.decompress(path.read_bytes())  # which verifies a checksum
        return None

    def save(self, target: Target, data: bytes) -> None:
        """Store a form, unless it may call a kernel that was compiled with a constant's earlier value."""
        if self._may_be_stale:
            return
        for path in self._paths(target):
            with contextlib.suppress(InputError, OSError):  # the folder is not writable
                write_atomically(path, zlib.compress(data, 1))
                return
