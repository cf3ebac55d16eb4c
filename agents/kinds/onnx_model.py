"""Policies as ONNX graphs: a user's own network from `train`, an export, or one from any other library."""

import functools
import json
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trevite.agents.base import Agent
from trevite.agents.kinds.any_table import AnyTable
from trevite.agents.kinds.onnx_ports import Port, find_roles
from trevite.agents.kinds.trained import Trained, fitted
from trevite.agents.protocol import Contents, TableTooLarge
from trevite.common.errors import InputError, need_extra, one_line
from trevite.common.files import read_bytes
from trevite.common.types import Floats, Json, Masks
from trevite.envs.spec import Spec
from trevite.envs.tables import Tables

MAX_BYTES = 256 << 20
TRIAL_ROWS = 3
DTYPES: dict[str, type] = {
    "tensor(float)": np.float32,
    "tensor(double)": np.float64,
    "tensor(int8)": np.int8,
    "tensor(int32)": np.int32,
    "tensor(int64)": np.int64,
    "tensor(bool)": np.bool_,
}


class Graph:
    """From observations, and maybe masks and a recurrent state, to probabilities.

    To the rest of trevite, the parts of the state lie flat in a row, as the seat's memory.
    """

    def __init__(self, content: bytes, name: str) -> None:
        self.content = content
        self.name = name
        self._session = _new_session(content, name)
        declared = self._session.get_inputs()
        inputs = [self._port(node) for node in declared]
        # Declared shapes are often symbolic, so those of the outputs come from a run on one row.
        trial = self._run(None, {port.name: np.ones(port.shape, port.dtype) for port in inputs})
        outputs = [
            Port(node.name, np.shape(values))
            for node, values in zip(self._session.get_outputs(), trial, strict=True)
        ]
        if not inputs or not outputs:
            raise InputError(f"{name} must take observations, and give probabilities")
        self.roles = find_roles(inputs, outputs, name)
        self.takes_one_row = any(all(isinstance(size, int) for size in node.shape) for node in declared)
        self.size = self.roles.observation.size
        self.memory = sum(part.input.size for part in self.roles.state)
        self.metadata: str | None = self._session.get_modelmeta().custom_metadata_map.get("trevite")

    def __reduce__(self) -> tuple[type, tuple[bytes, str]]:
        return Graph, (self.content, self.name)

    def run(self, observations: Floats, masks: Masks, memory: Floats | None) -> Floats:
        """The probabilities: (n, actions). Any `memory` is updated in place."""
        if self.takes_one_row and len(masks) > 1:
            rows = [slice(row, row + 1) for row in range(len(masks))]
            return np.vstack(
                [
                    self.run(observations[row], masks[row], None if memory is None else memory[row])
                    for row in rows
                ]
            )
        roles = self.roles
        feed = {roles.observation.name: roles.observation.shaped(fitted(observations, self.size))}
        if roles.mask:
            if roles.mask.size != masks.shape[1]:
                raise InputError(
                    f"{self.name} takes {roles.mask.name} for {roles.mask.size} actions, not {masks.shape[1]}"
                )
            feed[roles.mask.name] = roles.mask.shaped(masks)
        state = self._split(memory)
        for part, values in zip(roles.state, state, strict=True):
            feed[part.input.name] = part.input.shaped(values)

        probabilities, *next_state = self._run(
            [roles.probabilities, *(part.output for part in roles.state)], feed
        )
        for part, values, next_values in zip(roles.state, state, next_state, strict=True):
            values[:] = part.input.flat(next_values)
        return np.asarray(probabilities, np.float32)

    def _split(self, memory: Floats | None) -> list[Floats]:
        """Views of the memory, one for each part of the state."""
        if memory is None or not self.roles.state:
            return []
        ends = np.cumsum([part.input.size for part in self.roles.state])
        return np.hsplit(memory, ends[:-1])

    def _port(self, node: Any) -> Port:
        """An input's batch axis is the one of free length, or else the first of length 1."""
        shape = [size if isinstance(size, int) else 1 for size in node.shape]
        free_axes = [axis for axis, size in enumerate(node.shape) if not isinstance(size, int)]
        batch_axes = free_axes or [axis for axis, size in enumerate(shape) if size == 1][:1]
        if len(batch_axes) != 1 or node.type not in DTYPES or not 0 < 4 * math.prod(shape) <= MAX_BYTES:
            raise InputError(
                f"{self.name} takes {node.name} as {node.type} {node.shape}, but each input must "
                "be numbers with one axis for the batch and the others fixed, such as (batch, size)"
            )
        return Port(node.name, tuple(shape), batch_axes[0], DTYPES[node.type])

    def _run(self, outputs: list[str] | None, feed: dict[str, NDArray[Any]]) -> list[NDArray[Any]]:
        try:
            return list(self._session.run(outputs, feed))
        except Exception as error:  # onnxruntime's errors share no other base
            raise InputError(f"{self.name} fails to run: {one_line(error)}") from None


