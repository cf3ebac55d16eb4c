"""An agent as an ONNX graph, from observations, masks and any memory to probabilities and the next memory."""

from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, compose, helper, numpy_helper

import trevite
from trevite.agents.kinds.network import Network
from trevite.agents.kinds.onnx_model import OnnxAgent
from trevite.agents.kinds.onnx_ports import Port
from trevite.agents.kinds.perceptron import Layer
from trevite.envs.spec import Spec

# Old enough for the runtimes of phones and browsers, and new enough for a Softmax over one axis.
OPSET, IR_VERSION = 13, 7
ACTIVATIONS = {"relu": "Relu", "tanh": "Tanh"}
OBSERVATION, MASK, MEMORY = "observation", "action_mask", "memory"
PROBABILITIES, NEXT_MEMORY = "probabilities", "next_memory"
FLOAT = TensorProto.FLOAT


class _Writer:
    """Adds to a graph. Each method returns the name of the value that it adds."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self.graph = graph

    def node(self, kind: str, *inputs: str, out: str = "", **attributes: Any) -> str:
        out = out or f"{kind.lower()}_{len(self.graph.node)}"
        self.graph.node.append(helper.make_node(kind, inputs, [out], **attributes))
        return out

    def constant(self, values: Any, kind: Any = np.float32) -> str:
        name = f"constant_{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(np.asarray(values, kind), name))
        return name

    def dense(self, inputs: str, layer: Layer) -> str:
        return self.node("Gemm", inputs, *map(self.constant, layer))


def onnx_model(agent: Network | OnnxAgent, spec: Spec, metadata: dict[str, str]) -> onnx.ModelProto:
    """It takes observations of `spec.size`."""
    model, batch = (
        (_of_network(agent, spec), "batch") if isinstance(agent, Network) else _of_graph(agent, spec)
    )
    actions, memory = len(spec.moves), agent.seat_memory
    inputs = (OBSERVATION, FLOAT, spec.size), (MASK, TensorProto.INT8, actions), (MEMORY, FLOAT, memory)
    outputs = (PROBABILITIES, FLOAT, actions), (NEXT_MEMORY, FLOAT, memory)
    for values, wanted in (model.graph.input, inputs), (model.graph.output, outputs):
        del values[:]
        values.extend(
            helper.make_tensor_value_info(name, kind, [batch, size]) for name, kind, size in wanted if size
        )
    model.graph.name = spec.game.id
    model.producer_name = "trevite"
    model.producer_version = trevite.__version__
    helper.set_model_props(model, metadata)
    onnx.checker.check_model(model, full_check=True)
    return model


def _of_network(network: Network, spec: Spec) -> onnx.ModelProto:
    def fitted(layer: Layer) -> Layer:
        """Cutting or zero-padding the observation is the same as padding or cutting these rows."""
        read, rest = np.split(layer[0], [network.inputs])
        unread = np.zeros((max(0, spec.size - network.inputs), read.shape[1]), np.float32)
        return np.vstack([read[: spec.size], unread, rest]), layer[1]

    opsets = [helper.make_opsetid("", OPSET)]
    model = helper.make_model(onnx.GraphProto(), opset_imports=opsets, ir_version=IR_VERSION)
    write, flow = _Writer(model.graph), OBSERVATION
    if network.gru:
        flow = write.node("Concat", flow, _remember(write, fitted(network.gru[0]), network.gru[1]), axis=1)
    flow = write.dense(flow, fitted(network.layers[0]))
    for layer in network.layers[1:]:
        flow = write.dense(write.node(ACTIVATIONS[network.activation], flow), layer)
    legal = write.node("Cast", MASK, to=TensorProto.BOOL)
    logits = write.node("Where", legal, flow, write.constant(np.finfo(np.float32).min))
    write.node("Softmax", logits, out=PROBABILITIES, axis=1)
    return model


def _remember(write: _Writer, of_input: Layer, of_memory: Layer) -> str:
    """One step of a GRU, in plain operators, which more runtimes have than ONNX's own."""
    seen, kept = (
        [write.dense(inputs, gate) for gate in zip(np.hsplit(weight, 3), np.hsplit(bias, 3), strict=True)]
        for inputs, (weight, bias) in ((OBSERVATION, of_input), (MEMORY, of_memory))
    )
    reset, update = (write.node("Sigmoid", write.node("Add", seen[gate], kept[gate])) for gate in (0, 1))
    new = write.node("Tanh", write.node("Add", seen[2], write.node("Mul", reset, kept[2])))
    return write.node("Add", new, write.node("Mul", update, write.node("Sub", MEMORY, new)), out=NEXT_MEMORY)


def _of_graph(agent: OnnxAgent, spec: Spec) -> tuple[onnx.ModelProto, int | str]:
    """The agent's own graph behind the usual names, types and sizes, and the length of batch that it takes.

    The operators added round it are the same in every opset that it may use.
    """
    model = compose.add_prefix(onnx.load_from_string(agent.graph.content), "own/")
    write, own_nodes = _Writer(model.graph), len(model.graph.node)
    (observation, mask, answer, state), first = agent.graph.roles, 0

    def feed(port: Port, rows: str) -> None:
        rows = write.node("Reshape", rows, write.constant(port.batch_first, np.int64))
        rows = write.node("Transpose", rows, perm=np.argsort(_batch_first(port)).tolist())
        write.node(
            "Cast", rows, out=f"own/{port.name}", to=helper.np_dtype_to_tensor_dtype(np.dtype(port.dtype))
        )

    if agent.inputs == spec.size:
        feed(observation, OBSERVATION)
    else:
        feed(observation, write.node("MatMul", OBSERVATION, write.constant(np.eye(spec.size, agent.inputs))))
    if mask:
        feed(mask, MASK)
    for part, _ in state:
        feed(
            part, write.node("Gather", MEMORY, write.constant(first + np.arange(part.size), np.int64), axis=1)
        )
        first += part.size
    nodes = [*model.graph.node[own_nodes:], *model.graph.node[:own_nodes]]  # inputs must come first
    del model.graph.node[:]
    model.graph.node.extend(nodes)

    given = write.node("Cast", f"own/{answer}", to=FLOAT)
    legal = write.node("Mul", given, write.node("Cast", MASK, to=FLOAT))
    total = write.node("MatMul", legal, write.constant(np.ones((len(spec.moves), 1))))
    write.node("Div", legal, total, out=PROBABILITIES)
    if state:
        parts = (write.node("Transpose", f"own/{output}", perm=_batch_first(part)) for part, output in state)
        rows = [write.node("Flatten", write.node("Cast", part, to=FLOAT)) for part in parts]
        write.node("Concat", *rows, out=NEXT_MEMORY, axis=1)
    model.ir_version = max(model.ir_version, IR_VERSION)  # before 4, constants had to be inputs too
    return model, 1 if agent.graph.takes_one_row else "batch"


def _batch_first(port: Port) -> list[int]:
    return sorted(range(len(port.shape)), key=lambda axis: axis != port.batch_axis)
