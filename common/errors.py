"""The one error that bad input raises, and the wording that it shares."""

import contextlib
import difflib
import importlib.util
import reprlib
from collections.abc import Iterable, Iterator

import numpy as np

KeyPath = tuple[str | int, ...]


class InputError(ValueError):
    """Something that the caller supplied cannot be used. The message names the cause."""


class FieldError(InputError):
    """An `InputError` in one field of a config, view or other document."""

    def __init__(self, path: KeyPath | str, problem: str) -> None:
        self.path: KeyPath = (path,) if isinstance(path, str) else path
        self.problem = problem
        super().__init__(self.path, problem)

    def __str__(self) -> str:
        where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in self.path)
        return f"{where[:200].lstrip('.')}: {self.problem}" if where else self.problem


@contextlib.contextmanager
def in_field(*path: str | int, nested: bool = False) -> Iterator[None]:
    """Blame any bad input within the block on the field at `path`, or if `nested` on a field within it."""
    try:
        yield
    except InputError as error:
        if nested and isinstance(error, FieldError):
            raise FieldError((*path, *error.path), error.problem) from None
        raise FieldError(path, str(error)) if path else error from None


def brief(value: object) -> str:
    """A repr that stays short however large the value is."""
    return reprlib.repr(value)


def one_line(error: object) -> str:
    """The message of another program's exception, cut to fit within one of ours."""
    return " ".join(str(error).split())[:300]


def suggest(name: object, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or else all of them."""
    choices = list(known)
    near = difflib.get_close_matches(str(name)[:100].lower(), choices, n=1)
    return f"did you mean {near[0]!r}?" if near else f"choose from {', '.join(choices)}"


def whole_number(field: str, value: object, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not low <= value <= high:
        raise FieldError(field, f"must be a whole number from {low:,} to {high:,}, not {brief(value)}")
    return int(value)


def true_or_false(field: str, value: object) -> bool:
    """`value` as a bool. A string such as "no" would otherwise count as True."""
    if not isinstance(value, bool | np.bool_):
        raise FieldError(field, f"must be True or False, not {brief(value)}")
    return bool(value)


def need_extra(extra: str, *modules: str) -> None:
    """Refuse in one line where an optional dependency is not installed."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise InputError(f'this needs {module}: in the trevite folder, run pip install ".[{extra}]"')