def _new_session(content: bytes, name: str) -> Any:
    need_extra("onnx", "onnxruntime")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # fatal errors alone
    # Or it would look for missing weights in the working folder.
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
    try:
        return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    except Exception as error:
        raise InputError(f"{name} is no whole ONNX model: {one_line(error)}") from None


class OnnxAgent(Trained):
    """It is tried on real positions, so that a graph that does not fit is refused before any play."""

    def __init__(self, spec: Spec, graph: Graph, variants: Sequence[Json] = ()) -> None:
        super().__init__(spec, graph.size, variants, graph.name)
        self.graph = graph
        self.seat_memory = graph.memory
        if self.slots_read < 0:
            raise InputError(f"{self.name} takes {graph.size} numbers, but {spec} has {spec.size}")
        observations, masks = first_positions(spec, graph.size, TRIAL_ROWS)
        outputs = self.probabilities(
            observations, masks, np.zeros((TRIAL_ROWS, self.seat_memory), np.float32)
        )
        if outputs.shape != masks.shape:
            raise InputError(
                f"{self.name} gives outputs of shape {outputs.shape} for {TRIAL_ROWS} rows, "
                f"but {spec} needs {masks.shape}"
            )
        if not (outputs.min() >= 0 and np.allclose(outputs.sum(axis=1), 1, atol=1e-3)):
            raise InputError(
                f"{self.name} must give probabilities, not {outputs[0].tolist()}: end it with a softmax"
            )

    def decide(self, observations: Floats, masks: Masks, memory: Floats | None = None) -> Floats:
        return self.graph.run(observations, masks, memory) if len(masks) else masks.astype(np.float32)

    def contents(self) -> Contents:
        graph = np.frombuffer(self.graph.content, np.uint8)
        return Contents(self.trained_for, {"holds": "onnx", "variants": self.variants}, {"onnx": graph})


def first_positions(spec: Spec, inputs: int, count: int) -> tuple[Floats, Masks]:
    """Real observations of `inputs` numbers, and their masks, to try a network on."""
    tables = Tables([spec], count, 0, shown=True).begin_at(0)
    return np.ascontiguousarray(fitted(tables.observations[:, 0], inputs)), tables.masks[:, 0]


def read_onnx(path: Path, name: str) -> Agent:
    """The graph at `path`. An export names its table, and any other graph waits for one."""
    graph = Graph(whole_onnx(path), name)
    if graph.metadata is None:
        return AnyTable(name, functools.partial(_at_table, graph))
    try:
        about = json.loads(graph.metadata)
        game = f"{about['game']}-v{about['version']}"
        spec = Spec.of(
            game, about["players"], about["rules"], observation=about.get("observation", "summary")
        )
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{name} has bad metadata under the key trevite: {error}") from None
    return OnnxAgent(spec, graph)


@functools.lru_cache(maxsize=8)
def _at_table(graph: Graph, spec: Spec) -> Agent:
    """A graph that does not say its game. Its size tells which observation it reads, and how many slots."""
    slots = {kind: spec.observed(kind).layout.slots_in(graph.size) for kind in spec.game.observations}
    exact_fits = [kind for kind in slots if slots[kind] == spec.players]
    fits = exact_fits or [kind for kind in slots if slots[kind] > spec.players]
    if len(fits) > 1:
        raise InputError(
            f"{graph.name} takes {graph.size} numbers, as both {fits[0]} and {fits[1]} observations have: "
            'give it the metadata "trevite", a JSON object of game, version, players, rules and observation'
        )
    if fits:
        return OnnxAgent(spec.observed(fits[0]), graph)
    expected = spec.observed("summary").size
    problem = f"{graph.name} takes {graph.size} numbers, but an observation of {spec} has {expected}"
    max_players = next((count for count in slots.values() if count >= 2), None)
    raise InputError(problem) if max_players is None else TableTooLarge(problem, max_players)


def whole_onnx(path: Path) -> bytes:
    """The model at `path`, with any weights that lie in other files beside it."""
    content = read_bytes(path, "ONNX model", MAX_BYTES)
    need_extra("onnx", "onnx")
    import onnx

    try:
        model = onnx.load_from_string(content)
        alone = model.SerializeToString()
        onnx.load_external_data_for_model(model, str(path.absolute().parent))
        whole: bytes = model.SerializeToString()
    except Exception as error:  # protobuf's and onnx's errors share no other base
        raise InputError(f"{path} is no whole ONNX model: {one_line(error)}") from None
    if len(whole) > MAX_BYTES:
        raise InputError(f"the ONNX model {path} is over the limit of {MAX_BYTES:,} bytes")
    return content if whole == alone else whole
