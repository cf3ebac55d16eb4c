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


def tensor_layers(tensors: Tensors, prefix: str = "") -> list[Layer]:
    layers: list[Layer] = []
    while {name := f"{prefix}{len(layers)}.weight", bias := f"{prefix}{len(layers)}.bias"} <= tensors.keys():
        layers.append((tensors[name], tensors[bias]))
    return layers


def read_agent(path: Path | str, named: Callable[[str, Spec], Agent] | None = None) -> Agent:
    """The agent in a `.safetensors` file or a run folder. `named` makes a built-in one."""
    name, path = str(path), Path(path)
    if path.is_dir():
        if not (path / AGENT_FILE).exists():
            raise InputError(f"the folder {path} holds no {AGENT_FILE}, so it is no run with a trained agent")
        path = path / AGENT_FILE
    fields, tensors = read_tensors(path, "agent", FORMAT, MAX_BYTES)
    try:
        header = parse(Header, fields)
        spec = Spec.of(
            f"{header.game}-v{header.version}", header.players, header.rules, None, header.observation
        )
    except InputError as error:
        raise InputError(f"{path} has a bad header: {error}") from None
    if header.holds == "onnx" and "onnx" in tensors:
        return OnnxAgent(spec, Graph(tensors["onnx"].tobytes(), name), header.variants)
    if header.holds == "strategy" and is_strategy(spec, tensors):
        return StrategyAgent(name, spec, tensors)
    if header.holds == "name" and named:
        return named(str(header.name), spec)
    layers, gru = tensor_layers(tensors), tensor_layers(tensors, GRU)
    whole = 0 < 2 * len(layers + gru) == len(tensors) and 0 <= header.slots <= spec.game.most_players
    if not (
        whole
        and header.activation
        and _is_network(layers, gru, spec.layout.size(header.slots), len(spec.moves))
    ):
        raise InputError(f"{path} is damaged: its layers do not make a network for {spec}")
    return Network(spec, layers, header.activation, name, gru, header.variants)


def _is_network(layers: list[Layer], gru: list[Layer], inputs: int, actions: int) -> bool:
    memory = gru[0][1].size // 3 if gru else 0
    widths = [inputs + memory, *(bias.size for _, bias in layers)]
    shapes = [*itertools.pairwise(widths), *([(inputs, 3 * memory), (memory, 3 * memory)] if gru else [])]
    found = [(weight.shape, bias.shape) for weight, bias in layers + gru]
    return bool(layers) and widths[-1] == actions and found == [(shape, shape[1:]) for shape in shapes]
