"""Thousands of tables stepped in one compiled call."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from trevite.common.errors import FieldError, InputError, brief, in_field, whole_number
from trevite.common.types import Flags, Floats, Integers, Json, Masks
from trevite.envs.actions import ActionCheck
from trevite.envs.chance.weighed import deal_weighed
from trevite.envs.engine.game import Observed
from trevite.envs.interfaces.opponents import Named, policy_of
from trevite.envs.spec import DEFAULT_PLAYERS, Spec
from trevite.envs.tables import MAX_TABLES, Tables
from trevite.envs.views import Position, read_view, refuse_if_views_forget


class Batch:
    """Many tables of one game. Table `i` plays games `i`, `i + tables`, ... of the seed.

    Each step overwrites the arrays, so copy what you keep. A finished table restarts in the same step:
    `rewards`, `terminated`, `done` and `truncated` then tell of the game that ended, and `observations`,
    `masks`, `seats` and `game_index` of the new one.

    :param game: a name such as "stop", or a version of it such as "stop-v0"
    :param seed: with a game's number, it fixes that game's cards. None takes a fresh one
    :param games: stop after this many games; a table with none left has `seats` and `game_index` -1
    :param threads: changes the speed, and never the games
    :param slots: how many players each observation can hold
    :param strict: raise on a masked action, instead of playing the game's fallback
    :param observation: "summary", "raw" or "recall", as for `envs.env`
    :param rules: the game's options, such as `lives=1`
    """

    #: (tables, movers, size): what each mover observes. `movers` is 1 in a game of turns, or else `players`.
    observations: Floats
    #: (tables, movers, actions): 1 for each legal action.
    masks: Masks
    #: (tables, movers): the seat of each mover, or -1 where there is none.
    seats: Integers
    #: (tables, players): what the last step paid each seat.
    rewards: Floats
    #: (tables, players): whether the last step ended that seat's game.
    terminated: Flags
    #: (tables,): whether the last step ended the game.
    done: Flags
    #: (tables,): whether it ended at `max_steps`, with several players still in.
    truncated: Flags
    #: (tables,): the number of the game in progress.
    game_index: Integers
    #: The number of tables.
    tables: int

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
        observation: Observed = "summary",
        **rules: Any,
    ) -> None:
        spec = Spec.of(game, players, rules, slots, observation)
        self._wrap(Tables([spec], tables, seed, threads, games, shown=True), strict)

    @classmethod
    def from_views(
        cls,
        views: Iterable[Mapping[str, Any]],
        copies: int = 1,
        seed: int | None = 0,
        threads: int = 1,
        *,
        slots: int | None = None,
        strict: bool = False,
        observation: Observed = "summary",
        against: Named = None,
        allow_code: bool = False,
    ) -> Self:
        """`copies` tables in the position of each view, ready to step, each with hidden cards of its own.

        Table `i` is of view `i // copies`, and plays that one game. The views share their game, players and
        rules. As with `from_view`, a `reset` would start new games.

        :param against: as for `from_view`, weigh the hidden cards by how this agent would have played
        """
        positions = _read_views(views)
        count = len(positions) * whole_number("copies", copies, 1, MAX_TABLES)
        first = positions[0].spec
        refuse_if_views_forget(first)
        spec = Spec.of(first.game.id, first.players, first.options, slots, observation)
        core = Tables([spec], count, seed, threads, count, shown=True)
        batch = cls.__new__(cls)
        batch._wrap(core.resume(positions), strict)
        if against is not None:
            policy = policy_of(against, spec, allow_code)
            deal_weighed(core.records, positions, policy, int(core.seeds[0]))
            core.show()
        batch._started = True
        return batch

    def copy(self) -> Self:
        """An independent batch in the same positions. Given the same actions, it is dealt the same cards."""
        core = self._core
        records = core.records.view(np.uint8).copy().view(core.records.dtype)  # far quicker than by field
        return deepcopy(self, {id(core.records): records, id(core.spec): core.spec})

    __copy__ = copy

    def _wrap(self, core: Tables, strict: bool) -> None:
        self._core = core
        self._check = ActionCheck(core.spec, strict)
        self._started = False
        self.tables = core.count
        self.game_index = core.game_indices
        self.observations = core.observations
        self.masks = core.masks
        self.seats = core.seats
        self.rewards = core.rewards
        self.terminated = core.terminated
        self.done = core.done
        self.truncated = core.truncated
        self._shapes = [core.seats.shape, (core.count,)] if core.spec.movers == 1 else [core.seats.shape]

    @property
    def finished(self) -> bool:
        """Whether all of `games` have been played."""
        return bool(self.game_index.max() < 0)

    def reset(self, seed: int | None = None) -> None:
        """Start again from game 0, of a new seed if one is given."""
        if seed is not None:
            self._core.reseed(seed)
        self._core.begin_at(0)
        self._started = True

    def step(self, actions: ArrayLike) -> None:
        """Play integers of shape (tables, movers). Those where `seats` is -1 are ignored."""
        self._require_reset()
        self._core.advance(self._check.many(actions, self._shapes, self.masks, self.seats, all_move=True))

    def view(self, table: int, seat: int) -> Json:
        """What `seat` at `table` knows now, as JSON."""
        self._require_reset()
        core = self._core
        table = whole_number("table", table, 0, self.tables - 1)
        if table >= core.games:
            raise FieldError("table", f"table {table} was never dealt, with only {core.games} games to play")
        return core.view(table, whole_number("seat", seat, 0, core.spec.players - 1))

    def state(self) -> Floats:
        """A new (tables, size) array of each whole table, hidden cards included, for a centralised critic.

        Its slots begin with the mover, or where all move with the first seat still in. A table with no game
        left has zeros.
        """
        self._require_reset()
        spec = self._core.spec.observed("state")
        is_mover = self.seats >= 0
        first_seats = is_mover.argmax(axis=1) if spec.game.simultaneous else self.seats[:, 0].clip(0)
        state, _ = spec.look(self._core.records, np.ascontiguousarray(first_seats))
        state[~is_mover.any(axis=1)] = 0
        return state

    @property
    def state_layout(self) -> Json:
        """The name, meaning, offset, size and bounds of each feature of `state`."""
        return self._core.spec.observed("state").layout.describe()

    def _require_reset(self) -> None:
        if not self._started:
            raise InputError("call reset() first")


def _read_views(views: Iterable[Mapping[str, Any]]) -> list[Position]:
    if isinstance(views, Mapping | str) or not isinstance(views, Iterable):
        raise FieldError("views", f"must be a list of views, such as [view], not {brief(views)}")
    positions: list[Position] = []
    for index, view in enumerate(views):
        with in_field("views", index, nested=True):
            positions.append(read_view(view))
        if positions[-1].spec != positions[0].spec:
            problem = (
                f"is of {positions[-1].spec}, and the first of {positions[0].spec}: a batch has one table"
            )
            raise FieldError(("views", index), problem)
    if not positions:
        raise FieldError("views", "needs at least one view")
    return positions
