"""The agent file: a network's weights, and the game, rules and layout that it was trained on."""

from pathlib import Path
from typing import Any

from trevite.agents.stored.network import Activation, Layer, Network
from trevite.agents.stored.tensor_file import Tensors, read_tensors, write_tensors
from trevite.common.errors import Checked, InputError, Whole, parse
from trevite.envs.spec import Spec

FORMAT = 1
AGENT_FILE = "agent.safetensors"  # within a run folder
MOST_BYTES = 256 << 20


class Header(Checked):
    game: str
    version: Whole
    players: Whole
    rules: dict[str, Any]
    layout: dict[str, Any]  # for readers in other languages: the game's version already fixes it
    slots: Whole
    activation: Activation


def layer_tensors(layers: list[Layer], prefix: str = "") -> Tensors:
    return {
        f"{prefix}{place}.{part}": values
        for place, layer in enumerate(layers)
        for part, values in zip(("weight", "bias"), layer, strict=True)
    }


def tensor_layers(tensors: Tensors, prefix: str = "") -> list[Layer]:
    layers: list[Layer] = []
    while {name := f"{prefix}{len(layers)}.weight", bias := f"{prefix}{len(layers)}.bias"} <= tensors.keys():
        layers.append((tensors[name], tensors[bias]))
    return layers


def write_agent(network: Network, path: Path | str) -> None:
    spec = network.trained_for
    header = Header(
        game=spec.game.name,
        version=spec.game.version,
        players=spec.players,
        rules=spec.rules.model_dump(mode="json"),
        layout=spec.game.layout.describe(),
        slots=network.slots_read,
        activation=network.activation,
    )
    write_tensors(Path(path), "agent", FORMAT, header.model_dump(), layer_tensors(network.layers))


def read_agent(path: Path | str) -> Network:
    """The agent in a `.safetensors` file or a run folder."""
    name, path = str(path), Path(path)
    if path.is_dir():
        if not (path / AGENT_FILE).exists():
            raise InputError(f"the folder {path} holds no {AGENT_FILE}, so it is no run with a trained agent")
        path = path / AGENT_FILE
    fields, tensors = read_tensors(path, "agent", FORMAT, MOST_BYTES)
    try:
        header = parse(Header, fields)
        spec = Spec.of(f"{header.game}-v{header.version}", header.players, header.rules)
    except InputError as error:
        raise InputError(f"{path} has a bad header: {error}") from None
    layers, width = tensor_layers(tensors), spec.game.layout.size(header.slots)
    fits = 0 < 2 * len(layers) == len(tensors) and 0 <= header.slots <= spec.game.most_players
    for weight, bias in layers:
        fits = fits and bias.ndim == 1 and weight.shape == (width, bias.size)
        width = bias.size
    if not fits or width != len(spec.moves):
        raise InputError(f"{path} is damaged: its layers do not make a network for {spec}")
    return Network(spec, layers, header.activation, name)
