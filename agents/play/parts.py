"""A seating's tables in parts, one for each thread. They share its arrays, so any step may cut it anew."""

from collections.abc import Callable, Sequence

import numpy as np

from trevite.agents.play.seating import Seating
from trevite.agents.protocol import Policy
from trevite.agents.seats import Seats
from trevite.common.compute.threads import Result, ThreadPool, even_slice
from trevite.common.types import Floats, Integers

# Movers in a step of one part. With fewer, threads would spend their time in waiting for Python's lock.
MIN_ROWS = 1024


def can_share(agents: Sequence[Policy]) -> bool:
    """Those that read events are Python through and through."""
    return all(agent.thread_safe and not agent.reads_events for agent in agents)


class Parts:
    def __init__(self, whole: Seating, thread_pool: ThreadPool) -> None:
        self._whole, self._thread_pool = whole, thread_pool
        self._parts: list[tuple[Seating, slice]] = []

    def run(self, work: Callable[[Seating, slice], Result], worth: int) -> list[Result]:
        """`work(seating, which tables)` for each part, of which the work is `worth` so many."""
        whole, tables = self._whole, self._whole.seats.tables
        worth = min(worth, tables.count // len(tables.specs))
        count = (
            self._thread_pool.threads_for(worth)
            if self._thread_pool.is_open and can_share(whole.agents)
            else 1
        )
        if count == 1:
            return [work(whole, slice(0, tables.count))]
        if len(self._parts) != count:
            slices = (even_slice(tables.count, part, count, len(tables.specs)) for part in range(count))
            self._parts = [(self._part(within), within) for within in slices]
        if self._parts[0][0].agents != whole.agents:
            for agent in reversed(whole.agents):
                agent.start(whole.seats, np.arange(0))  # so that no two threads make the seats' state
            for part, _ in self._parts:
                part.take(whole.agents)
        return self._thread_pool.run(lambda part, _: work(*self._parts[part]), count)

    def _part(self, within: slice) -> Seating:
        whole = self._whole

        def line_up(tables: Integers, games: Integers) -> object:
            return whole._line_up(tables + within.start, games)

        seats = _SomeSeats(whole.seats, within)
        part = Seating(seats.tables, [], line_up)
        part.seats, part.seated = seats, whole.seated[within]
        return part


class _SomeSeats(Seats):
    def __init__(self, whole: Seats, within: slice) -> None:
        super().__init__(whole.tables.part(within))
        self._whole, self._within = whole, within

    def _all_floats(self, name: str, width: int) -> Floats:
        return self._whole._all_floats(name, width)[self._within]

    def stream(self, owner: object) -> int:
        return self._whole.stream(owner)
