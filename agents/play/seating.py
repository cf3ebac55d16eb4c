"""Who sits where, and one step's moves: forced moves are played, agents are asked, and actions are sampled.

An action is sampled with a number that the seed, game, step and seat alone decide, so results never depend
on how many tables are played at once.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from trevite.agents.protocol import MEMORY, Policy, refuse_if_bypassed
from trevite.agents.seats import Seats, split_rows
from trevite.common.compute.jit import constant, specialised
from trevite.common.types import Flags, Floats, Integers, Json, Masks
from trevite.envs.engine.kernels import Requests
from trevite.envs.engine.sampling import SEAT_BITS, checked_probabilities, draw_rows, unusable
from trevite.envs.live import LiveTable
from trevite.envs.spec import MASK, OBSERVATION, Spec
from trevite.envs.tables import Tables

CALLER = -1  # in a line-up, a seat whose moves the caller gives

#: From some tables and the numbers of their games, an index into the agents for each seat: (tables, players).
LineUp = Callable[[Integers, Integers], ArrayLike]


class Asked(NamedTuple):
    """The n decisions of one agent in one step."""

    spec: Spec  # the table, as the agent observes it
    rows: Integers  # (n,), see `split_rows`. The next step overwrites them.
    observations: Floats  # (n, size)
    masks: Masks  # (n, actions)
    memory: Floats | None  # (n, seat_memory), as it was before the decision
    probabilities: Floats  # (n, actions), as the agent gave them
    actions: Integers  # (n,)
    notes: dict[int, Json]  # by row, if the agent adds any, such as `prompt`, `reply` and `invalid`


Watch = Callable[[Asked], None]


class Requirements(TypedDict):
    """The arguments of `Tables` that some agents call for."""

    journal: bool
    extra_bytes_per_table: int


def around(players: int, opponents: int) -> Integers:
    """A line-up for each seat that agent 0 may take: (players, players).

    The other seats go to agent 1 or, with more `opponents`, to agents 1, 2, ... in playing order.
    """
    seats = np.arange(players)
    distances = (seats - seats[:, None]) % players
    return np.minimum(distances, opponents)


def needs(agents: Sequence[Policy], spec: Spec) -> Requirements:
    """What tables must provide, for these agents to sit there."""
    size = max((spec.observed(agent.observes, agent.slots_read).size for agent in agents), default=0)
    memory = max((agent.seat_memory for agent in agents), default=0)
    # A recall observation is kept up by the table itself.
    journal = any(
        agent.reads_events or (agent.needs_events and agent.observes != "recall") for agent in agents
    )
    seat_bytes = 8 + 4 * memory
    mover_bytes = 64 + 8 * (size + memory)
    return {
        "journal": journal,
        "extra_bytes_per_table": spec.players * seat_bytes + spec.movers * mover_bytes,
    }


def is_slow(agent: Policy) -> bool:
    """Whether one call of it costs so much that tables should wait for each other, and ask it together."""
    return bool(agent.concurrency) or agent.searches


class _Kernels(NamedTuple):
    route: Callable[..., int]
    draw_rows: Callable[..., int]


class Seating:
    """Agents at tables. A new game gets its line-up, and starts its agents, by itself.

    :param agents: each must already fit the tables
    :param watch: called with the decisions of `agents[0]`, before they are played
    """

    def __init__(
        self,
        tables: Tables | LiveTable,
        agents: Sequence[Policy],
        line_up: LineUp,
        watch: Watch | None = None,
    ) -> None:
        count = len(tables.game_indices)
        self.seats = Seats(tables)
        self.line_up = line_up
        self.watch = watch
        #: An index into `agents`, or `CALLER`: (tables, players).
        self.seated = np.full((count, tables.spec.players), CALLER, np.int64)
        #: The next step's actions: (tables, movers).
        self.actions = np.zeros((count, tables.spec.movers), np.int64)
        self._everywhere = np.ones(count, np.bool_)
        self._new_games = np.zeros(count, np.int64)  # scratch buffer: the tables whose games have had no step
        self.use_agents(agents)

    def use_agents(self, agents: Sequence[Policy]) -> None:
        """Ask these agents from now on. Each seat keeps its index into them, and its state."""
        for agent in agents:
            refuse_if_bypassed(agent)
        self.agents = list(agents)
        self.reads_events = any(agent.reads_events for agent in agents)
        self.requests = new_requests(agents, self.actions.size)

    def replace_agents(self, agents: Sequence[Policy]) -> None:
        """`use_agents` in mid-game. Each draws what it would have drawn, had it been there from the deal."""
        self.use_agents(agents)
        self.seats.forget_streams()
        for agent in reversed(self.agents):
            agent.take_over(self.seats)

    def seat(self, tables: Integers) -> None:
        """Work out who sits at these tables, which depends on their games alone."""
        self.seated[tables] = self.line_up(tables, self.seats.tables.game_indices[tables])

    def begin(self, tables: Integers) -> None:
        """Seat the agents at these tables, and start them afresh."""
        self.seat(tables)
        self.start(tables)

    def start(self, tables: Integers) -> None:
        """Tell the agents that new games begin at these tables."""
        for agent in reversed(self.agents):  # so that the opponents' draws do not depend on the first agent
            agent.start(self.seats, tables)

    def choose(self, chosen: Flags | None = None) -> Integers:
        """Fill in `actions` at the `chosen` tables, for every mover but the caller's, and return it."""
        chosen = self._everywhere if chosen is None else chosen
        records = self.seats.tables.records
        route = self._kernels.route
        new_games = route(records, chosen, self._new_games, self.seated, self.requests, self.actions)
        if new_games:  # then it has only listed them
            self.begin(self._new_games[:new_games])
            route(records, chosen, self._new_games[:0], self.seated, self.requests, self.actions)
        for index, count in enumerate(self.requests.counts.tolist()):
            if count:
                self._ask(index, self.requests.rows[index, :count])
        if self.reads_events:
            self.seats.keep_up()
        return self.actions

    def step(self, chosen: Flags | None = None, restart: bool = True) -> None:
        """Choose and play one step. The caller's moves must be in `actions` already."""
        self.seats.tables.advance(self.choose(chosen), chosen, restart)

    def without_slow_calls(self, chosen: Flags) -> Flags:
        """Those of the `chosen` tables that can go on without a slow call or, if there are none, all.

        So the tables catch up with each other, and their slow calls then run together.
        """
        records = self.seats.tables.records
        self.seat(np.flatnonzero(chosen))  # a game that has had no step is not seated yet
        movers = self.seated[np.arange(len(chosen)), records["turn"]]
        is_quick = np.array([not is_slow(agent) for agent in self.agents])
        quick: Flags = chosen & ~records["over"] & is_quick[movers]
        return quick if quick.any() else chosen

    def _ask(self, index: int, rows: Integers) -> None:
        """Show an agent its movers' observations, and sample their actions from its answer."""
        agent = self.agents[index]
        seats = self.seats
        tables = seats.tables
        watch = self.watch if index == 0 else None
        observations, masks = seats.observe(agent.observes, agent.slots_read, rows)
        memory = seats.get(MEMORY, agent.seat_memory, rows) if watch and agent.seat_memory else None
        seats.notes = {}
        answer = agent.answer(seats, rows, observations, masks)
        probabilities = checked_probabilities(agent.name, answer, masks)
        faulty = self._kernels.draw_rows(
            constant(masks.shape[1]),
            probabilities,
            masks,
            tables.records,
            tables.seeds,
            tables.game_indices,
            rows,
            self.actions,
        )
        if faulty >= 0:
            raise unusable(agent.name, probabilities[faulty], masks[faulty])
        if watch:
            spec = tables.spec.observed(agent.observes, agent.slots_read)
            actions = self._actions_of(rows)
            asked = Asked(spec, rows, observations, masks, memory, probabilities, actions, seats.notes)
            watch(_without_forced_moves(asked) if agent.sees_forced_moves else asked)

    def _actions_of(self, rows: Integers) -> Integers:
        if self.actions.shape[1] == 1:
            return self.actions.take(rows >> SEAT_BITS)
        return self.actions[split_rows(rows)]

    @functools.cached_property
    def _kernels(self) -> _Kernels:
        """They skip Numba's look at their arguments' types, a fifth of a move's time at one table."""
        tables = self.seats.tables
        spec = tables.spec
        rows = self._new_games
        route = specialised(
            spec.kernels.route,
            tables.records,
            self._everywhere,
            rows,
            self.seated,
            self.requests,
            self.actions,
        )
        draw = specialised(
            draw_rows,
            constant(len(spec.moves)),
            np.zeros((1, 1), OBSERVATION),
            np.zeros((1, 1), MASK),
            tables.records,
            tables.seeds,
            tables.game_indices,
            rows,
            self.actions,
        )
        return _Kernels(route, draw)

    def __getstate__(self) -> dict[str, Any]:
        """Without the cached properties, which hold compiled code."""
        return {name: value for name, value in vars(self).items() if not hasattr(type(self), name)}


def new_requests(agents: Sequence[Policy], movers: int) -> Requests:
    """Where the kernel `route` lists the movers of each agent, of whom there are so many in all."""
    return Requests(
        min_choices=np.array([1 if agent.sees_forced_moves else 2 for agent in agents], np.int64),
        rows=np.empty((len(agents), movers), np.int64),  # most of it is never touched
        counts=np.zeros(len(agents), np.uint64),
    )


def _without_forced_moves(asked: Asked) -> Asked:
    has_choice = asked.masks.sum(axis=1) > 1
    return asked._replace(
        rows=asked.rows[has_choice],
        observations=asked.observations[has_choice],
        masks=asked.masks[has_choice],
        memory=None if asked.memory is None else asked.memory[has_choice],
        probabilities=asked.probabilities[has_choice],
        actions=asked.actions[has_choice],
    )
