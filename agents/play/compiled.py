"""A seating's `choose` as a kernel, so that threads can play many steps without taking turns at Python.

It serves agents whose own class has `compiled(rows)`. That gives a kernel `answer(own, observations, masks,
out)` for up to so many rows, and its `own` arguments, or None. The moves are those of `Seating.choose`.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from trevite.agents.protocol import Policy, compiled_policy
from trevite.common.compute.jit import constant, rule
from trevite.common.compute.matmul import shaped
from trevite.common.types import Flags, Floats, Integers, Masks, Records
from trevite.envs.engine.game import Game
from trevite.envs.engine.kernels import kernels_for
from trevite.envs.engine.sampling import draw_rows
from trevite.envs.spec import Spec


class Rooms(NamedTuple):
    """What one thread writes. The last three hold the decisions of the agent that was asked last."""

    asks: tuple[Integers, Integers, Integers]  # of `route`
    actions: Integers
    agents: Any  # for each, its slots, the size of its observation, and its `own` arguments
    observations: Floats  # flat
    masks: Masks
    probabilities: Floats


def are_compiled(agents: Sequence[Policy]) -> bool:
    """Each line-up of kinds takes seconds to compile, so only one or two agents are."""
    return len(agents) <= 2 and all(compiled_policy(agent, 0) for agent in agents)


def rooms_for(spec: Spec, agents: Sequence[Policy], tables: int) -> Rooms:
    rows, moves, count = tables * spec.movers, len(spec.moves), len(agents)
    seen = [spec.observed(agent.observes, agent.slots_read) for agent in agents]
    return Rooms(
        (np.full(count, 2, np.int64), np.empty((count, rows), np.int64), np.zeros(count, np.uint64)),
        np.zeros((tables, spec.movers), np.int64),
        tuple(
            (each.slots, each.size, compiled_policy(agent, rows)[1])
            for each, agent in zip(seen, agents, strict=True)
        ),
        np.empty(rows * max(each.size for each in seen), np.float32),
        np.empty((rows, moves), np.int8),
        np.empty((rows, moves), np.float32),
    )


def choose_for(spec: Spec, agents: Sequence[Policy]) -> Callable[..., bool]:
    return _choosing(
        spec.game, len(spec.moves), *((each.observes, compiled_policy(each, 0)[0]) for each in agents)
    )


@functools.cache
def _choosing(game: Game, moves: int, *kinds: tuple[str, Any]) -> Callable[..., bool]:
    route, both = kernels_for(game, moves, "summary").route, len(kinds) > 1
    ask_first, ask_last = (_asking(game, moves, *kinds[place]) for place in (0, -1))

    @rule
    def choose(
        records: Records, seeds: Any, games: Integers, chosen: Flags, seated: Integers, rooms: Rooms
    ) -> bool:
        """Fill in `rooms.actions` at tables that are seated. If it fails, the seating's own says why."""
        route(records, chosen, games[:0], seated, rooms.asks, rooms.actions)
        if both and not ask_last(1, rooms.agents[-1], records, seeds, games, rooms):
            return False
        return ask_first(0, rooms.agents[0], records, seeds, games, rooms)

    return choose


@functools.cache
def _asking(game: Game, moves: int, observation: str, answer: Any) -> Callable[..., bool]:
    gather, choices = kernels_for(game, moves, observation).gather, constant(moves)

    @rule
    def ask(place: int, agent: Any, records: Records, seeds: Any, games: Integers, rooms: Rooms) -> bool:
        (slots, size, own), count = agent, np.int64(rooms.asks[2][place])
        rows, seen = rooms.asks[1][place][:count], shaped(rooms.observations, count, size)
        masks, given = rooms.masks[:count], rooms.probabilities[:count]
        gather(records, rows, slots, seen, masks)
        answer(own, seen, masks, given)
        return draw_rows(choices, given, masks, records, seeds, games, rows, rooms.actions) < 0

    return ask
