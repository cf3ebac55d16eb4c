"""Gymnasium's vector interface, on the compiled batch."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from trevite.common.errors import FieldError, InputError, brief
from trevite.common.types import Flags, Floats, Json
from trevite.envs.interfaces.opponents import reset_seed
from trevite.envs.interfaces.seat_tables import AtSeatTables, SeatTables

MODES = (AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP, AutoresetMode.DISABLED)


class SeatVectorEnv(AtSeatTables, VectorEnv[Floats, Any, Any]):
    """A Gymnasium vector environment on the compiled batch. `envs.vector_env` makes one."""

    def __init__(
        self, game: str, num_envs: int, *, autoreset_mode: AutoresetMode | str = MODES[0], **options: Any
    ) -> None:
        if autoreset_mode not in (*MODES, *(mode.value for mode in MODES)):
            raise FieldError(
                "autoreset_mode", f"must be 'NextStep', 'SameStep' or 'Disabled', not {brief(autoreset_mode)}"
            )
        self.metadata = {"autoreset_mode": AutoresetMode(autoreset_mode), "render_modes": []}
        self._tables = tables = SeatTables(game, num_envs, **options)
        self.num_envs = tables.count
        self.single_observation_space = tables.observation_space
        self.single_action_space = tables.action_space
        self.observation_space = batch_space(tables.observation_space, tables.count)
        self.action_space = batch_space(tables.action_space, tables.count)
        self._to_deal = np.zeros(tables.count, np.bool_)

    def reset(self, *, seed: Any = None, options: Json | None = None) -> tuple[Floats, Json]:
        """Deal new games.

        :param seed: one number, or a list with one for each table
        :param options: with `reset_mask`, only those tables are reset
        """
        options = dict(options or {})
        chosen = options.pop("reset_mask", None)
        if chosen is not None:
            chosen = np.asarray(chosen)
            if chosen.shape != (self.num_envs,) or chosen.dtype != np.bool_:
                raise FieldError("reset_mask", f"must be {self.num_envs} booleans, not {brief(chosen)}")
        self._tables.reset(reset_seed(self, seed, self._tables.started), options, chosen)
        super().reset(seed=int(seed) if isinstance(seed, int | np.integer) else None)
        self._to_deal[self._tables.everywhere if chosen is None else chosen] = False
        return self._show({})

    def step(self, actions: ArrayLike) -> tuple[Floats, Floats, Flags, Flags, Json]:
        """Play one action at each table, and then the opponents up to each learner's next decision."""
        tables = self._tables
        playing = ~self._to_deal
        mode = self.metadata["autoreset_mode"]
        if mode is AutoresetMode.DISABLED and not playing.all():
            raise InputError('an episode has ended: call reset(options={"reset_mask": ...}) for it first')
        given, masked = tables.checked(actions, playing)
        infos: Json = {"illegal_action": given, "_illegal_action": masked} if masked.any() else {}
        rewards, terminated, truncated = tables.step(given, playing)
        ended = terminated | truncated
        if mode is not AutoresetMode.SAME_STEP:
            tables.deal(self._to_deal)
            self._to_deal = ended.copy()
        elif ended.any():
            last = tables.observe()
            final = np.full(self.num_envs, None, object)
            for table in np.flatnonzero(ended):
                final[table] = last[table]
            infos |= {"final_obs": final, "_final_obs": ended, "final_info": {}, "_final_info": ended.copy()}
            tables.deal(ended)
        observations, infos = self._show(infos)
        return observations, rewards, terminated, truncated, infos

    def _show(self, infos: Json) -> tuple[Floats, Json]:
        tables = self._tables
        observations = tables.observe()
        for key, values in ("action_mask", tables.masks), ("seat", tables.seats):
            infos[key] = values.copy()
            infos[f"_{key}"] = tables.everywhere.copy()
        return observations, infos
