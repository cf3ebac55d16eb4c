"""Copying a game's rules, with some of them replaced wherever they are called."""

import dataclasses
import inspect
from collections import defaultdict
from types import CellType, FunctionType, ModuleType
from typing import Any

from trevite.common.compute.cache import in_library, names_in
from trevite.common.compute.jit import rule
from trevite.common.errors import FieldError
from trevite.envs.engine.game import Game, Observer


class Copier:
    """Copies a function with all that it calls. A copy's own globals name the other copies."""

    def __init__(self, replacements: dict[str, Any]) -> None:
        self.replacements = replacements
        self.met: defaultdict[str, set[FunctionType]] = defaultdict(set)
        self._copies: dict[object, Any] = {}

    def rule_names(self) -> list[str]:
        return sorted(name for name, met in self.met.items() if any("is_rule" in vars(each) for each in met))

    def copy(self, value: Any, due: frozenset[str], attributes: tuple[str, ...] = ()) -> Any:
        """`value`, with the rules named in `due` replaced. Of a module, only `attributes` are looked at."""
        if isinstance(value, Game | Observer):
            fields = (field.name for field in dataclasses.fields(value))
            return dataclasses.replace(
                value, **{field: self.copy(getattr(value, field), due) for field in fields}
            )
        if not isinstance(value, FunctionType | ModuleType) or in_library(value) or "chooser" in vars(value):
            return value
        if vars(value).get("own_rules_only") is True and self.replacements:
            return lambda *_: None
        key = value, due, attributes if isinstance(value, ModuleType) else ()
        if key in self._copies:
            return self._copies[key]
        if isinstance(value, ModuleType):
            module = self._copies[key] = ModuleType(value.__name__)
            self._fill(vars(module), vars(value), attributes, due)
            return module
        name, source = value.__name__, value
        if name in due or name not in self.replacements:
            self.met[name].add(value)
        if name in due:
            source, due = self._replacement(value), due - {name}
        cells = tuple(CellType() for _ in source.__closure__ or ())
        made = self._copies[key] = FunctionType(source.__code__, {}, name, source.__defaults__, cells)
        made.__kwdefaults__, made.__module__ = source.__kwdefaults__, source.__module__
        names = names_in(source.__code__)
        self._fill(made.__globals__, source.__globals__, names, due)
        for cell, original in zip(cells, source.__closure__ or (), strict=True):
            cell.cell_contents = self.copy(original.cell_contents, due, names)
        return rule(made) if "is_rule" in vars(value) else made

    def _fill(
        self, scope: dict[str, Any], original: dict[str, Any], names: tuple[str, ...], due: frozenset[str]
    ) -> None:
        scope |= original
        scope |= {name: self.copy(original[name], due, names) for name in names if name in original}

    def _replacement(self, old: FunctionType) -> FunctionType:
        new, wanted = self.replacements[old.__name__], list(inspect.signature(old).parameters)
        if not isinstance(new, FunctionType) or len(inspect.signature(new).parameters) != len(wanted):
            raise FieldError(old.__name__, f"must be a Python function of ({', '.join(wanted)})")
        return new
