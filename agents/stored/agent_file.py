"""Reading an agent file: weights, a strategy, or the name of a built-in agent."""

import itertools
from collections.abc import Callable
from pathlib import Path

from trevite.agents.base import Agent
from trevite.agents.kinds.network import GRU, Network
from trevite.agents.kinds.onnx_model import Graph, OnnxAgent
from trevite.agents.kinds.perceptron import Layer
from trevite.agents.kinds.strategy import StrategyAgent, is_strategy
from trevite.agents.stored.tensor_file import Tensors, read_tensors
from trevite.agents.stored.writing import FORMAT, Header
from trevite.common.errors import InputError
from trevite.common.validation import parse
from trevite.envs.spec import Spec

AGENT_FILE = "agent.safetensors"  # within a run folder
MAX_BYTES = 256 << 20


def read_agent(path: Path | str, make_built_in: Callable[[str, Spec], Agent] | None = None) -> Agent:
    """The agent in a `.safetensors` file or a run folder. It is named after `path`, as that was typed."""
    name = str(path)
    path = _file_at(Path(path))
    fields, tensors = read_tensors(path, "agent", FORMAT, MAX_BYTES)
    try:
        header = parse(Header, fields)
        game = f"{header.game}-v{header.version}"
        spec = Spec.of(game, header.players, header.rules, observation=header.observation)
    except InputError as error:
        raise InputError(f"{path} has a bad header: {error}") from None
    if header.holds == "onnx" and "onnx" in tensors:
        return OnnxAgent(spec, Graph(tensors["onnx"].tobytes(), name), header.variants)
    if header.holds == "strategy" and is_strategy(spec, tensors):
        return StrategyAgent(name, spec, tensors)
    if header.holds == "name" and make_built_in:
        return make_built_in(str(header.name), spec)

    layers = _layers(tensors)
    gru = _layers(tensors, GRU)
    if (
        header.activation is None
        or 2 * len(layers + gru) != len(tensors)
        or not 0 <= header.slots <= spec.game.most_players
        or not _is_network(layers, gru, spec.layout.size(header.slots), len(spec.moves))
    ):
        raise InputError(f"{path} is damaged: its layers do not make a network for {spec}")
    return Network(spec, layers, header.activation, name, gru, header.variants)


def _file_at(path: Path) -> Path:
    if not path.is_dir():
        return path
    if not (path / AGENT_FILE).exists():
        raise InputError(f"the folder {path} holds no {AGENT_FILE}, so it is no run with a trained agent")
    return path / AGENT_FILE


def _layers(tensors: Tensors, prefix: str = "") -> list[Layer]:
    """The inverse of `layer_tensors`."""
    layers: list[Layer] = []
    while True:
        weight = tensors.get(f"{prefix}{len(layers)}.weight")
        bias = tensors.get(f"{prefix}{len(layers)}.bias")
        if weight is None or bias is None:
            return layers
        layers.append((weight, bias))


def _is_network(layers: list[Layer], gru: list[Layer], inputs: int, actions: int) -> bool:
    """Whether the shapes fit each other and the game. The kernels check none."""
    memory = gru[0][1].size // 3 if gru else 0
    widths = [inputs + memory, *(bias.size for _, bias in layers)]
    weight_shapes = list(itertools.pairwise(widths))
    if gru:
        weight_shapes += [(inputs, 3 * memory), (memory, 3 * memory)]
    expected = [(shape, shape[1:]) for shape in weight_shapes]
    stored = [(weight.shape, bias.shape) for weight, bias in layers + gru]
    return bool(layers) and widths[-1] == actions and stored == expected
