"""Which of an ONNX graph's inputs and outputs is which, by their names and shapes."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trevite.common.errors import InputError

# Patterns for names.
OBSERVATION = "obs"
MASK = "mask|legal"
PROBABILITIES = "^(?!.*log).*prob"
VALUE = "val"
STATE = r"mem|state|hidden|cell|carry|^[hc]([xn\d_]|$)"
TENSE = r"next|new|prev(ious)?|past|present|(in|out)(put)?|[\W_]"  # as in next_h, h_in and h_out
STEP = r"[\dnxt]+$"  # as in h0, hx and hn


class Port(NamedTuple):
    """An input or an output, with any number of axes. To the rest of trevite it is (batch, size)."""

    name: str
    shape: tuple[int, ...]  # for one row
    batch_axis: int = 0
    dtype: type = np.float32

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def batch_first(self) -> tuple[int, ...]:
        """Its shape with the batch axis moved to the front, and given as -1."""
        return -1, *self.shape[: self.batch_axis], *self.shape[self.batch_axis + 1 :]

    def shaped(self, rows: NDArray[Any]) -> NDArray[Any]:
        """From (batch, size) to what the graph takes."""
        batch_first = rows.reshape(self.batch_first)
        return np.ascontiguousarray(np.moveaxis(batch_first, 0, self.batch_axis), self.dtype)

    def flat(self, values: NDArray[Any]) -> NDArray[Any]:
        """The way back."""
        return np.moveaxis(values, self.batch_axis, 0).reshape(-1, self.size)


class StatePart(NamedTuple):
    """One array of a recurrent state."""

    input: Port
    output: str  # its next value


class Roles(NamedTuple):
    observation: Port
    mask: Port | None
    probabilities: str
    state: list[StatePart]


def find_roles(inputs: Sequence[Port], outputs: Sequence[Port], name: str) -> Roles:
    """Where neither names nor shapes tell, observations come before masks, and probabilities come first."""

    def looks_like_state(port: Port) -> bool:
        same_shape = [output for output in outputs if output.shape == port.shape]
        return any(_is_named(STATE, port) or _likeness(output, port) for output in same_shape)

    def doubts_as_observation(port: Port) -> tuple[bool, ...]:
        return _is_named(MASK, port), not _is_named(OBSERVATION, port), looks_like_state(port)

    observation = min(inputs, key=doubts_as_observation)
    other_inputs = [port for port in inputs if port is not observation]

    def doubts_as_probabilities(output: Port) -> tuple[bool, ...]:
        is_value_or_state = output.size == 1 or any(_likeness(output, port) for port in other_inputs)
        return len(output.shape) != 2, not _is_named(PROBABILITIES, output), is_value_or_state

    probabilities = min(outputs, key=doubts_as_probabilities)

    masks = [port for port in other_inputs if _is_named(MASK, port)]
    masks += [
        port for port in other_inputs if port.shape == probabilities.shape and not looks_like_state(port)
    ]
    mask = masks[0] if masks else None

    state_inputs = [port for port in other_inputs if port is not mask]
    other_outputs = [output for output in outputs if output is not probabilities]
    state: list[StatePart] = []
    for port in state_inputs:
        candidates = _next_values(port, state_inputs, other_outputs)
        if len(candidates) != 1 or any(part.output == candidates[0].name for part in state):
            listed = ", ".join(f"{output.name} {list(output.shape)}" for output in outputs)
            raise InputError(
                f"{name} takes {port.name} besides its observations and masks, so one output of the same "
                f"shape must be its next value: name that next_{port.name}. "
                f"The outputs for one row are {listed}"
            )
        state.append(StatePart(port, candidates[0].name))
    return Roles(observation, mask, probabilities.name, state)


def _next_values(port: Port, state_inputs: list[Port], outputs: list[Port]) -> list[Port]:
    """The outputs that may be the next value of `port`: those of its shape whose names are most like its."""
    same_shape = [output for output in outputs if output.shape == port.shape]
    best = max((_likeness(output, port) for output in same_shape), default=0)
    if best:
        return [output for output in same_shape if _likeness(output, port) == best]
    if port.size == 1 and not _is_named(STATE, port):  # the shape alone must tell, and this one tells nothing
        return []
    return [
        output
        for output in same_shape
        if not _is_named(VALUE, output) and not any(_likeness(output, other) for other in state_inputs)
    ]


def _is_named(pattern: str, port: Port) -> bool:
    return bool(re.search(pattern, port.name.lower()))


def _likeness(output: Port, port: Port) -> int:
    """2 where the names differ only in tense, 1 where they differ in a step's number too, and else 0."""
    without_tense = {re.sub(TENSE, "", name.lower()) for name in (output.name, port.name)}
    without_step = {re.sub(STEP, "", stem) for stem in without_tense}
    return sum(len(stems) == 1 and "" not in stems for stems in (without_tense, without_step))
