"""Each version of a game as a module, such as `trevite.envs.stop_v0`, which is PettingZoo's custom."""

import sys
from collections.abc import Callable
from functools import partial
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from types import ModuleType

from trevite.envs.engine.game import Game
from trevite.envs.make import env, parallel_env
from trevite.envs.one_seat import gym_env
from trevite.envs.registry import register

MAKERS: dict[str, Callable[..., object]] = {
    "env": env,
    "raw_env": env,
    "parallel_env": parallel_env,
    "gym_env": gym_env,
}


def publish(game: Game) -> ModuleType:
    """Register `game`, and make its module importable."""
    register(game)
    module = module_from_spec(ModuleSpec(f"trevite.envs.{game.name}_v{game.version}", None))
    vars(module).update({name: partial(maker, game.id) for name, maker in MAKERS.items()})
    vars(module).update(__doc__=game.summary, __all__=list(MAKERS))
    sys.modules[module.__name__] = module
    return module
