"""One seat at each of many tables, against fixed opponents: what the two vector environments share."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from trevite.common.errors import FieldError, InputError, whole_number
from trevite.common.types import Flags, Floats, Integers, Masks
from trevite.envs.actions import ActionCheck
from trevite.envs.engine.chance import checked_seed, keyed
from trevite.envs.engine.game import Observed
from trevite.envs.interfaces.opponents import Named, Opponents, checked_seat, draw_seats
from trevite.envs.spec import DEFAULT_PLAYERS, Spec
from trevite.envs.tables import MAX_TABLES, Tables


class SeatTables:
    """Table `i` plays the episodes `i`, `i + tables`, ... that `SeatEnv` plays from the same seed."""

    def __init__(
        self,
        game: str,
        tables: int,
        players: int = DEFAULT_PLAYERS,
        *,
        opponents: Named = "expert",
        seat: int | None = None,
        threads: int = 1,
        slots: int | None = None,
        strict: bool = False,
        observation: Observed = "summary",
        allow_code: bool = False,
        render_mode: None = None,
        **rules: Any,
    ) -> None:
        if render_mode is not None:
            raise InputError("a vector environment does not render: use gym_env for that")
        self.spec = spec = Spec.of(game, players, rules, slots, observation)
        self.count = count = whole_number("num_envs", tables, 1, MAX_TABLES)
        self.observation_space = spaces.Box(*spec.layout.bounds(spec.slots))
        self.action_space: spaces.Discrete[np.int64] = spaces.Discrete(len(spec.moves))
        self.started = False
        self.everywhere = np.ones(count, np.bool_)
        self._fixed_seat = checked_seat(seat, spec)
        self._check = ActionCheck(spec, strict)
        self._threads = threads
        self._allow_code = allow_code

        # The learner's, at each table.
        self.seats = np.full(count, self._fixed_seat or 0, np.int64)
        self.masks: Masks = np.zeros((count, len(spec.moves)), np.int8)
        self._is_out = np.zeros(count, np.bool_)  # its episode has ended, with the next two
        self._payoffs = np.zeros(count, np.float32)
        self._terminated = np.zeros(count, np.bool_)
        self._flat_seats = np.zeros(count, np.int64)  # its index in a flattened (tables, players) array

        self._tables: Tables
        self.seat_opponents(opponents)

    def seat_opponents(self, named: Named) -> None:
        """They take over the games in progress, with no memory of them."""
        opponents = Opponents(named, self.spec, self._allow_code)
        tables = Tables([self.spec], self.count, 0, self._threads, **opponents.needs)
        seating = opponents.sit_at(tables, self.seats)
        if self.started:
            tables.copy_games(self._tables)
            seating.begin(np.arange(self.count))
        self.opponents = opponents.named
        self._tables = tables
        self._seating = seating

    def reset(self, seed: Any, options: object, chosen: Flags | None = None) -> None:
        """Deal the first games of `seed`, or without one the next games. A list has a seed for each table.

        :param chosen: reset only these tables
        """
        if options:
            raise InputError("a vector environment takes no set-up options: use gym_env for those")
        if chosen is not None and not self.started:
            raise InputError("call reset() without a reset_mask first")
        seeds_by_table = isinstance(seed, list | tuple | np.ndarray) or (
            chosen is not None and seed is not None
        )
        chosen = self.everywhere if chosen is None else chosen
        if seeds_by_table:
            self._reseed_tables(seed, chosen)
        elif seed is None and self.started:
            self._tables.next_game(chosen)
        else:
            self._tables.reseed(seed).begin_at(0)
        self.started = True
        self._sit_down(chosen)

    def _reseed_tables(self, seeds: Any, chosen: Flags) -> None:
        """From now on each table plays what a `SeatEnv` with its own seed would."""
        tables = self._tables
        if np.ndim(seeds) == 0:
            seeds = [checked_seed(seeds) + table for table in range(self.count)]
        if len(seeds) != self.count:
            raise FieldError(
                "seed", f"a list needs one for each of the {self.count} tables, not {len(seeds)}"
            )
        reseeded = chosen & np.array([seed is not None or not self.started for seed in seeds])
        new_seeds = [checked_seed(seeds[table]) for table in np.flatnonzero(reseeded)]
        if tables.stride > 1:  # the others shared one seed, and must not come to play each other's games
            tables.seeds[:] = keyed(tables.seeds, np.arange(self.count))
            tables.stride = 1
        tables.seeds[reseeded] = np.array(new_seeds, np.uint64)
        tables.game_indices[reseeded] = -1  # so that the next is game 0
        tables.next_game(chosen)

    def deal(self, chosen: Flags) -> None:
        """Begin the next episode at the `chosen` tables."""
        self._tables.next_game(chosen)
        self._sit_down(chosen)

    def checked(self, actions: ArrayLike, chosen: Flags) -> tuple[Integers, Flags]:
        """`actions` as an array, and where among the `chosen` tables they are masked."""
        if not self.started:
            raise InputError("call reset() first")
        masks = self.masks | ~chosen[:, None]
        checked = self._check.many(actions, [(self.count,)], masks, self.seats).copy()
        return checked, masks[np.arange(self.count), checked] == 0

    def step(self, actions: Integers, chosen: Flags) -> tuple[Floats, Flags, Flags]:
        """Play at the `chosen` tables. Returns rewards, terminations and truncations."""
        self._seating.actions[:] = actions[:, None]
        self._advance(chosen & ~self._is_out)
        self._play_until_the_learner(chosen)
        ended = chosen & self._is_out
        rewards = np.where(ended, self._payoffs, np.float32(0))
        return rewards, ended & self._terminated, ended & ~self._terminated

    def observe(self) -> Floats:
        """A new array of the learner's observations. It also renews `masks`."""
        observations, self.masks = self.spec.look(self._tables.records, self.seats)
        self.masks[self._is_out, 0] = (
            1  # a learner that was put out before its first turn gets one forced step
        )
        return observations

    def _sit_down(self, chosen: Flags) -> None:
        tables = self._tables
        players = self.spec.players
        if self._fixed_seat is None:
            self.seats[chosen] = draw_seats(tables.seeds[chosen], tables.game_indices[chosen], players)
        self._flat_seats = np.arange(self.count) * players + self.seats
        self._is_out[chosen] = False
        self._play_until_the_learner(chosen)

    def _play_until_the_learner(self, chosen: Flags) -> None:
        """Let the opponents move until, at each table, the learner must move or is out."""
        if self.spec.game.simultaneous:
            return
        turns = self._tables.records["turn"]
        while (chosen := chosen & ~self._is_out & (turns != self.seats)).any():
            self._advance(chosen)

    def _advance(self, chosen: Flags) -> None:
        tables = self._tables
        self._seating.step(chosen, restart=False)
        terminated = tables.terminated.take(self._flat_seats)
        ended = (tables.done | terminated).nonzero()[0]
        if len(ended):
            self._is_out[ended] = True
            self._payoffs[ended] = tables.rewards.take(self._flat_seats[ended])
            self._terminated[ended] = terminated[ended]


class AtSeatTables:
    """What both vector environments offer beyond their library's interface."""

    _tables: SeatTables

    @property
    def opponents(self) -> Named:
        """Assigned in mid-game, they take over at once."""
        return self._tables.opponents

    @opponents.setter
    def opponents(self, named: Named) -> None:
        self._tables.seat_opponents(named)

    def action_masks(self) -> Flags:
        """Which actions are legal now, as (num_envs, actions)."""
        return self._tables.masks.astype(np.bool_)
