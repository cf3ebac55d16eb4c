"""Thousands of tables stepped in one compiled call."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numba
import numpy as np
from numpy.typing import ArrayLike

from trevite.common.errors import FieldError, InputError, whole_number
from trevite.common.types import Flags, Floats, Integers, Json, Masks
from trevite.envs.engine.chance import checked_seed
from trevite.envs.engine.game import any_action
from trevite.envs.engine.sampling import all_below, faulty_actions, fill_keys, sample_moves
from trevite.envs.engine.sharing import counters
from trevite.envs.spec import DEFAULT_PLAYERS, Spec
from trevite.envs.views import write_view

MOST_TABLES = 1 << 22
MOST_BYTES = 4 << 30
MOST_THREADS = 256
ENDLESS = 1 << 62


def as_array(actions: ArrayLike) -> Any:
    """An array even of ragged lists, so that the caller's check of its type and shape can refuse it."""
    try:
        return np.asarray(actions)
    except ValueError:
        return np.asarray(actions, object)


class Batch:
    """Many tables of one game. Table `i` plays games `i`, `i + tables`, ... of the seed.

    Each step overwrites the arrays, so copy what you keep. A finished table restarts in the same step:
    `rewards`, `terminated`, `done` and `truncated` then tell of the game that ended, and `observations`,
    `masks`, `seats` and `game_index` of the new one.

    :param games: stop after this many games; a table with none left has `seats` and `game_index` -1
    :param threads: changes the speed, and never the games
    :param slots: room for this many players in each observation
    :param strict: raise on a masked action, instead of playing the game's fallback
    """

    observations: Floats  # (tables, movers, size)
    masks: Masks  # (tables, movers, actions)
    seats: Integers  # (tables, movers)
    rewards: Floats  # (tables, players)
    terminated: Flags  # (tables, players)
    done: Flags
    truncated: Flags
    game_index: Integers

    def __init__(
        self,
        game: str,
        tables: int = 4096,
        players: int = DEFAULT_PLAYERS,
        seed: int | None = 0,
        threads: int = 1,
        *,
        games: int | None = None,
        slots: int | None = None,
        strict: bool = False,
        **rules: Any,
    ) -> None:
        self._allocate([Spec.of(game, players, rules, slots)], tables, seed, threads, games, strict)

    def _allocate(
        self,
        specs: Sequence[Spec],
        tables: int,
        seed: int | None,
        threads: int,
        games: int | None,
        strict: bool,
    ) -> None:
        self._specs, self._strict = specs, strict
        self._spec = spec = max(specs, key=lambda each: each.players)
        self.tables = tables = whole_number("tables", tables, 1, MOST_TABLES)
        threads = min(whole_number("threads", threads, 1, MOST_THREADS), numba.config.NUMBA_NUM_THREADS)
        self._taken = counters(threads)  # a row for each thread
        self._games = ENDLESS if games is None else whole_number("games", games, 1, ENDLESS)
        self._seed = checked_seed(seed)
        self._started = self._warned = False
        needed = tables * (spec.blank().nbytes + 4 * spec.movers * spec.size)
        if needed > MOST_BYTES:
            raise FieldError("tables", f"{tables:,} would take {needed >> 20:,} MB; the limit is 4,096 MB")
        self._records = spec.blank(tables)
        for place, each in enumerate(specs):
            self._records[place :: len(specs)] = each.blank(room=spec.players)
        self._everywhere = np.ones(tables, np.bool_)
        self.observations = np.zeros((tables, spec.movers, spec.size), np.float32)
        self.masks = np.zeros((tables, spec.movers, len(spec.moves)), np.int8)
        self.seats = np.full((tables, spec.movers), -1, np.int64)
        self.rewards = np.zeros((tables, spec.players), np.float32)
        self.terminated = np.zeros((tables, spec.players), np.bool_)
        self.done = np.zeros(tables, np.bool_)
        self.truncated = np.zeros(tables, np.bool_)
        self.game_index = np.zeros(tables, np.int64)
        self._shapes = [self.seats.shape, (tables,)] if spec.movers == 1 else [self.seats.shape]
        outcomes = self.rewards, self.terminated, self.done, self.truncated
        self._outputs = self.observations, self.masks, self.seats, *outcomes, self.game_index

    @property
    def finished(self) -> bool:
        """Whether all of `games` have been played."""
        return bool(self.game_index.max() < 0)

    def reset(self, seed: int | None = None) -> None:
        """Start again from game 0, of a new seed if one is given."""
        self._begin_at(0, seed)

    def step(self, actions: ArrayLike) -> None:
        """Play integers of shape (tables, movers). Those where `seats` is -1 are ignored."""
        self._advance(self._checked(actions), self._everywhere, restart=True)

    def view(self, table: int, seat: int) -> Json:
        """What `seat` at `table` knows now, as JSON."""
        self._require_reset()
        table = whole_number("table", table, 0, self.tables - 1)
        spec, records = self._specs[table % len(self._specs)], self._records[table : table + 1]
        seat = whole_number("seat", seat, 0, spec.players - 1)
        if table >= self._games:
            raise FieldError("table", f"table {table} was never dealt, with only {self._games} games to play")
        return write_view(spec, records, seat, spec.look(records, np.array([seat]))[1][0])

    def _require_reset(self) -> None:
        if not self._started:
            raise InputError("call reset() first")

    def _begin_at(self, first_game: int, seed: int | None = None) -> None:
        self._seed = self._seed if seed is None else checked_seed(seed)
        for outcome in self.rewards, self.terminated, self.done, self.truncated:
            outcome.fill(0)
        self.game_index[:] = first_game + np.arange(self.tables)
        self._start(self._everywhere)
        self._started = True

    def _start(self, chosen: Flags) -> None:
        self._spec.kernels.start(self._records, self._plan(chosen, False), self._outputs)

    def _plan(self, chosen: Flags, restart: bool) -> tuple[Any, ...]:
        return np.uint64(self._seed), self._games, restart, chosen

    def _checked(self, actions: ArrayLike) -> Integers:
        self._require_reset()
        given, seats = as_array(actions), self.seats
        if given.dtype.kind not in "iub" or given.shape not in self._shapes:
            raise InputError(
                f"actions must be integers of shape {seats.shape}, not {given.dtype} {given.shape}"
            )
        flat, choices = np.ascontiguousarray(given, np.int64).ravel(), self.masks.shape[2]
        if self._spec.game.allowed is any_action and all_below(flat, choices):
            return flat.reshape(seats.shape)
        outside, masked = faulty_actions(flat, self.masks.reshape(-1, choices), seats.ravel())
        if outside:
            raise InputError(f"actions run from 0 to {choices - 1}, and {outside} of these do not")
        if masked and self._strict:
            raise InputError(f"{masked} of these actions are not legal now: see `masks`")
        if masked and not self._warned:
            self._warned = True
            warnings.warn("a masked action was replaced by the game's fallback: see `masks`", stacklevel=3)
        return flat.reshape(seats.shape)

    def _advance(self, actions: Integers, chosen: Flags, restart: bool) -> None:
        arguments = self._records, actions, self._plan(chosen, restart), self._outputs
        if len(self._taken) == 1:
            self._spec.kernels.step(*arguments)
        else:
            self._spec.kernels.step_threaded(*arguments, self._taken)


