"""Policies as ONNX graphs: a user's own network from `train`, an export, or one from any other library."""

import functools
import json
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from trevite.agents.base import Agent
from trevite.agents.kinds.any_table import AnyTable
from trevite.agents.kinds.onnx_ports import Port, find_roles
from trevite.agents.kinds.trained import Trained, fitted
from trevite.agents.protocol import Contents
from trevite.common.errors import InputError, need_extra, one_line
from trevite.common.files import read_bytes
from trevite.common.types import Floats, Json, Masks
from trevite.envs.spec import Spec
from trevite.envs.tables import Tables

MAX_BYTES = 256 << 20
TYPES = {"float": np.float32, "double": np.float64, "int8": np.int8, "int32": np.int32, "int64": np.int64}
TYPES_BY_NAME: dict[str, Any] = {f"tensor({name})": kind for name, kind in (*TYPES.items(), ("bool", bool))}


class Graph:
    """From observations, and maybe masks and a state, to probabilities. A memory is the state, flattened."""

    def __init__(self, content: bytes, name: str) -> None:
        need_extra("onnx", "onnxruntime")
        import onnxruntime

        self.content, self.name, options = content, name, onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        # Or it would look for missing weights in the working folder.
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
        try:
            self._session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # its errors share no other base
            raise InputError(f"{name} is no whole ONNX model: {one_line(error)}") from None
        declared = self._session.get_inputs()
        inputs = [self._port(each) for each in declared]
        trial = self._run(None, {each.name: np.ones(each.shape, each.kind) for each in inputs})
        outputs = [
            Port(each.name, np.shape(values))
            for each, values in zip(self._session.get_outputs(), trial, strict=True)
        ]
        if not inputs or not outputs:
            raise InputError(f"{name} must take observations, and give probabilities")
        self.roles = find_roles(inputs, outputs, name)
        self.one_row = any(all(isinstance(size, int) for size in each.shape) for each in declared)
        self.size, self.memory = self.roles.observation.size, sum(part.size for part, _ in self.roles.state)
        self.about: str | None = self._session.get_modelmeta().custom_metadata_map.get("trevite")

    def __reduce__(self) -> tuple[Any, ...]:
        return Graph, (self.content, self.name)

    def _port(self, declared: Any) -> Port:
        shape = [size if isinstance(size, int) else 1 for size in declared.shape]
        free = [axis for axis, size in enumerate(declared.shape) if not isinstance(size, int)]
        axes = free or [axis for axis, size in enumerate(shape) if size == 1][:1]
        if len(axes) != 1 or declared.type not in TYPES_BY_NAME or not 0 < 4 * math.prod(shape) <= MAX_BYTES:
            raise InputError(
                f"{self.name} takes {declared.name} as {declared.type} {declared.shape}, but each input must "
                "be numbers with one axis for the batch and the others fixed, such as (batch, size)"
            )
        return Port(declared.name, tuple(shape), axes[0], TYPES_BY_NAME[declared.type])

    def _run(self, outputs: list[str] | None, feed: dict[str, Any]) -> Any:
        try:
            return self._session.run(outputs, feed)
        except Exception as error:
            raise InputError(f"{self.name} fails to run: {one_line(error)}") from None

    def run(self, observations: Floats, masks: Masks, memory: Floats | None) -> Floats:
        if self.one_row and len(masks) > 1:
            rows = [slice(row, row + 1) for row in range(len(masks))]
            parts = ((observations[at], masks[at], memory if memory is None else memory[at]) for at in rows)
            return np.vstack([self.run(*part) for part in parts])
        observation, mask, answer, state = self.roles
        if mask and mask.size != masks.shape[1]:
            raise InputError(f"{self.name} takes {mask.name} for {mask.size} actions, not {masks.shape[1]}")
        ends = np.cumsum([part.size for part, _ in state])
        kept = np.hsplit(memory, ends[:-1]) if state and memory is not None else []
        given = [(observation, fitted(observations, self.size)), *([(mask, masks)] if mask else [])]
        given += [(part, values) for (part, _), values in zip(state, kept, strict=True)]
        probabilities, *after = self._run(
            [answer, *(output for _, output in state)], {port.name: port.shaped(each) for port, each in given}
        )
        for (part, _), values, new in zip(state, kept, after, strict=True):
            values[:] = part.flat(new)
        return np.asarray(probabilities, np.float32)


