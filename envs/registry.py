"""The games on offer, by name and version."""

import re

import gymnasium
import pettingzoo

from trevite.envs.engine.game import Game
from trevite.envs.errors import InputError, brief, suggest

_VERSIONS: dict[str, Game] = {}
_NEWEST: dict[str, Game] = {}


def register(game: Game) -> None:
    """Offer `game` here, and to PettingZoo and Gymnasium as `trevite/<name>-v<version>`."""
    _VERSIONS[f"{game.name}_v{game.version}"] = game
    if game.version >= _NEWEST.get(game.name, game).version:
        _NEWEST[game.name] = game
    name, arguments = f"trevite/{game.id}", {"game": game.id}
    pettingzoo.register("aec", name, "trevite.envs:env", kwargs=arguments)
    pettingzoo.register("parallel", name, "trevite.envs:parallel_env", kwargs=arguments)
    gymnasium.register(
        name,
        "trevite.envs.faces.gym:SeatEnv",
        vector_entry_point="trevite.envs.faces.vector:SeatVectorEnv",
        kwargs=arguments,
    )


def games() -> list[Game]:
    """The newest version of each game."""
    return list(_NEWEST.values())


def find(name: object) -> Game:
    """The game called `name`, however it is capitalised or spaced. Without `-v0`, the newest version."""
    key = re.sub(r"[\s_-]+", "_", str(name)[:100].strip().lower().removeprefix("trevite/"))
    game = _NEWEST.get(key) or _VERSIONS.get(key)
    if game is None:
        raise InputError(f"unknown game {brief(name)}; {suggest(key, _NEWEST)}")
    return game
