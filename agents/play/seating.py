"""The one play loop. It seats agents at tables, plays forced moves, asks for the rest, and samples them.

A move is sampled with a number that the seed, game, step and seat alone decide, so results never depend
on how many tables are played at once.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from trevite.agents.protocol import MEMORY, Policy, refuse_if_bypassed
from trevite.agents.seats import Seats
from trevite.common.compute.jit import constant, specialised
from trevite.common.types import Flags, Floats, Integers, Json, Masks
from trevite.envs.engine.sampling import SEAT_BITS, SEAT_MASK, checked_probabilities, draw_rows, unusable
from trevite.envs.live import LiveTable
from trevite.envs.spec import MASK, OBSERVATION, Spec
from trevite.envs.tables import Tables

CALLER = -1  # in a line-up, a seat whose moves the caller gives

# From some tables and the numbers of their games: for each of their seats, an index into the agents.
LineUp = Callable[[Integers, Integers], Any]


class Asked(NamedTuple):
    """The decisions of one agent in one step."""

    spec: Spec  # as it observes
    rows: Integers  # table << SEAT_BITS | seat. The next step overwrites them.
    observations: Floats
    masks: Masks
    memory: Floats | None  # as it was before
    probabilities: Floats
    actions: Integers
    notes: dict[int, Json]  # by row, if the agent adds any, such as `prompt`, `reply` and `invalid`


def around(players: int, opponents: int) -> Integers:
    """By one player's seat, the line-up with 0 there. The others have 1, or 1, 2, ... in playing order."""
    onward = (np.arange(players) - np.arange(players)[:, None]) % players
    return np.minimum(onward, opponents)


def needs(agents: Sequence[Policy], spec: Spec) -> dict[str, Any]:
    """The arguments of `Tables` that seating these agents there calls for."""
    observed = max((spec.observed(each.observes, each.slots_read).size for each in agents), default=0)
    memory = max((each.seat_memory for each in agents), default=0)
    return {
        "journal": any(
            each.reads_events or (each.needs_events and each.observes != "recall") for each in agents
        ),
        "bytes_each": spec.players * (8 + 4 * memory) + spec.movers * (64 + 8 * (observed + memory)),
    }


class Seating:
    """`agents` must already fit their tables. A new game gets its line-up, and starts its agents, by itself.

    :param watch: called with the decisions of `agents[0]`, before they are played
    """

    def __init__(
        self,
        tables: Tables | LiveTable,
        agents: Sequence[Policy],
        line_up: LineUp,
        watch: Callable[[Asked], None] | None = None,
    ) -> None:
        self.seats, self._line_up, self.watch = Seats(tables), line_up, watch
        spec, count = tables.spec, len(tables.game_indices)
        self.seated = np.full((count, spec.players), CALLER, np.int64)
        self.actions = np.zeros((count, spec.movers), np.int64)
        self._everywhere, self._dealt = np.ones(count, np.bool_), np.zeros(count, np.int64)
        self.take(agents)

    def take(self, agents: Sequence[Policy]) -> None:
        """Use these agents from now on. Games in progress keep their state, and need `seat` again."""
        for agent in agents:
            refuse_if_bypassed(agent)
        self.agents, self.reads_events = list(agents), any(agent.reads_events for agent in agents)
        fewest = np.array([1 if agent.sees_forced_moves else 2 for agent in agents], np.int64)
        self._rows = np.empty((len(fewest), self.actions.size), np.int64)  # most is never touched
        self._counts = np.zeros(len(fewest), np.uint64)
        self._asks = fewest, self._rows, self._counts

    @functools.cached_property
    def _loops(self) -> tuple[Callable[..., int], Callable[..., int]]:
        """Kernels that skip Numba's look at their arguments' types, a fifth of a move's time at one table."""
        tables, spec, rows = self.seats.tables, self.seats.tables.spec, self._dealt
        records, floats, masks = tables.records, np.zeros((1, 1), OBSERVATION), np.zeros((1, 1), MASK)
        route = records, self._everywhere, rows, self.seated, self._asks, self.actions
        where = records, tables.seeds, tables.game_indices, rows, self.actions
        return (
            specialised(spec.kernels.route, *route),
            specialised(draw_rows, constant(len(spec.moves)), floats, masks, *where),
        )

    def __getstate__(self) -> dict[str, Any]:
        """Without the cached properties, which hold compiled code."""
        return {name: value for name, value in vars(self).items() if not hasattr(type(self), name)}

    def seat(self, tables: Integers) -> None:
        """Work out who sits at these tables, which depends on their games alone."""
        self.seated[tables] = self._line_up(tables, self.seats.tables.game_indices[tables])

    def begin(self, tables: Integers) -> None:
        """Seat the agents at these tables afresh."""
        self.seat(tables)
        for agent in reversed(self.agents):  # so that the opponents' draws do not depend on the first agent
            agent.start(self.seats, tables)

    def choose(self, chosen: Flags | None = None) -> Integers:
        """Fill in `actions` at the `chosen` tables, for every mover but the caller's, and return it."""
        records, chosen = self.seats.tables.records, self._everywhere if chosen is None else chosen
        route = self._loops[0]
        if dealt := route(records, chosen, self._dealt, self.seated, self._asks, self.actions):
            self.begin(self._dealt[:dealt])
            route(records, chosen, self._dealt[:0], self.seated, self._asks, self.actions)
        for place, count in enumerate(self._counts.tolist()):
            if count:
                self._ask(place, self._rows[place, :count])
        if self.reads_events:
            self.seats.keep_up()
        return self.actions

    def unhurried(self, live: Flags) -> Flags:
        """The `live` tables that can go on without a slow call, or else all, whose calls run together."""
        records, tables = self.seats.tables.records, live.nonzero()[0]
        self.seat(tables)  # a game that has had no step is not seated yet
        movers = self.seated[np.arange(len(live)), records["turn"]]
        quick = live & ~records["over"] & np.array([not agent.concurrency for agent in self.agents])[movers]
        return quick if quick.any() else live

    def step(self, chosen: Flags | None = None, restart: bool = True) -> None:
        """Play one step. The caller's moves must be in `actions` already."""
        self.seats.tables.advance(self.choose(chosen), chosen, restart)

    def _ask(self, place: int, rows: Integers) -> None:
        agent, seats, tables = self.agents[place], self.seats, self.seats.tables
        observations, masks = seats.observe(agent.observes, agent.slots_read, rows)
        watch = None if place else self.watch
        memory = seats.get(MEMORY, agent.seat_memory, rows) if watch and agent.seat_memory else None
        seats.notes = {}
        given = agent.answer(seats, rows, observations, masks)
        probabilities = checked_probabilities(agent.name, given, masks)
        where = tables.records, tables.seeds, tables.game_indices, rows, self.actions
        if (row := self._loops[1](constant(masks.shape[1]), probabilities, masks, *where)) >= 0:
            raise unusable(agent.name, probabilities[row], masks[row])
        if watch:
            actions = self.actions[rows >> SEAT_BITS, rows & SEAT_MASK if tables.spec.movers > 1 else 0]
            columns = rows, observations, masks, memory, probabilities, actions
            if agent.sees_forced_moves:  # which are no decisions
                columns = tuple(each if each is None else each[masks.sum(axis=1) > 1] for each in columns)  # type: ignore[assignment]
            watch(Asked(tables.spec.observed(agent.observes, agent.slots_read), *columns, seats.notes))