class Hall(Batch):
    """A `Batch` with the further controls that evaluation, training and the vector faces need.

    Tables take their sizes from `specs` in rotation. All must have the same slots.
    """

    def __init__(
        self,
        specs: Sequence[Spec],
        tables: int,
        seed: int | None,
        threads: int = 1,
        games: int | None = None,
    ) -> None:
        self._allocate(specs, tables, seed, threads, games, strict=False)
        self.players = self._records["players"].astype(np.int64)

    def begin_at(self, first_game: int) -> Self:
        """Reset, skipping the games before `first_game`."""
        self._begin_at(first_game)
        return self

    def advance(self, actions: Integers, chosen: Flags | None = None, restart: bool = True) -> None:
        """`step`, unchecked, at the `chosen` tables. Without `restart`, a finished one stays as it ended."""
        self._advance(actions, self._everywhere if chosen is None else chosen, restart)

    def add_luck(self, actions: Integers, totals: Any) -> None:
        """Before `advance`: add each seat's luck in that step to `totals`, if the game can tell it."""
        if self._spec.game.add_luck:
            self._spec.game.add_luck(self._records, actions, totals)

    def next_game(self, chosen: Flags) -> None:
        """Drop the game at the `chosen` tables, finished or not, and deal their next."""
        self.game_index[chosen] += self.tables
        self._start(chosen)

    def look(self, seats: Integers) -> tuple[Floats, Masks]:
        """New arrays with the observation and mask of one seat at each table."""
        return self._spec.look(self._records, seats)

    def rows(self, rows: Integers) -> tuple[Floats, Masks]:
        """Copies of the observations and masks at `rows`, which count through all tables' movers."""
        observations = self.observations.reshape(self.seats.size, -1)
        return observations.take(rows, axis=0), self.masks.reshape(self.seats.size, -1).take(rows, axis=0)

    def sample(self, rows: Integers, probabilities: Any, masks: Masks) -> Integers:
        """Draw a move for each of `rows`, by a number that the seed, game, step and seat alone decide."""
        keys = np.empty((len(rows), 3), np.int64)
        fill_keys(rows, self.game_index, self._records["steps"], self.seats, keys)
        return sample_moves(probabilities, masks, self._seed, keys)

    def state(self) -> dict[str, Any]:
        """Plain arrays that share memory with the batch, and hold all that it needs to go on."""
        fields = {f"table.{name}": self._records[name] for name in self._records.dtype.names or ()}
        return fields | {
            name: getattr(self, name) for name in ("observations", "masks", "seats", "game_index")
        }
