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
        self._fixed_seat, self._check = checked_seat(seat, spec), ActionCheck(spec, strict)
        self._threads, self._allow_code, self.started = threads, allow_code, False
        self.everywhere = np.ones(count, np.bool_)
        self.observation_space = spaces.Box(*spec.layout.bounds(spec.slots))
        self.action_space: spaces.Discrete[np.int64] = spaces.Discrete(len(spec.moves))
        self.seats = np.full(count, self._fixed_seat or 0, np.int64)
        self.masks: Masks = np.zeros((count, len(spec.moves)), np.int8)
        self._out = np.zeros(count, np.bool_)  # the seat's game has ended, with `_payoffs` and `_terminated`
        self._payoffs = np.zeros(count, np.float32)
        self._terminated = np.zeros(count, np.bool_)
        self._tables: Tables
        self.seat_opponents(opponents)

    def seat_opponents(self, named: Named) -> None:
        """They take over the games in progress, with no memory of them."""
        opponents = Opponents(named, self.spec, self.seats, self._allow_code)
        tables = Tables([self.spec], self.count, 0, self._threads, **opponents.needs)
        seating = opponents.sit_at(tables)
        if self.started:
            tables.copy_games(self._tables)
            seating.begin(np.arange(self.count))
        self.opponents, self._tables, self._seating = named, tables, seating

    def reset(self, seed: Any, options: object, chosen: Flags | None = None) -> None:
        """Deal the first games of `seed`, or without one the next games. A list has a seed for each table."""
        if options:
            raise InputError("a vector environment takes no set-up options: use gym_env for those")
        if chosen is not None and not self.started:
            raise InputError("call reset() without a reset_mask first")
        tables = self._tables
        if isinstance(seed, list | tuple | np.ndarray) or (chosen is not None and seed is not None):
            self._reseed_each(seed, self.everywhere if chosen is None else chosen)
        elif seed is None and self.started:
            tables.next_game(self.everywhere if chosen is None else chosen)
        else:
            tables.reseed(seed).begin_at(0)
        self.started = True
        self._sit_down(self.everywhere if chosen is None else chosen)

    def _reseed_each(self, seeds: Any, chosen: Flags) -> None:
        """From now on each table plays what a `SeatEnv` with its own seed would."""
        tables = self._tables
        seeds = [checked_seed(seeds) + table for table in range(self.count)] if np.ndim(seeds) == 0 else seeds
        if len(seeds) != self.count:
            raise FieldError(
                "seed", f"a list needs one for each of the {self.count} tables, not {len(seeds)}"
            )
        given = chosen & np.array([seed is not None or not self.started for seed in seeds])
        fresh = [checked_seed(seeds[table]) for table in np.flatnonzero(given)]
        if tables.stride > 1:  # the others shared one seed, and must not come to play each other's games
            tables.seeds[:], tables.stride = keyed(tables.seeds, np.arange(self.count)), 1
        tables.seeds[given], tables.game_indices[given] = np.array(fresh, np.uint64), -1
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
        given = self._check.many(actions, [(self.count,)], masks, self.seats).copy()
        return given, masks[np.arange(self.count), given] == 0

    def step(self, actions: Integers, chosen: Flags) -> tuple[Floats, Flags, Flags]:
        """Play at the `chosen` tables. Returns rewards, terminations and truncations."""
        self._seating.actions[:] = actions[:, None]
        self._advance(chosen & ~self._out)
        self._play_on(chosen)
        ended = chosen & self._out
        return (
            np.where(ended, self._payoffs, np.float32(0)),
            ended & self._terminated,
            ended & ~self._terminated,
        )

    def observe(self) -> Floats:
        """A new array of the seats' observations. It also renews `masks`."""
        observations, self.masks = self.spec.look(self._tables.records, self.seats)
        self.masks[self._out, 0] = 1
        return observations

    def _sit_down(self, chosen: Flags) -> None:
        tables = self._tables
        if self._fixed_seat is None:
            self.seats[chosen] = draw_seats(
                tables.seeds[chosen], tables.game_indices[chosen], self.spec.players
            )
        self._out[chosen] = False
        self._play_on(chosen)

    def _play_on(self, chosen: Flags) -> None:
        """Let the opponents move until each seat must move or is out."""
        if not self.spec.game.simultaneous:
            while (chosen := chosen & ~self._out & (self._tables.records["turn"] != self.seats)).any():
                self._advance(chosen)

    def _advance(self, chosen: Flags) -> None:
        tables = self._tables
        self._seating.step(chosen, restart=False)
        own = np.arange(self.count) * self.spec.players + self.seats
        left = np.flatnonzero(tables.done | tables.terminated.take(own))
        self._out[left] = True
        self._payoffs[left] = tables.rewards.take(own[left])
        self._terminated[left] = tables.terminated.take(own[left])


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
