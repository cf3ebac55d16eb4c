"""Stable-Baselines3's vector interface, on the compiled batch. Importing it loads torch."""

import inspect
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import ArrayLike
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from trevite.common.errors import FieldError
from trevite.common.types import Floats, Json
from trevite.envs.interfaces.seat_tables import AtSeatTables, SeatTables

FIXED = inspect.signature(SeatTables).parameters


class SeatVecEnv(AtSeatTables, VecEnv):
    """A Stable-Baselines3 `VecEnv` on the compiled batch. `envs.sb3_env` makes one.

    All tables live in this one object, so an attribute has the same value at every index.
    """

    def __init__(self, game: str, num_envs: int, **options: Any) -> None:
        self._tables = tables = SeatTables(game, num_envs, **options)
        self.render_mode = None
        super().__init__(tables.count, tables.observation_space, tables.action_space)

    def reset(self) -> Floats:
        """Deal new games, from the seed that `seed` last set."""
        seed = self._seeds[0]
        options = any(self._options)
        self._reset_seeds()
        self._reset_options()
        self._tables.reset(seed, options)
        return self._tables.observe()

    def step_async(self, actions: ArrayLike) -> None:
        """Check the actions, and keep them for `step_wait`."""
        self._actions, self._masked = self._tables.checked(actions, self._tables.everywhere)

    def step_wait(self) -> VecEnvStepReturn:
        """Play the actions, and deal again at each table whose episode has ended."""
        tables = self._tables
        rewards, terminated, truncated = tables.step(self._actions, tables.everywhere)
        observations = tables.observe()
        ended = terminated | truncated
        # The reward at a truncation is final, and SB3 would add a value to it under "TimeLimit.truncated".
        infos: list[Json] = [{"TimeLimit.truncated": False} for _ in range(self.num_envs)]
        for table in np.flatnonzero(self._masked):
            infos[table]["illegal_action"] = int(self._actions[table])
        if ended.any():
            for table in np.flatnonzero(ended):
                infos[table]["terminal_observation"] = observations[table]
                infos[table]["truncated"] = bool(truncated[table])
            tables.deal(ended)
            observations = tables.observe()
        return observations, rewards, ended, infos

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """The attribute's one value, once for each index."""
        value = getattr(self, attr_name)
        return [value for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Set an attribute at all tables, such as `opponents`."""
        if attr_name != "opponents" and attr_name in (*FIXED, *self._tables.spec.options):
            raise FieldError(attr_name, "is fixed when the environment is made: make a new one")
        if len({*self._get_indices(indices)}) < self.num_envs:
            raise FieldError(
                attr_name, "all tables share one value, so it cannot be set at some indices alone"
            )
        setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """Call `action_masks`, which is the one method of a single table."""
        if method_name != "action_masks":
            raise AttributeError(f"action_masks is the one method of a single table, not {method_name!r}")
        masks = self.action_masks()
        return [masks[table] for table in self._get_indices(indices)]

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        """No table is wrapped."""
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        """There is nothing to release."""
