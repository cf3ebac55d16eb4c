"""The games on offer and their optional parts, by versioned id."""

import copyreg
import functools
import importlib
import pkgutil
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable
from contextvars import ContextVar
from importlib.metadata import entry_points
from typing import Any, Literal

import gymnasium
import pettingzoo

from trevite.common.errors import FieldError, InputError, brief, suggest, whole_number
from trevite.envs.engine.game import Game

PLUGINS = "trevite.games"  # the entry-point group

Part = Literal["baselines", "drawing", "chart", "solver", "weights", "reflexes"]

_VERSIONS: dict[str, Game] = {}
_NEWEST: dict[str, Game] = {}
_PARTS: defaultdict[str, dict[str, list[Any]]] = defaultdict(dict)
_BROKEN: set[str] = set()  # modules of plugins
_IN_PLUGIN = ContextVar("in_plugin", default=False)


def add_game(game: Game, **given: object) -> None:
    """Offer `game` with the `given` parts, also to PettingZoo and Gymnasium as `trevite/<its id>`."""
    if not re.fullmatch(r"[\w-]{1,80}", game.name) or re.search(r"_v\d+$", _key(game.name)):
        raise FieldError("name", f"must be letters, digits and _, with no version: not {brief(game.name)}")
    whole_number("version", game.version, 0, 1_000_000)
    key = _key(game.id)
    plain = _key(game.name)
    known = _VERSIONS.get(key)
    if known not in (None, game):
        _give_up(key)
    _VERSIONS[key] = game
    copyreg.pickle(
        type(game), lambda registered: (find, (registered.id,))
    )  # so that a copy is the game itself
    if game.version >= _NEWEST.get(plain, game).version:
        _NEWEST[plain] = game
    for kind, value in given.items():
        if value is not None:
            _PARTS[key].setdefault(kind, []).append(value)
    if known:
        return
    name = f"trevite/{game.id}"
    arguments = {"game": game.id}
    pettingzoo.register("aec", name, "trevite.envs:env", kwargs=arguments)
    pettingzoo.register("parallel", name, "trevite.envs:parallel_env", kwargs=arguments)
    gymnasium.register(
        name,
        "trevite.envs.interfaces.gym:SeatEnv",
        vector_entry_point="trevite.envs.interfaces.vector:SeatVectorEnv",
        kwargs=arguments,
    )


def _give_up(key: str) -> None:
    """A program may put another game under an id, as a notebook does. Installing a package may not."""
    taken = f"another game is already registered as {_VERSIONS[key].id}"
    if _IN_PLUGIN.get():
        raise InputError(f"{taken}: choose another name or version")
    warnings.warn(f"{taken}, and this one takes its place", stacklevel=4)
    for kind in ("solver", "weights"):
        _PARTS[key].pop(kind, None)


def share_parts(source: Game, game: Game, kinds: Iterable[Part]) -> None:
    """Give `game` these `kinds` of the parts of `source`, below any of its own."""
    for kind in kinds:
        _PARTS[_key(game.id)].setdefault(kind, [])[:0] = _PARTS[_key(source.id)].get(kind, [])


def parts(game: Game, kind: Part) -> list[Any]:
    """All that was registered as this `kind` of part for this version of the game, the oldest first."""
    _import_plugins()
    given = _PARTS[_key(game.id)].get(kind, [])
    return [
        pkgutil.resolve_name(registered) if isinstance(registered, str) else registered
        for registered in given
    ]


def part(game: Game, kind: Part) -> Any:
    """The last of `parts`, or None."""
    return next(reversed(parts(game, kind)), None)


def games() -> list[Game]:
    """The newest version of each game."""
    _import_plugins()
    return list(_NEWEST.values())


def all_versions() -> list[Game]:
    """Every version of each game, in the order of their registering."""
    _import_plugins()
    return list(_VERSIONS.values())


def find(name: object, usual: Game | None = None) -> Game:
    """The game called `name`, however it is capitalised or spaced.

    Without `-v0` it is `usual`, such as an agent's own game, if that has the name, or else the newest.
    """
    key = _key(name)
    if usual and key == _key(usual.name):
        return usual
    if key not in _VERSIONS:  # so a plugin that builds on a known version waits for no other
        _import_plugins()
    game = _NEWEST.get(key) or _VERSIONS.get(key)
    if game is None:
        raise InputError(f"unknown game {brief(name)}; {suggest(key, _NEWEST)}")
    return game


def _key(name: object) -> str:
    """A game's name or id in the one spelling under which it is stored."""
    return re.sub(r"[\s_-]+", "_", str(name)[:100].strip().lower().removeprefix("trevite/"))


@functools.cache
def _plugins() -> list[str]:
    return sorted({plugin.module for plugin in entry_points(group=PLUGINS)})


def _import_plugins() -> None:
    """Python's own import locks make other threads wait, and let a plugin itself look games up."""
    for module in _plugins():
        if module in _BROKEN:
            continue
        before = _IN_PLUGIN.set(True)
        try:
            importlib.import_module(module)
        except (Exception, SystemExit) as error:  # another package's fault must not take the other games away
            _BROKEN.add(module)
            warnings.warn(f"cannot import the games of {module}: {error!r}", stacklevel=3)
        finally:
            _IN_PLUGIN.reset(before)
