"""Writing an agent file: what an agent says that it holds, under a header with its game, rules and layout.

A perceptron's tensors are `0.weight` (inputs by outputs), `0.bias`, `1.weight` and so on. A GRU adds the
layers `gru.0` for its inputs and `gru.1` for its state, each with torch's order of gates. A strategy has the
hashed `keys` of its observations and their `probabilities`, or one `strategy` in the layout of its game's own
solver.
"""

import os
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from trevite.agents.protocol import Policy
from trevite.agents.stored.tensor_file import write_tensors
from trevite.common.errors import InputError
from trevite.common.validation import StrictModel, Whole
from trevite.envs.engine.game import Observed

FORMAT = 2


class Header(StrictModel):
    """What an agent file says of itself."""

    game: str
    version: Whole
    players: Whole
    rules: dict[str, Any]
    layout: dict[str, Any]  # for readers in other languages: the game's version already fixes it
    slots: Whole
    activation: Literal["relu", "tanh"] | None = None
    # A file that needs none of the rest, and has no GRU, is written in format 1.
    holds: Literal["network", "onnx", "strategy", "name"] = "network"
    observation: Observed = "summary"
    variants: list[dict[str, Any]] = Field([], max_length=256)
    name: str | None = None  # of a built-in agent


def check_new_file(path: str | os.PathLike[str]) -> None:
    if Path(path).suffix != ".safetensors" or os.path.lexists(path):
        raise InputError(f"an agent is saved to a new file whose name ends in .safetensors, not to {path}")


def write_agent(agent: Policy, path: str | os.PathLike[str]) -> None:
    """Write the agent's `contents`, in the oldest format that can hold them."""
    contents = agent.contents()
    spec = contents.spec
    header = Header(
        game=spec.game.name,
        version=spec.game.version,
        players=spec.players,
        rules=spec.options,
        layout=spec.observed(agent.observes).layout.describe(),
        slots=agent.slots_read or 0,
        observation=agent.observes,
        **contents.header,
    ).model_dump(exclude_defaults=True)
    fits_format_1 = not agent.seat_memory and header.keys().isdisjoint({"holds", "observation", "variants"})
    write_tensors(Path(path), "agent", 1 if fits_format_1 else FORMAT, header, contents.tensors)
