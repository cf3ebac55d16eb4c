"""An agent as an ONNX graph, from observations, masks and any memory to probabilities and the next memory."""

from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import TensorProto, compose, helper, numpy_helper

import trevite
from trevite.agents.kinds.network import Network
from trevite.agents.kinds.onnx_model import OnnxAgent
from trevite.agents.kinds.onnx_ports import Port
from trevite.agents.kinds.perceptron import Layer
from trevite.envs.spec import Spec

# Old enough for the runtimes of phones and browsers, and new enough for a Softmax over one axis.
OPSET = 13
IR_VERSION = 7
ACTIVATIONS = {"relu": "Relu", "tanh": "Tanh"}
FLOAT = TensorProto.FLOAT
WRAPPED = "own/"  # begins every name in a graph that is wrapped

# The names of the inputs and the outputs.
OBSERVATION = "observation"
MASK = "action_mask"
MEMORY = "memory"
PROBABILITIES = "probabilities"
NEXT_MEMORY = "next_memory"


class _Writer:
    """Adds to a graph. Each method returns the name of the value that it adds."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self.graph = graph

    def node(self, operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"{operator.lower()}_{len(self.graph.node)}"
        self.graph.node.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def constant(self, values: ArrayLike, dtype: DTypeLike = np.float32) -> str:
        name = f"constant_{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def dense(self, inputs: str, layer: Layer) -> str:
        weight, bias = layer
        return self.node("Gemm", inputs, self.constant(weight), self.constant(bias))


class _Gates(NamedTuple):
    """The three parts of one of a GRU's linear layers, in torch's order."""

    reset: str
    update: str
    new: str


def onnx_model(agent: Network | OnnxAgent, spec: Spec, metadata: dict[str, str]) -> onnx.ModelProto:
    """A checked model for the table `spec`.

    It takes observations (batch, `spec.size`), masks (batch, actions) and any memory (batch, `seat_memory`).
    """
    model = _of_network(agent, spec) if isinstance(agent, Network) else _of_graph(agent, spec)
    batch = 1 if isinstance(agent, OnnxAgent) and agent.graph.takes_one_row else "batch"

    def rows(name: str, dtype: int, size: int) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, dtype, [batch, size])

    graph = model.graph
    del graph.input[:]
    del graph.output[:]
    graph.input.append(rows(OBSERVATION, FLOAT, spec.size))
    graph.input.append(rows(MASK, TensorProto.INT8, len(spec.moves)))
    graph.output.append(rows(PROBABILITIES, FLOAT, len(spec.moves)))
    if agent.seat_memory:
        graph.input.append(rows(MEMORY, FLOAT, agent.seat_memory))
        graph.output.append(rows(NEXT_MEMORY, FLOAT, agent.seat_memory))
    graph.name = spec.game.id
    model.producer_name = "trevite"
    model.producer_version = trevite.__version__
    helper.set_model_props(model, metadata)
    onnx.checker.check_model(model, full_check=True)
    return model


def _of_network(network: Network, spec: Spec) -> onnx.ModelProto:
    """The perceptron, after any GRU, and then a softmax over the legal actions."""
    opsets = [helper.make_opsetid("", OPSET)]
    model = helper.make_model(onnx.GraphProto(), opset_imports=opsets, ir_version=IR_VERSION)
    write = _Writer(model.graph)

    features = OBSERVATION
    if network.gru:
        input_layer, memory_layer = network.gru
        state = _gru_step(write, _resized(input_layer, network.inputs, spec.size), memory_layer)
        features = write.node("Concat", OBSERVATION, state, axis=1)
    first_layer, *later_layers = network.layers
    outputs = write.dense(features, _resized(first_layer, network.inputs, spec.size))
    for layer in later_layers:
        outputs = write.dense(write.node(ACTIVATIONS[network.activation], outputs), layer)

    legal = write.node("Cast", MASK, to=TensorProto.BOOL)
    logits = write.node("Where", legal, outputs, write.constant(np.finfo(np.float32).min))
    write.node("Softmax", logits, output=PROBABILITIES, axis=1)
    return model


def _resized(layer: Layer, old_size: int, new_size: int) -> Layer:
    """A layer whose first `old_size` inputs are an observation, for observations of `new_size`.

    Cutting or zero-padding the observation is the same as padding or cutting those rows of the weight.
    """
    weight, bias = layer
    observation_rows, other_rows = np.split(weight, [old_size])
    padding = np.zeros((max(0, new_size - old_size), weight.shape[1]), np.float32)
    return np.vstack([observation_rows[:new_size], padding, other_rows]), bias


def _gru_step(write: _Writer, input_layer: Layer, memory_layer: Layer) -> str:
    """One step of a GRU (Cho et al., 2014), in plain operators, which more runtimes have than ONNX's own."""

    def gates(inputs: str, layer: Layer) -> _Gates:
        weight, bias = layer
        parts = zip(np.hsplit(weight, 3), np.hsplit(bias, 3), strict=True)
        return _Gates(*(write.dense(inputs, part) for part in parts))

    from_input = gates(OBSERVATION, input_layer)
    from_memory = gates(MEMORY, memory_layer)
    reset = write.node("Sigmoid", write.node("Add", from_input.reset, from_memory.reset))
    update = write.node("Sigmoid", write.node("Add", from_input.update, from_memory.update))
    new = write.node("Tanh", write.node("Add", from_input.new, write.node("Mul", reset, from_memory.new)))
    carried = write.node("Mul", update, write.node("Sub", MEMORY, new))
    return write.node("Add", new, carried, output=NEXT_MEMORY)