class OnnxAgent(Trained):
    def __init__(self, spec: Spec, graph: Graph, variants: Sequence[Json] = ()) -> None:
        """It is tried on real positions, so that a graph that does not fit is refused before any play."""
        super().__init__(spec, graph.size, variants, graph.name)
        self.graph, self.seat_memory = graph, graph.memory
        if self.slots_read < 0:
            raise InputError(f"{self.name} takes {graph.size} numbers, but {spec} has {spec.size}")
        observations, masks = first_positions(spec, graph.size, 3)
        given = self.probabilities(observations, masks, np.zeros((3, self.seat_memory), np.float32))
        if given.shape != masks.shape:
            raise InputError(
                f"{self.name} gives outputs of shape {given.shape} for 3 rows, but {spec} needs {masks.shape}"
            )
        if not (given.min() >= 0 and np.allclose(given.sum(axis=1), 1, atol=1e-3)):
            raise InputError(
                f"{self.name} must give probabilities, not {given[0].tolist()}: end it with a softmax"
            )

    def decide(self, observations: Floats, masks: Masks, memory: Floats | None = None) -> Floats:
        return self.graph.run(observations, masks, memory) if len(masks) else masks.astype(np.float32)

    def contents(self) -> Contents:
        graph = np.frombuffer(self.graph.content, np.uint8)
        return Contents(self.trained_for, {"holds": "onnx", "variants": self.variants}, {"onnx": graph})


@functools.lru_cache(maxsize=8)
def _placed(graph: Graph, spec: Spec) -> Agent:
    """A graph that does not say its game. Its size tells which observation it reads, and how many slots."""
    return OnnxAgent(as_sized(spec, graph.size, graph.name), graph)


def first_positions(spec: Spec, inputs: int, count: int) -> tuple[Floats, Masks]:
    """Real observations of `inputs` numbers, and their masks, to try a network on."""
    tables = Tables([spec], count, 0, shown=True).begin_at(0)
    return np.ascontiguousarray(fitted(tables.observations[:, 0], inputs)), tables.masks[:, 0]


def as_sized(spec: Spec, size: int, name: str) -> Spec:
    """`spec` with the kind of observation that is `size` long, at this table or a larger one."""
    for kind in spec.game.observations:
        if spec.observed(kind).layout.slots_in(size) >= spec.players:
            return spec.observed(kind)
    raise InputError(
        f"{name} takes {size} numbers, but an observation of {spec} has {spec.observed('summary').size}"
    )


def whole_onnx(path: Path) -> bytes:
    """The model at `path`, with any weights that lie in other files beside it."""
    content = read_bytes(path, "ONNX model", MAX_BYTES)
    need_extra("onnx", "onnx")
    import onnx

    try:
        model = onnx.load_from_string(content)
        before = model.SerializeToString()
        onnx.load_external_data_for_model(model, str(path.absolute().parent))
        after = model.SerializeToString()
    except Exception as error:  # protobuf's and onnx's errors share no other base
        raise InputError(f"{path} is no whole ONNX model: {one_line(error)}") from None
    if len(after) > MAX_BYTES:
        raise InputError(f"the ONNX model {path} is over the limit of {MAX_BYTES:,} bytes")
    return content if after == before else after


def read_onnx(path: Path, name: str) -> Agent:
    graph = Graph(whole_onnx(path), name)
    if graph.about is None:
        return AnyTable(name, functools.partial(_placed, graph))
    try:
        about = json.loads(graph.about)
        table = f"{about['game']}-v{about['version']}", about["players"], about["rules"]
        spec = Spec.of(*table, observation=about.get("observation", "summary"))
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{name} has bad metadata under the key trevite: {error}") from None
    return OnnxAgent(spec, graph)
