"""A compiled agent's self-play, many steps to a call. It is tested against the collector's own step."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from trevite.agents.play.compiled import Rooms, choose_for, rooms_for
from trevite.agents.protocol import Policy
from trevite.common.compute.jit import kernel
from trevite.common.compute.matmul import shaped
from trevite.common.compute.primitives import clear
from trevite.common.compute.threads import ThreadPool, tapered
from trevite.common.types import Integers
from trevite.envs.engine.sampling import SEAT_BITS, SEAT_MASK
from trevite.envs.tables import Tables
from trevite.train.rollout.buffer import SeatBuffer, add_rows, close_rows, credit

PART_ROWS = 200  # movers in a step of one part: at the least, on average
MAX_PARTS = 12


@functools.cache
def _loop(name: str, choose: Any, step: Any, add_luck: Any) -> Callable[..., bool]:
    def self_play(steps: tuple[int, int], part: Any, rooms: Rooms, filing: Any) -> bool:
        (first_table, records, plan, out, players, seated, taken, luck), actions = part, rooms.actions
        (kept, latest, sign, state_columns), games = filing, out[7]
        own = latest[first_table : first_table + len(records)]
        for number in range(steps[0], steps[1]):
            if not choose(records, plan[0], games, plan[4], seated, rooms):
                return False
            count = np.int64(rooms.asks[2][0])
            rows, seen = rooms.asks[1][0][:count], shaped(rooms.observations, count, rooms.agents[0][1])
            for row in range(count):
                taken[row] = actions[rows[row] >> SEAT_BITS, (rows[row] & SEAT_MASK) * (actions.shape[1] > 1)]
            asked = seen, rooms.masks[:count], rooms.probabilities[:count], taken[:count], rows
            add_rows(kept, latest, number, first_table, games, asked, seen, state_columns)
            if add_luck is not None:
                clear(luck.flat)
                add_luck(records, actions, luck)
                credit(own, luck, kept.luck)
            step(records, actions, plan, out)
            close_rows(own, (out[4], out[6]), out[3], players, sign, kept.following, kept.outcomes)
        return True

    return kernel(self_play, name)


class SelfPlay:
    """The agent has every seat. What it observes is kept, and the critic reads `state_columns` of that."""

    def __init__(self, tables: Tables, less_luck: bool, buffer: SeatBuffer, state_columns: Integers) -> None:
        self._spec = spec = tables.spec
        self._luck = spec.game.add_luck if less_luck else None
        self._filing = buffer.arrays, buffer.latest, buffer.sign, state_columns
        ends = tapered(tables.count, max(1, min(MAX_PARTS, tables.count * spec.movers // PART_ROWS)))
        self._parts = [_part(tables, slice(*each)) for each in itertools.pairwise(ends)]
        self._most_tables = max(len(part[1]) for part in self._parts)

    def play(self, agent: Policy, steps: tuple[int, int], thread_pool: ThreadPool) -> bool:
        """The `steps` are a range of the collector's numbers for them. It fails on unusable probabilities."""
        spec, rooms = self._spec, {}
        play = _loop(spec.game.name, choose_for(spec, [agent]), spec.kernels.step, self._luck)

        def work(part: int, thread: int) -> bool:
            if thread not in rooms:
                rooms[thread] = rooms_for(spec, [agent], self._most_tables)
            return play(steps, self._parts[part], rooms[thread], self._filing)

        return all(thread_pool.run(work, len(self._parts)))


def _part(tables: Tables, within: slice) -> tuple[Any, ...]:
    own = tables.part(within)
    seated, taken = np.zeros(own.rewards.shape, np.int64), np.empty(own.count * own.spec.movers, np.int64)
    return within.start, own.records, *own.stepping(), own.players, seated, taken, np.empty(seated.shape)
