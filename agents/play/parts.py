"""A seating's tables in parts, for threads to share. Parts use its arrays, so any step may split it anew."""

import itertools
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import numpy as np

from trevite.agents.play.seating import Seating
from trevite.agents.protocol import Policy
from trevite.agents.seats import Seats
from trevite.common.compute.threads import Result, ThreadPool, even_slice, tapered
from trevite.common.types import Floats

# Movers in a step of one part of the Python loop. With fewer, threads would mostly wait for Python's lock.
MIN_ROWS = 1024

Part = TypeVar("Part")


def can_share(agents: Sequence[Policy]) -> bool:
    """Whether threads may play these agents. Those that read events would only wait for each other."""
    return all(agent.thread_safe and not agent.reads_events for agent in agents)


class TableParts(Generic[Part]):
    """Splits a seating's tables, and runs the parts on a thread pool.

    :param make_part: from a seating of some of the tables, and which those are, whatever plays them
    """

    def __init__(
        self, whole: Seating, thread_pool: ThreadPool, make_part: Callable[[Seating, slice], Part]
    ) -> None:
        self._whole = whole
        self._thread_pool = thread_pool
        self._make_part = make_part
        # A table's size and rules depend on its number modulo this, so a part begins at a multiple of it.
        self._period = len(whole.seats.tables.specs)
        self._table_count = whole.seats.tables.count
        self._slices: list[slice] = []
        self._seatings: list[Seating] = []
        self._parts: list[Part] = []

    def one_for_each_thread(self, max_parts: int) -> list[slice]:
        """Equal slices of the tables: as many as there are threads that may play the agents."""
        count = 1
        if self._thread_pool.is_open and can_share(self._whole.agents):
            count = self._thread_pool.threads_for(min(max_parts, self._table_count // self._period))
        return [even_slice(self._table_count, part, count, self._period) for part in range(count)]

    def tapered(self, max_parts: int) -> list[slice]:
        """Slices that get shorter, so that any number of threads end together."""
        periods = -(-self._table_count // self._period)
        bounds = [min(bound * self._period, self._table_count) for bound in tapered(periods, max_parts)]
        return [slice(first, last) for first, last in itertools.pairwise(bounds)]

    def run(self, work: Callable[[Part], Result], slices: list[slice]) -> list[Result]:
        """Call `work` for the part of each slice, and return the results in that order."""
        whole = self._whole
        if slices != self._slices:
            self._split(slices)
        elif self._seatings[0].agents != whole.agents:
            self._share_state()
            for seating in self._seatings:
                seating.use_agents(whole.agents)
        return self._thread_pool.run(lambda part, _: work(self._parts[part]), len(slices))

    def _split(self, slices: list[slice]) -> None:
        self._slices = slices
        if len(slices) == 1:
            self._seatings = [self._whole]
        else:
            self._share_state()
            self._seatings = [self._seating_of(tables) for tables in slices]
        self._parts = list(map(self._make_part, self._seatings, slices))

    def _share_state(self) -> None:
        """Start the agents at no table. That makes the seats' state, which two threads must not both do."""
        self._whole.start(np.arange(0))

    def _seating_of(self, tables: slice) -> Seating:
        whole = self._whole
        seats = _SomeSeats(whole.seats, tables)
        seating = Seating(
            seats.tables, whole.agents, lambda some, games: whole.line_up(some + tables.start, games)
        )
        seating.seats = seats
        seating.seated = whole.seated[tables]
        return seating


class _SomeSeats(Seats):
    """The seats at a slice of the tables. Their state stays with the whole."""

    def __init__(self, whole: Seats, tables: slice) -> None:
        super().__init__(whole.tables.part(tables))
        self._whole = whole
        self._slice = tables

    def _all_floats(self, name: str, width: int) -> Floats:
        return self._whole._all_floats(name, width)[self._slice]

    def stream(self, owner: object) -> int:
        return self._whole.stream(owner)
