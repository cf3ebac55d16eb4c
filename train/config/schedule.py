"""Settings that change as a run goes on."""

import math
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, PlainSerializer, ValidationInfo, field_validator, model_validator

from trevite.common.errors import brief
from trevite.common.validation import Real, StrictModel

Value = Annotated[Real, Field(ge=0, le=1e6)]


class Ramp(StrictModel):
    """A value that moves from `start` to `end` over the run."""

    start: Value
    end: Value
    shape: Literal["linear", "cosine", "exponential"] = "linear"

    @model_validator(mode="after")
    def _has_a_ratio(self) -> Self:
        if self.shape == "exponential" and not min(self.start, self.end):
            raise ValueError("an exponential schedule cannot start or end at 0")
        return self

    def __call__(self, remaining: float) -> float:
        """The value with the fraction `remaining` of the run still to go, as SB3 asks for it."""
        if self.shape == "exponential":
            return float(self.end * (self.start / self.end) ** remaining)
        weight = remaining if self.shape == "linear" else (1 - math.cos(math.pi * remaining)) / 2
        return self.end + (self.start - self.end) * weight


def _from_number(value: object) -> object:
    if isinstance(value, dict | Ramp):
        return value
    if isinstance(value, str) and value.startswith("lin_"):  # as in RL Zoo
        raise ValueError(f"write {brief(value)} as {{start: {value[4:24]}, end: 0}}")
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1e6:
        raise ValueError(f"must be a number from 0 up, or a mapping with start and end, not {brief(value)}")
    return {"start": value, "end": value}


Schedule = Annotated[
    Ramp,
    BeforeValidator(_from_number, json_schema_input_type=Value | Ramp),
    PlainSerializer(lambda ramp: ramp.start if ramp.start == ramp.end else ramp.model_dump()),
]


class Scheduled(StrictModel):
    """Settings whose schedules may be given in part, as by `--set ppo.learning_rate.start=1e-3`."""

    @field_validator("*", mode="before")
    @classmethod
    def _rest_from_default(cls, value: object, info: ValidationInfo) -> object:
        default = cls.model_fields[info.field_name or ""].default
        if isinstance(default, Ramp) and isinstance(value, dict) and not {"start", "end"} <= value.keys():
            return default.model_dump() | value
        return value
