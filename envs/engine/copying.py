"""Copies of a game's rules in which some functions are replaced, wherever they are called from.

Rules call one another by their global names, and Numba binds those when it compiles. So to replace `penalty`,
every function on the way to it is made again, with the same code and with globals that name the other copies.
The originals are never changed. House rules are made in this way, and so are the rules on scripted chance.

A copy is also a snapshot. It keeps the numbers and arrays that its rules read as they were when it was made,
so its compiled code, its hash and whatever is stored under that hash always belong together.
"""

import dataclasses
import inspect
from collections import defaultdict
from collections.abc import Callable, Mapping
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import is_jitted

from trevite.common.compute.cache import in_library, names_in
from trevite.common.compute.jit import rule
from trevite.common.errors import FieldError
from trevite.envs.engine.bytecode import discards_result
from trevite.envs.engine.game import Game, Observer

Value = TypeVar("Value")
AnyFunction = Callable[..., Any]
Names = frozenset[str]


def _code_of(function: AnyFunction) -> CodeType:
    """What tells a function from others, and is shared by its copies."""
    return cast(CodeType, getattr(inspect.unwrap(function), "__code__", None) or function.__code__)


class Copier:
    """Copies functions, with all that they call.

    :param replacements: by the name of a function, the one to copy in its place. It may call the original
    :param stand_ins: by function, the one to use in its place. That is taken as it is, and not copied
    :param stand_ins_if_discarded: the same, in callers that only ever throw the function's result away
    """

    def __init__(
        self,
        replacements: Mapping[str, object] | None = None,
        stand_ins: Mapping[AnyFunction, AnyFunction] | None = None,
        stand_ins_if_discarded: Mapping[AnyFunction, AnyFunction] | None = None,
    ) -> None:
        self._replacements = replacements or {}
        self._stand_ins = {_code_of(old): new for old, new in (stand_ins or {}).items()}
        self._if_discarded = {_code_of(old): new for old, new in (stand_ins_if_discarded or {}).items()}
        self._copies: dict[object, Any] = {}
        self._stood_in_for: set[CodeType] = set()
        #: The functions that were copied or replaced so far, by name.
        self.originals: defaultdict[str, set[FunctionType]] = defaultdict(set)

    def copy(self, value: Value) -> Value:
        """A copy of a function, or of a `Game` with all its functions."""
        return cast(Value, self._copy(value, frozenset(self._replacements)))

    def called(self, function: AnyFunction) -> bool:
        """Whether anything copied so far calls `function`, which must be among the `stand_ins`."""
        return _code_of(function) in self._stood_in_for

    def rule_names(self) -> list[str]:
        """The names of the rules that were met, any of which can be replaced."""
        return sorted(
            name
            for name, functions in self.originals.items()
            if any("is_rule" in vars(function) for function in functions)
        )

    def _copy(self, value: Any, to_replace: Names, attributes: tuple[str, ...] = ()) -> Any:
        """Copy anything that a rule can refer to.

        :param to_replace: the names that are replaced here. Inside a replacement its own name is not
        :param attributes: those that may be read, if `value` is a module
        """
        if isinstance(value, Game | Observer):
            fields = [field.name for field in dataclasses.fields(value)]
            copies = {field: self._copy(getattr(value, field), to_replace) for field in fields}
            return dataclasses.replace(value, **copies)
        if isinstance(value, np.ndarray | np.void):
            return value.copy()
        if isinstance(value, tuple):
            items = [self._copy(item, to_replace, attributes) for item in value]
            if all(new is old for new, old in zip(items, value, strict=True)):
                return value
            return value._make(items) if hasattr(value, "_make") else tuple(items)
        if is_jitted(value):
            return self._copy_jitted(value, to_replace)
        if isinstance(value, ModuleType) and not in_library(value):
            return self._copy_module(value, to_replace, attributes)
        if isinstance(value, FunctionType) and not in_library(value):
            return self._function_for(value, to_replace)
        return value

    def _copy_jitted(self, helper: Any, to_replace: Names) -> Any:
        """A user's own `numba.njit` function."""
        key = (helper, to_replace)
        if key not in self._copies:
            function = self._empty_copy(helper.py_func, helper.__name__)
            self._copies[key] = numba.jit(**helper.targetoptions)(function)
            if helper.__name__ not in self._replacements:
                self.originals[helper.__name__].add(helper.py_func)
            self._fill(function, helper.py_func, to_replace)
            if not getattr(helper, "_can_compile", True):  # it was given its signatures
                for signature in helper.nopython_signatures:
                    self._copies[key].compile(signature)
                self._copies[key].disable_compile()
        return self._copies[key]

    def _copy_module(self, module: ModuleType, to_replace: Names, attributes: tuple[str, ...]) -> ModuleType:
        key = (module, to_replace, attributes)
        if key not in self._copies:
            self._copies[key] = ModuleType(module.__name__)
            scope = vars(self._copies[key])
            scope.update(vars(module))
            for name in attributes:
                if name in vars(module):
                    scope[name] = self._copy(vars(module)[name], to_replace, attributes)
        return cast(ModuleType, self._copies[key])

    def _function_for(self, function: FunctionType, to_replace: Names) -> AnyFunction:
        """Its stand-in, a copy of its replacement, or a copy of itself."""
        if (code := _code_of(function)) in self._stand_ins:
            self._stood_in_for.add(code)
            return self._stand_ins[code]
        if "chooser" in vars(function):  # Numba knows it by its identity, and it holds no game's rules
            return function
        if vars(function).get("own_rules_only") is True and self._replacements:
            return lambda *_: None
        key = (function, to_replace)
        if key in self._copies:
            return cast(AnyFunction, self._copies[key])

        name = function.__name__
        source = function
        if name in to_replace or name not in self._replacements:
            self.originals[name].add(function)
        if name in to_replace:
            source = self._checked_replacement(function)
            to_replace -= {name}
        copy = self._copies[key] = self._empty_copy(source, name)
        self._fill(copy, source, to_replace)
        return rule(copy) if "is_rule" in vars(function) else copy

    def _empty_copy(self, source: FunctionType, name: str) -> FunctionType:
        """The same code, still without globals, so that functions that call each other can be copied."""
        cells = tuple(CellType() for _ in source.__closure__ or ())
        copy = FunctionType(source.__code__, {}, name, None, cells)
        copy.__kwdefaults__ = source.__kwdefaults__
        copy.__module__ = source.__module__
        return copy

    def _fill(self, copy: FunctionType, source: FunctionType, to_replace: Names) -> None:
        """Give `copy` its own version of each global, closure variable and default of `source`."""
        names = names_in(source.__code__)
        copy.__globals__.update(source.__globals__)
        for name in names:
            if name not in source.__globals__:
                continue
            value = source.__globals__[name]
            code = _code_of(value) if isinstance(value, FunctionType) else None
            if code in self._if_discarded and discards_result(source.__code__, name):
                copy.__globals__[name] = self._if_discarded[code]
            else:
                copy.__globals__[name] = self._copy(value, to_replace, names)
        for cell, original in zip(copy.__closure__ or (), source.__closure__ or (), strict=True):
            cell.cell_contents = self._copy(original.cell_contents, to_replace, names)
        copy.__defaults__ = self._copy(source.__defaults__, to_replace, names)

    def _checked_replacement(self, old: FunctionType) -> FunctionType:
        new = self._replacements[old.__name__]
        wanted = list(inspect.signature(old).parameters)
        if not isinstance(new, FunctionType) or len(inspect.signature(new).parameters) != len(wanted):
            raise FieldError(old.__name__, f"must be a Python function of ({', '.join(wanted)})")
        return new
