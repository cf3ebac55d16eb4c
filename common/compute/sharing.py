"""Sharing one short compiled loop among the threads of a `ThreadPool`, thousands of times a second.

Waking a sleeping thread takes as long as such a loop does. So a helper stays in the kernel for a moment
after each pass, and watches a *board* of counters for the next. The board has a row for each thread: how
many items of that thread's part are left, and how many the thread has finished. A thread works through its
own part in chunks, and then takes chunks of the others' (work stealing). Fixed halves would wait for the
slower core, and one common queue would move the items between the cores' caches.

A kernel that every thread runs looks like this::

    if thread == CALLER:
        post(board, items)
    while True:
        first, last = next_chunk(board, thread, items)
        if first == last:
            break
        ...
        finish_chunk(board, thread, last - first)
"""

import math
import os
import time
from collections.abc import Callable

import numpy as np

from trevite.common.compute.jit import rule
from trevite.common.compute.primitives import count_up, read_counter, set_counter
from trevite.common.compute.threads import MAX_REST_SECONDS, ThreadPool
from trevite.common.types import Integers

CALLER = 0  # the thread that posts each pass, and waits for its end
CHUNK = 128  # items taken at a time
LEFT, FINISHED = range(2)  # a row's counters
SPACING = 16  # between counters, so that no two share a cache line
HELPER_POLLS = 8_000_000  # of an empty board, before a helper goes back to sleep: a few milliseconds
SHARED_SECONDS = 0.05  # of passes with helpers, between two comparisons with passes without them
MIN_SOLO_SECONDS = 0.0005
MIN_REST_SECONDS = 0.005


def new_board(threads: int) -> Integers:
    """A board with nothing to do."""
    return np.zeros((threads, 2, SPACING), np.int64)


@rule
def _part_start(board: Integers, part: int, items: int) -> int:
    return items * part // len(board)


@rule
def post(board: Integers, items: int) -> None:
    """Begin a pass over so many items. Whatever the threads read in it must be written before this."""
    for part in range(len(board)):
        set_counter(board[part, FINISHED], 0)
    for part in range(len(board)):
        set_counter(board[part, LEFT], _part_start(board, part + 1, items) - _part_start(board, part, items))


@rule
def next_chunk(board: Integers, thread: int, items: int) -> tuple[int, int]:
    """The next items for `thread`, as the bounds of a range.

    The range is empty for the caller once every item is finished, and for a helper after a wait in vain.
    """
    polls = 0
    while polls < HELPER_POLLS:
        part = thread
        for _ in range(len(board)):
            if read_counter(board[part, LEFT]) > 0:
                left = count_up(board[part, LEFT], -CHUNK)
                if left > 0:
                    end = _part_start(board, part + 1, items)
                    return end - left, min(end - left + CHUNK, end)
            part = part + 1 if part + 1 < len(board) else 0
        if thread != CALLER:
            polls += len(board)
        elif _finished(board) == items:
            break
    return 0, 0


@rule
def finish_chunk(board: Integers, thread: int, items: int) -> None:
    count_up(board[thread, FINISHED], items)


@rule
def _finished(board: Integers) -> int:
    finished = 0
    for part in range(len(board)):
        finished += read_counter(board[part, FINISHED])
    return finished


class SharedLoop:
    """Runs a kernel of the form above on several threads, for as long as that is quicker than on one.

    The caller never waits for a helper to arrive, only for a chunk that one has begun. On a busy machine
    even that can be long, so passes are timed with and without helpers by turns, and the helpers rest for
    longer each time that they lose.

    :param threads: with the caller
    """

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._pool = ThreadPool(threads).open()
        self._board = new_board(threads)
        self._solo_board = new_board(1)  # which no helper watches
        self._asleep = list(range(1, threads))  # the rows of the board that have no helper now
        self._process = os.getpid()
        self._sharing = True
        self._solo_seconds = MIN_SOLO_SECONDS
        self._solo_pace = math.inf  # the seconds that a pass took, when it was last made without helpers
        self._passes = 0
        self._seconds = 0.0
        self._compiled = False

    def __reduce__(self) -> tuple[object, ...]:
        return SharedLoop, (self._threads,)

    def run(self, loop: Callable[[int, Integers], None]) -> None:
        """Make one pass, by `loop(thread, board)`.

        A helper stays within its call of `loop` for later passes, so it does not see their arguments.
        """
        if not self._compiled:  # the first pass may compile `loop`, so it is neither shared nor timed
            loop(CALLER, self._solo_board)
            self._compiled = True
            return
        start = time.perf_counter()
        if self._sharing:
            while self._asleep:
                self._wake(self._asleep.pop(), loop)
        loop(CALLER, self._board if self._sharing else self._solo_board)
        self._seconds += time.perf_counter() - start
        self._passes += 1
        if self._seconds > (SHARED_SECONDS if self._sharing else self._solo_seconds):
            self._switch()

    def _wake(self, row: int, loop: Callable[[int, Integers], None]) -> None:
        def help_until_idle() -> None:
            loop(row, self._board)
            self._asleep.append(row)

        self._pool.submit(help_until_idle)

    def _switch(self) -> None:
        """End a timed period. Shared periods and solo ones take turns.

        The solo ones are brief while sharing is the quicker, and double in length each time that it loses.
        It can lose by chance, since the system may at first wake a helper on the caller's own core.
        """
        pace = self._seconds / self._passes
        if not self._sharing:
            self._solo_pace = pace
        elif pace < self._solo_pace:
            self._solo_seconds = MIN_SOLO_SECONDS
        else:
            self._solo_seconds = min(2 * self._solo_seconds + MIN_REST_SECONDS, MAX_REST_SECONDS)
        self._sharing = not self._sharing
        self._passes = 0
        self._seconds = 0.0
        if self._process != os.getpid():  # the helpers that were awake at a fork are gone
            self._process = os.getpid()
            self._asleep = list(range(1, self._threads))
