"""The games on offer and their optional parts, by versioned id."""

import functools
import pkgutil
import re
import threading
import warnings
from collections import defaultdict
from importlib.metadata import entry_points
from typing import Any, Literal

import gymnasium
import pettingzoo

from trevite.common.errors import InputError, brief, suggest
from trevite.envs.engine.game import Game

PLUGINS = "trevite.games"  # the entry-point group

Part = Literal["baselines", "drawing", "chart", "solver", "weights"]

_VERSIONS: dict[str, Game] = {}
_NEWEST: dict[str, Game] = {}
_PARTS: defaultdict[str, dict[str, list[Any]]] = defaultdict(dict)
_IMPORTING = threading.RLock()


def add_game(game: Game) -> None:
    """Offer `game` here, and to PettingZoo and Gymnasium as `trevite/<name>-v<version>`."""
    known = _key(game.id) in _VERSIONS
    _VERSIONS[_key(game.id)] = game
    if game.version >= _NEWEST.get(_key(game.name), game).version:
        _NEWEST[_key(game.name)] = game
    if known:
        return
    name, arguments = f"trevite/{game.id}", {"game": game.id}
    pettingzoo.register("aec", name, "trevite.envs:env", kwargs=arguments)
    pettingzoo.register("parallel", name, "trevite.envs:parallel_env", kwargs=arguments)
    gymnasium.register(
        name,
        "trevite.envs.interfaces.gym:SeatEnv",
        vector_entry_point="trevite.envs.interfaces.vector:SeatVectorEnv",
        kwargs=arguments,
    )


def add_part(game: str, kind: str, value: object) -> None:
    """A plain name stands for its newest version so far, or for version 0 of a game that is yet to come."""
    key = _key(game)
    if not re.search(r"_v\d+$", key):
        key = _key(_NEWEST[key].id) if key in _NEWEST else f"{key}_v0"
    _PARTS[key].setdefault(kind, []).append(value)


def parts(game: Game, kind: Part) -> list[Any]:
    """All that was registered as this `kind` of part for this version of the game, the oldest first."""
    given = _PARTS[_key(game.id)].get(kind, [])
    return [pkgutil.resolve_name(each) if isinstance(each, str) else each for each in given]


def part(game: Game, kind: Part) -> Any:
    """The last of `parts`, or None."""
    return next(reversed(parts(game, kind)), None)


def games() -> list[Game]:
    """The newest version of each game."""
    _import_plugins()
    return list(_NEWEST.values())


def find(name: object) -> Game:
    """The game called `name`, however it is capitalised or spaced. Without `-v0`, the newest version."""
    _import_plugins()
    key = _key(name)
    game = _NEWEST.get(key) or _VERSIONS.get(key)
    if game is None:
        raise InputError(f"unknown game {brief(name)}; {suggest(key, _NEWEST)}")
    return game


def _key(name: object) -> str:
    return re.sub(r"[\s_-]+", "_", str(name)[:100].strip().lower().removeprefix("trevite/"))


@functools.cache
def _waiting_plugins() -> list[Any]:
    return list(entry_points(group=PLUGINS))


def _import_plugins() -> None:
    """A plugin may itself look games up, so each leaves the list before it is imported."""
    with _IMPORTING:
        waiting = _waiting_plugins()
        while waiting:
            plugin = waiting.pop(0)
            try:
                plugin.load()
            except Exception as error:  # another package's fault must not take the other games away
                warnings.warn(f"cannot import the games of {plugin.value}: {error!r}", stacklevel=3)
