"""The shipped agents. `weights/<game id>-<players>.safetensors` plays tables up to that size."""

import functools
from pathlib import Path

from trevite.agents.base import Agent
from trevite.agents.stored.agent_file import read_agent
from trevite.common.errors import InputError
from trevite.envs.engine.game import Game
from trevite.envs.registry import part
from trevite.envs.spec import Spec

NAME = "pretrained-v0"
WEIGHTS = Path(__file__).parent / "weights"


@functools.cache
def _files(game: Game) -> dict[int, Path]:
    folder = part(game, "weights")
    return {
        int(path.stem.rpartition("-")[2]): path
        for path in (folder.glob(f"{game.id}-*.safetensors") if folder else ())
    }


def pretrained_agent(spec: Spec) -> Agent:
    """The shipped network for the smallest table that holds `spec`."""
    files = _files(spec.game)
    if not files:
        reason = "" if spec.game.has_decisions else ", which has no decisions"
        raise InputError(f"there is no pretrained agent for {spec.game.title}{reason}: use expert")
    network = read_agent(files[min((size for size in files if size >= spec.players), default=max(files))])
    network.name = NAME
    return network.for_table(spec)
