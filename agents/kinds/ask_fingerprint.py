"""Tells whether the function of a `TextAgent` is the one that gave some stored replies, in any process."""

import contextlib
import dis
import functools
import hashlib
import inspect
import itertools
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import PurePath
from types import CodeType, ModuleType

PLAIN_DATA = type(None), bool, int, float, str, bytes, PurePath, range
READS_OUTSIDE = {"open", "read_text", "read_bytes", "input", "argv", "subprocess", "urllib", "http", "socket"}


class _OpaqueError(Exception):
    """The function uses something whose content is out of sight, such as a network or a client."""


def ask_fingerprint(ask: Callable[..., object], is_named: bool) -> str | None:
    """A checksum of the code of `ask` and of the data that it uses, or None if those cannot all be seen.

    :param is_named: the user's name for the model stands for the objects that `ask` uses, so only its code
        and the strings that it reads count
    """
    try:
        description = _describe_named(ask) if is_named else _describe(ask, set())
    except (_OpaqueError, RecursionError):
        return None
    return f"function {hashlib.sha256(ascii(description).encode()).hexdigest()[:16]}"


def _describe_named(ask: Callable[..., object]) -> object:
    code, inputs = _code_and_inputs(ask)
    strings = {name: str(value) for name, value in inputs.items() if isinstance(value, str | PurePath)}
    return code and _describe_code(code), strings


def _describe(value: object, visited: set[int]) -> object:
    """`value` as nested lists of plain data, which are the same in every process."""
    if isinstance(value, PLAIN_DATA):
        return value
    if isinstance(value, re.Pattern):
        return value.pattern, value.flags
    if (name := _standard_library_name(value)) is not None:
        return name
    if id(value) in visited:
        return "seen before"
    visited.add(id(value))
    if isinstance(value, list | tuple):
        return [_describe(item, visited) for item in value]
    if isinstance(value, Mapping):
        return [(_describe(key, visited), _describe(item, visited)) for key, item in value.items()]
    if inspect.isfunction(value) or isinstance(value, functools.partial):
        code, inputs = _code_and_inputs(value)
        if code is None or READS_OUTSIDE.intersection(_names(code)) or _imports_own_code(code):
            raise _OpaqueError
        inputs = {name: item for name, item in inputs.items() if name not in _logs(code)}
        return _describe_code(code), [(name, _describe(item, visited)) for name, item in inputs.items()]
    raise _OpaqueError


def _standard_library_name(value: object) -> str | None:
    """For a module, class or function of the standard library, which holds no model."""
    if isinstance(value, ModuleType):
        return value.__name__ if value.__name__.partition(".")[0] in sys.stdlib_module_names else None
    if inspect.isfunction(value) or inspect.isbuiltin(value) or inspect.isclass(value):
        module = value.__module__ or ""
        if module.partition(".")[0] in sys.stdlib_module_names:
            return f"{module}.{value.__qualname__}"
    return None


def _code_and_inputs(ask: Callable[..., object]) -> tuple[CodeType | None, dict[str, object]]:
    """The code that a call runs, and by name all that it is given beside the prompt."""
    if isinstance(ask, functools.partial):
        code, inputs = _code_and_inputs(ask.func)
        if not (inspect.isfunction(ask.func) or isinstance(ask.func, functools.partial)):
            inputs["wrapped"] = ask.func
        return code, inputs | {
            f"argument {index}": item for index, item in enumerate(ask.args)
        } | ask.keywords
    function = ask if inspect.isroutine(ask) else type(ask).__call__
    function = getattr(function, "__func__", function)
    if not inspect.isfunction(function):
        return None, {}
    code = function.__code__
    inputs = {name: function.__globals__[name] for name in _names(code) if name in function.__globals__}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # it has no value yet
            inputs[name] = cell.cell_contents
    inputs |= {f"default {index}": item for index, item in enumerate(function.__defaults__ or ())}
    inputs |= function.__kwdefaults__ or {}
    inputs |= {f".{name}": item for name, item in vars(function).items() if not name.startswith("__")}
    texts = [*_constants(code), *inputs.values()]
    variables = [text for text in texts if isinstance(text, str) and text.isidentifier()]
    inputs |= {f"${name}": os.environ[name] for name in variables if name in os.environ}
    if function is not ask:
        attributes = getattr(getattr(ask, "__self__", ask), "__dict__", {})
        inputs |= {f"self.{name}": item for name, item in attributes.items()}
    return code, inputs


def _describe_code(code: CodeType) -> object:
    """Without its file and line numbers, so that an edit elsewhere in a script changes nothing."""
    blocks = [(block.co_code, block.co_names) for block in _blocks(code)]
    constants = [
        sorted(map(repr, item)) if isinstance(item, frozenset) else item for item in _constants(code)
    ]
    return blocks, constants


def _blocks(code: CodeType) -> Iterator[CodeType]:
    """`code`, and that of each function and comprehension within it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _blocks(constant)


def _names(code: CodeType) -> list[str]:
    return [name for block in _blocks(code) for name in block.co_names]


def _imports_own_code(code: CodeType) -> bool:
    """Whether `code` imports anything but the standard library when it runs."""
    steps = (step for block in _blocks(code) for step in dis.get_instructions(block))
    packages = {step.argval.partition(".")[0] for step in steps if step.opname == "IMPORT_NAME"}
    return not packages <= sys.stdlib_module_names


def _logs(code: CodeType) -> set[object]:
    """The variables that `code` appends to. They are records of its calls, and no part of the model."""
    steps = itertools.pairwise(dis.get_instructions(code))
    return {variable.argval for variable, attribute in steps if attribute.argval == "append"}


def _constants(code: CodeType) -> list[object]:
    return [item for block in _blocks(code) for item in block.co_consts if not isinstance(item, CodeType)]