def _of_graph(agent: OnnxAgent, spec: Spec) -> onnx.ModelProto:
    """The agent's own graph, behind the usual names, types and sizes.

    The operators added round it are the same in every opset that it may use.
    """
    model = compose.add_prefix(onnx.load_from_string(agent.graph.content), WRAPPED)
    write = _Writer(model.graph)
    wrapped_nodes = len(model.graph.node)
    _write_inputs(write, agent, spec)
    nodes = [*model.graph.node[wrapped_nodes:], *model.graph.node[:wrapped_nodes]]  # inputs must come first
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    _write_outputs(write, agent, spec)
    model.ir_version = max(model.ir_version, IR_VERSION)  # before 4, constants had to be inputs too
    return model


def _write_inputs(write: _Writer, agent: OnnxAgent, spec: Spec) -> None:
    """Make each input of the wrapped graph from the usual ones."""

    def feed(port: Port, rows: str) -> None:
        rows = write.node("Reshape", rows, write.constant(port.batch_first, np.int64))
        rows = write.node("Transpose", rows, perm=np.argsort(_batch_first(port)).tolist())
        dtype = helper.np_dtype_to_tensor_dtype(np.dtype(port.dtype))
        write.node("Cast", rows, output=WRAPPED + port.name, to=dtype)

    roles = agent.graph.roles
    observations = OBSERVATION
    if agent.inputs != spec.size:
        observations = write.node("MatMul", OBSERVATION, write.constant(np.eye(spec.size, agent.inputs)))
    feed(roles.observation, observations)
    if roles.mask:
        feed(roles.mask, MASK)
    first_column = 0
    for port, _ in roles.state:
        columns = write.constant(first_column + np.arange(port.size), np.int64)
        feed(port, write.node("Gather", MEMORY, columns, axis=1))
        first_column += port.size


def _write_outputs(write: _Writer, agent: OnnxAgent, spec: Spec) -> None:
    """Mask and normalise the wrapped graph's probabilities, and join the parts of its next state."""
    roles = agent.graph.roles
    probabilities = write.node("Cast", WRAPPED + roles.probabilities, to=FLOAT)
    legal = write.node("Mul", probabilities, write.node("Cast", MASK, to=FLOAT))
    total = write.node("MatMul", legal, write.constant(np.ones((len(spec.moves), 1))))
    write.node("Div", legal, total, output=PROBABILITIES)
    state_rows = []
    for port, next_value in roles.state:
        batch_first = write.node("Transpose", WRAPPED + next_value, perm=_batch_first(port))
        state_rows.append(write.node("Flatten", write.node("Cast", batch_first, to=FLOAT)))
    if state_rows:
        write.node("Concat", *state_rows, output=NEXT_MEMORY, axis=1)


def _batch_first(port: Port) -> list[int]:
    """The permutation of the port's axes that puts the batch first."""
    return sorted(range(len(port.shape)), key=lambda axis: axis != port.batch_axis)
