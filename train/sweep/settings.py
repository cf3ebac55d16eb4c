"""Every key of a sweep file."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StrictBool, field_validator, model_validator

from trevite.common.errors import FieldError, KeyPath, brief
from trevite.common.types import Json
from trevite.common.validation import Real, StrictModel, Whole, must_be

MAX_TRIALS = 10_000
MAX_BOUND = 1e15
Score = Literal["win_rate", "exploitability"]
Cases = Annotated[dict[str, Json], Field(min_length=1)]  # changes to the config, by a name for each set


class Range(StrictModel):
    """Where a search draws one setting from."""

    low: Real
    high: Real
    log: StrictBool = False
    whole: StrictBool = False

    @model_validator(mode="after")
    def _holds_something(self) -> Self:
        if not -MAX_BOUND <= self.low < self.high <= MAX_BOUND:
            raise FieldError("high", f"must be above low, {self.low:g}, and both within 1e15 of 0")
        if self.log and self.low <= 0:
            raise FieldError("low", "must be above 0 on a log scale")
        return self


class WholeRange(Range):
    low: Whole
    high: Whole


class SearchSettings(StrictModel):
    space: Json = Field(min_length=1)
    points: Whole = Field(20, ge=1, le=MAX_TRIALS)
    batch: Whole = Field(4, ge=1, le=MAX_TRIALS)
    seed: Whole = Field(0, ge=0, lt=2**32)


class SweepSettings(StrictModel):
    format: Literal[1] = 1
    folder: str = "."  # what paths are relative to, itself relative to the file
    config: Annotated[str | dict[Any, Any], must_be("a shipped config's name, a path, or a config's keys")]
    set: Json = Field({})
    seeds: list[Annotated[Whole, Field(ge=0, lt=2**63)]] = Field([0, 1, 2], min_length=1)
    cases: dict[str, Cases] = Field({})
    grid: Json = Field({})
    search: SearchSettings | None = None
    score: Score = "win_rate"

    @field_validator("seeds", mode="before")
    @classmethod
    def _count_or_list(cls, seeds: Any) -> Any:
        if isinstance(seeds, list | tuple | range):
            return seeds
        if type(seeds) not in (int, float) or seeds % 1 or not 1 <= seeds <= MAX_TRIALS:
            raise ValueError(
                f"must be a list of seeds, or a count from 1 to {MAX_TRIALS:,}, not {brief(seeds)}"
            )
        return list(range(int(seeds)))

    @model_validator(mode="after")
    def _is_one_sweep(self) -> Self:
        if len(frozenset(self.seeds)) < len(self.seeds):
            raise FieldError("seeds", "a seed is repeated, which would narrow the intervals for nothing")
        if self.grid and self.search:
            raise FieldError("search", "a sweep has a grid or a search, not both; a search takes lists too")
        return self


def axes_in(section: Json, within: KeyPath) -> Iterator[tuple[KeyPath, object]]:
    """The lists and ranges of a grid or space with their paths, whether its keys are dotted or nested."""
    for key, value in section.items():
        if isinstance(value, dict) and not {"low", "high"} & value.keys():
            yield from axes_in(value, (*within, key))
        else:
            yield (*within, key), value
