"""The one way in for a game. Each version also becomes a module, which is PettingZoo's custom."""

import sys
from collections.abc import Callable
from functools import partial
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from types import ModuleType

from trevite.envs.engine.game import Game
from trevite.envs.make import env, parallel_env
from trevite.envs.one_seat import gym_env
from trevite.envs.registry import add_game

MAKERS: dict[str, Callable[..., object]] = {
    "env": env,
    "raw_env": env,
    "parallel_env": parallel_env,
    "gym_env": gym_env,
}


def register(
    game: Game,
    *,
    baselines: object = None,
    drawing: object = None,
    chart: object = None,
    solver: object = None,
    weights: object = None,
    reflexes: object = None,
) -> ModuleType:
    """Offer `game` to every interface and command, and return its module, such as `trevite.envs.stop_v0`.

    The parts belong to this version alone. Each may be given as `"module:name"`, to be imported on first use.

    :param baselines: what makes each agent from a `Spec`, by versioned name: `{"expert-v0": Expert}`
    :param drawing: how the game is told and drawn, in text, in pictures and at the browser table. By default
        it is the package `scene` beside the module of the game's `table`, if there is one
    :param chart: the `ChartDesign` of its strategy chart
    :param solver: an exact method of its own, for tables that are too large for the general one
    :param weights: the `Path` of a folder of agent files, which make `pretrained`
    :param reflexes: for a game against the clock, how its agents `react`, and how a level slows them
    """
    add_game(
        game,
        baselines=baselines,
        drawing=drawing,
        chart=chart,
        solver=solver,
        weights=weights,
        reflexes=reflexes,
    )
    path = f"trevite.envs.{game.name}_v{game.version}"
    module = sys.modules.setdefault(path, module_from_spec(ModuleSpec(path, None)))
    vars(module).update({name: partial(maker, game.id) for name, maker in MAKERS.items()})
    vars(module).update(__doc__=game.summary, __all__=list(MAKERS))
    return module
