"""One seat at each of many tables, against fixed opponents: what the two vector faces share."""

import warnings
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from trevite.common.errors import InputError, whole_number
from trevite.common.types import Flags, Floats, Integers, Masks
from trevite.envs.batch import MOST_TABLES, Hall, as_array
from trevite.envs.engine.chance import checked_seed
from trevite.envs.interfaces.opponents import Policy, chances_of, checked_seat, draw_seats, find_opponent
from trevite.envs.spec import DEFAULT_PLAYERS, Spec


class SeatTables:
    """Table `i` plays the episodes `i`, `i + tables`, ... that `SeatEnv` plays from the same seed."""

    def __init__(
        self,
        game: str,
        tables: int,
        players: int = DEFAULT_PLAYERS,
        *,
        opponents: str | Policy = "expert",
        seat: int | None = None,
        threads: int = 1,
        slots: int | None = None,
        strict: bool = False,
        render_mode: None = None,
        **rules: Any,
    ) -> None:
        if render_mode is not None:
            raise InputError("a vector environment does not render: use gym_env for that")
        self._spec = spec = Spec.of(game, players, rules, slots)
        self._hall = Hall([spec], whole_number("num_envs", tables, 1, MOST_TABLES), 0, threads)
        self._fixed_seat, self._strict = checked_seat(seat, spec), strict
        self._opponent = find_opponent(opponents, spec)
        self._seed: int | None = None
        self._warned = False
        self.count = count = self._hall.tables
        self.everywhere = np.ones(count, np.bool_)
        self.observation_space = spaces.Box(*spec.game.layout.bounds(spec.slots))
        self.action_space: spaces.Discrete[np.int64] = spaces.Discrete(len(spec.moves))
        self.seats = np.full(count, self._fixed_seat or 0, np.int64)
        self.masks: Masks = np.zeros((count, len(spec.moves)), np.int8)
        self._out = np.zeros(count, np.bool_)  # the seat's game has ended, with `_payoffs` and `_terminated`
        self._payoffs = np.zeros(count, np.float32)
        self._terminated = np.zeros(count, np.bool_)

    def reset(self, seed: int | None, options: object) -> None:
        """Deal the first games of `seed`, or without one the next games."""
        if options:
            raise InputError("a vector environment takes no set-up options: use gym_env for those")
        if seed is None and self._seed is not None:
            self._hall.next_game(self.everywhere)
        else:
            self._seed = checked_seed(seed)
            self._hall.reset(self._seed)
        self._sit_down(self.everywhere)

    def deal(self, chosen: Flags) -> None:
        """Begin the next episode at the `chosen` tables."""
        self._hall.next_game(chosen)
        self._sit_down(chosen)

    def checked(self, actions: ArrayLike, chosen: Flags) -> tuple[Integers, Flags]:
        """`actions` as an array, and where among the `chosen` tables they are masked."""
        if self._seed is None:
            raise InputError("call reset() first")
        given, choices = as_array(actions), self.masks.shape[1]
        if given.dtype.kind not in "iub" or given.shape != (self.count,):
            raise InputError(f"actions must be {self.count} integers, not {given.dtype} {given.shape}")
        if given.min() < 0 or given.max() >= choices:
            raise InputError(f"actions run from 0 to {choices - 1}, not from {given.min()} to {given.max()}")
        given = given.astype(np.int64)
        masked = chosen & (self.masks[np.arange(self.count), given] == 0)
        if masked.any() and self._strict:
            raise InputError(f"{masked.sum()} of these actions are not legal now: see action_masks()")
        if masked.any() and not self._warned:
            self._warned = True
            warnings.warn("a masked action was replaced by the game's fallback: see infos", stacklevel=3)
        return given, masked

    def step(self, actions: Integers, chosen: Flags) -> tuple[Floats, Flags, Flags]:
        """Play at the `chosen` tables. Returns rewards, terminations and truncations."""
        self._advance(chosen & ~self._out, actions)
        self._play_on(chosen)
        ended = chosen & self._out
        return (
            np.where(ended, self._payoffs, np.float32(0)),
            ended & self._terminated,
            ended & ~self._terminated,
        )

    def observe(self) -> Floats:
        """A new array of the seats' observations. It also renews `masks`."""
        observations, self.masks = self._hall.look(self.seats)
        self.masks[self._out, 0] = 1
        return observations

    def _sit_down(self, chosen: Flags) -> None:
        if self._fixed_seat is None:
            self.seats[chosen] = draw_seats(
                self._seed or 0, self._hall.game_index[chosen], self._spec.players
            )
        self._out[chosen] = False
        self._play_on(chosen)

    def _play_on(self, chosen: Flags) -> None:
        """Let the opponents move until each seat must move or is out."""
        if not self._spec.game.simultaneous:
            while (chosen := chosen & ~self._out & (self._hall.seats[:, 0] != self.seats)).any():
                self._advance(chosen)

    def _advance(self, chosen: Flags, own_actions: Integers | None = None) -> None:
        hall = self._hall
        actions = np.zeros(hall.seats.shape, np.int64)
        if own_actions is not None:
            actions[:] = own_actions[:, None]
        rows = np.flatnonzero(chosen[:, None] & (hall.seats >= 0) & (hall.seats != self.seats[:, None]))
        if len(rows):
            observations, masks = hall.rows(rows)
            actions.put(rows, hall.sample(rows, chances_of(self._opponent, observations, masks), masks))
        hall.advance(actions, chosen, restart=False)
        own = np.arange(self.count) * self._spec.players + self.seats
        left = np.flatnonzero(hall.done | hall.terminated.take(own))
        self._out[left] = True
        self._payoffs[left], self._terminated[left] = (
            hall.rewards.take(own[left]),
            hall.terminated.take(own[left]),
        )
