"""YAML files and `key=value` arguments as plain data, with faults traced back to their line."""

import io
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML
from ruamel.yaml.representer import SafeRepresenter

from trevite.common.errors import FieldError, InputError, KeyPath, brief
from trevite.common.files import read_text
from trevite.train.config.yaml_values import (
    BARE_FRACTION,
    MAX_DEPTH,
    MAX_VALUES,
    LineError,
    read_values,
    tidy,
)

MAX_BYTES = 256 * 1024
YAML_VALUE = re.compile(r"""[\[{"'!].*|[-+]?\.?\w[\w.+-]*|~""", re.DOTALL)


@dataclass(frozen=True)
class Document:
    """A YAML file's mapping. A key that is left empty in the file is absent from `data`."""

    path: Path
    data: dict[str, Any]
    lines: dict[KeyPath, int]

    def explain(self, error: FieldError) -> InputError:
        """`error` with the file's name, and the line of its key or else of the nearest section above it."""
        for length in range(len(error.path), 0, -1):
            if line := self.lines.get(error.path[:length]):
                return InputError(f"{self.path}, line {line}: {error}")
        return InputError(f"{self.path}: {error}")


def read_document(path: str | os.PathLike[str], what: str = "config") -> Document:
    """Read the YAML file at `path`. `what` names it in messages."""
    path = Path(path)
    try:
        data, lines = read_values(tidy(read_text(path, what, MAX_BYTES)))
    except LineError as error:
        raise InputError(f"{path}, line {error.line}: {error.problem}") from None
    if not isinstance(data, dict | None):
        raise InputError(f"{path}, line {lines[()]}: a {what} is lines of 'key: value', not {brief(data)}")
    return Document(path, data or {}, lines)


def read_assignments(pairs: Iterable[str], flag: str) -> dict[str, Any]:
    """`["a.b=1"]` as `{"a.b": 1}`, with values read as in a file. `flag` names the option in messages."""
    values: dict[str, Any] = {}
    for pair in pairs:
        key, _, text = (part.strip() for part in pair.partition("="))
        if not key or not text:
            raise InputError(f"{flag} takes KEY=VALUE, not {brief(pair)}")
        if key in values:
            raise InputError(f"{flag} sets {brief(key)} twice")
        try:
            # Other text is taken whole, so that a path may hold "#" or ": ".
            values[key] = read_values(text)[0] if YAML_VALUE.fullmatch(text) else text
        except LineError as error:
            raise InputError(f"{flag} {key[:100]}: {error.problem}") from None
    return values


def plain(value: Any) -> Any:
    """A copy of Python's own data as a file would give it, without NumPy's types, tuples, ranges or paths."""
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple) or (isinstance(value, range) and not value[MAX_VALUES:]):
        return [plain(item) for item in value]
    if isinstance(value, np.ndarray):
        return plain(list(value) if value.ndim else value[()])
    if isinstance(value, np.generic):  # by its digits, a float32 of 0.001 stays 0.001
        return float(str(value)) if isinstance(value, np.floating) else value.item()
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def is_within(key: str, outer_key: str) -> bool:
    """Whether one dotted key is the other, or lies beneath it."""
    return f"{key}.".startswith(f"{outer_key}.")


def with_overrides(data: Mapping[str, Any], overrides: Mapping[str, Any] | None) -> dict[str, Any]:
    """A copy of `data` with each dotted key set, or removed if its value is None. A number indexes a list."""
    result: dict[str, Any] = plain(data)
    for dotted, value in (overrides or {}).items():
        names = str(dotted).split(".")
        if not all(names) or len(names) > MAX_DEPTH:
            raise InputError(f"{brief(dotted)} is not a key; write one as name or section.name")
        section: Any = result
        for depth in range(len(names) - 1):
            key = _key_within(section, names, depth)
            if isinstance(section, dict) and section.get(key) is None:
                section[key] = {}
            section = section[key]
        key = _key_within(section, names, len(names) - 1)
        section[key] = plain(value)
        if value is None:
            del section[key]
    return result


def _key_within(section: object, names: list[str], depth: int) -> str | int:
    name = names[depth]
    if isinstance(section, dict):
        return name
    if isinstance(section, list) and name in map(str, range(len(section))):
        return int(name)
    raise FieldError(tuple(names[:depth]), f"is {brief(section)}, which has no {brief(name)} to set")


class _Representer(SafeRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> Any:
        reads_back = text.isprintable() and not BARE_FRACTION.fullmatch(text)
        return self.represent_scalar("tag:yaml.org,2002:str", text, style=None if reads_back else '"')


_Representer.add_representer(str, _Representer.represent_text)


def dump_yaml(data: Mapping[str, Any]) -> str:
    """`data` as YAML, in its own order, which `read_document` reads back."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Representer = _Representer
    yaml.default_flow_style = False
    yaml.width = MAX_BYTES
    yaml.representer.sort_base_mapping_type_on_output = False
    text = io.StringIO()
    yaml.dump(dict(data), text)
    # The reader takes a bare no-break space for a pasted space, and they are all within double quotes here.
    return text.getvalue().replace("\xa0", "\\_")
