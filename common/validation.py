"""Pydantic models for what users write, and their faults as one `FieldError`."""

import re
import types
from collections.abc import Callable
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, WrapValidator

from trevite.common.errors import FieldError, KeyPath, brief, suggest

BOUNDS = {"ge": "minimum", "le": "maximum", "gt": "exclusiveMinimum", "lt": "exclusiveMaximum"}
SEPARATED = re.compile(r"[-+]?\d+([.,'\s\u2019]\d+)+([eE][-+]?\d+)?")  # 0,001 or 20,000 or 1.000.000
HOW_TO_WRITE = "write numbers with a decimal point and no thousands separator, as in 0.001 or 20000"


class Dotted(float):
    """A number typed like 500.000. Where a whole number belongs, its point may stand for thousands."""

    def __repr__(self) -> str:
        return f"{self:.3f}"


def must_be(wanted: str) -> WrapValidator:
    """For a field of several types: one message, in place of pydantic's for each type."""

    def check(value: Any, validate: Callable[[Any], Any]) -> Any:
        try:
            return validate(value)
        except ValidationError:
            raise ValueError(f"must be {wanted}, not {brief(value)}") from None

    return WrapValidator(check)


def _number(value: object) -> object:
    if isinstance(value, bool | np.bool_ | str | bytes):
        raise ValueError(f"must be a number, not {brief(value)}")
    return value.item() if isinstance(value, np.generic) else value


def _whole(value: object) -> object:
    if type(value) is int:  # a view has hundreds of these
        return value
    if type(value) is Dotted:
        raise ValueError(f"must be a whole number, not {value!r}")
    return _number(value)


# Pydantic's own int and float take True and "3"; its strict ones refuse 1e6 and NumPy's numbers.
Whole = Annotated[int, BeforeValidator(_whole)]
Real = Annotated[float, BeforeValidator(_number)]


def _name_bounds(schema: object) -> None:
    """Give the bounds of `Whole` and `Real` their JSON Schema names, which pydantic leaves as its own."""
    if isinstance(schema, dict):
        for key in BOUNDS.keys() & schema.keys():
            schema[BOUNDS[key]] = schema.pop(key)
        schema = list(schema.values())
    for part in schema if isinstance(schema, list) else ():
        _name_bounds(part)


class StrictModel(BaseModel):
    """An immutable document that refuses unknown keys."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True, json_schema_extra=_name_bounds
    )


Model = TypeVar("Model", bound=BaseModel)


def parse(model: type[Model], data: object, within: KeyPath = ()) -> Model:
    """Validate `data`, raising its first fault as a `FieldError` whose path starts with `within`."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        # A misspelt key is also a missing one, and the misspelling is the cause.
        fault = min(error.errors(), key=lambda candidate: candidate["type"] != "extra_forbidden")
    path = fault["loc"]
    cause = fault.get("ctx", {}).get("error")
    if isinstance(cause, FieldError):
        path = (*path, *cause.path)
        problem = cause.problem
    elif cause is not None:
        problem = str(cause)
    elif fault["type"] == "extra_forbidden":
        problem = f"unknown key; {suggest(path[-1], _keys(model, path[:-1]))}"
    elif fault["type"] == "missing":
        problem = "is required"
    elif fault["type"] in ("model_type", "dict_type"):
        problem = f"must be a mapping of keys to values, not {brief(fault['input'])}"
    else:
        wanted = fault["msg"].replace("Input should", "must").replace("valid tuple", "list")
        problem = f"{wanted}, not {brief(fault['input'])}"
    if isinstance(typed := fault["input"], str | Dotted) and SEPARATED.fullmatch(str(typed)):
        problem += f"; {HOW_TO_WRITE}"
    raise FieldError((*within, *path), problem)


def _keys(annotation: Any, path: KeyPath) -> list[str]:
    """The keys allowed at `path` under a model."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = annotation.model_fields
        if not path:
            return list(fields)
        return _keys(fields[str(path[0])].annotation, path[1:]) if path[0] in fields else []
    rest = path if get_origin(annotation) in (Union, types.UnionType, Annotated) else path[1:]
    return [key for inner in get_args(annotation) for key in _keys(inner, rest)]
