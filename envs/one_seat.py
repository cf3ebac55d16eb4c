"""The functions that make environments for one learner among fixed opponents."""

import dataclasses
from typing import TYPE_CHECKING, Any

import gymnasium

from trevite.envs.interfaces.gym import SeatEnv
from trevite.envs.interfaces.opponents import Named
from trevite.envs.interfaces.vector import SeatVectorEnv
from trevite.envs.registry import find
from trevite.envs.spec import DEFAULT_PLAYERS

if TYPE_CHECKING:
    from trevite.envs.interfaces.sb3 import SeatVecEnv


def gym_env(
    game: str,
    players: int = DEFAULT_PLAYERS,
    *,
    opponents: Named = "expert",
    seat: int | None = None,
    **options: Any,
) -> SeatEnv:
    """A Gymnasium environment, with a Box observation and `action_masks()`.

    :param opponents: the agent in every other seat, or a list with one for each seat after the learner's
    :param seat: the learner's seat; by default, one drawn at random for each episode
    :param options: the further arguments of `env`, such as `strict` and the game's rules; also `allow_code`
    """
    arguments = {"game": find(game).id, "players": players, "opponents": opponents, "seat": seat, **options}
    env = SeatEnv(**arguments)
    env.spec = dataclasses.replace(gymnasium.spec(f"trevite/{arguments['game']}"), kwargs=arguments)
    return env


def vector_env(game: str, num_envs: int, players: int = DEFAULT_PLAYERS, **options: Any) -> SeatVectorEnv:
    """A Gymnasium `VectorEnv` that steps `num_envs` of `gym_env` in compiled calls.

    :param options: those of `gym_env` but for rendering; also `threads` and `autoreset_mode`
    """
    return SeatVectorEnv(game, num_envs, players=players, **options)


def sb3_env(game: str, num_envs: int, players: int = DEFAULT_PLAYERS, **options: Any) -> "SeatVecEnv":
    """A Stable-Baselines3 `VecEnv` that steps `num_envs` of `gym_env` in compiled calls.

    :param options: those of `gym_env` but for rendering; also `threads`
    """
    from trevite.envs.interfaces.sb3 import SeatVecEnv

    return SeatVecEnv(game, num_envs, players=players, **options)
