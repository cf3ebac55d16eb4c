import time

import numpy as np
import pytest

from trevite.common.compute import sharing
from trevite.common.compute.jit import kernel
from trevite.common.compute.sharing import CALLER, SharedLoop, finish_chunk, next_chunk, post


@kernel
def count_visits(visits, by_thread, thread, board):
    if thread == CALLER:
        post(board, len(visits))
    while True:
        first, last = next_chunk(board, thread, len(visits))
        if first == last:
            return
        for item in range(first, last):
            visits[item] += 1
        by_thread[thread] += last - first
        finish_chunk(board, thread, last - first)


@pytest.mark.parametrize("items", [1, 385, 200_001])
def test_each_pass_visits_every_item_once_whichever_threads_take_part(items):
    loop, visits, by_thread = SharedLoop(3), np.zeros(items, np.int64), np.zeros(3, np.int64)
    passes, deadline = 0, time.monotonic() + 60
    while passes < 100 or (items > 1000 and not by_thread[1:].any() and time.monotonic() < deadline):
        loop.run(lambda thread, board: count_visits(visits, by_thread, thread, board))
        passes += 1
        assert visits.min() == visits.max() == passes
    assert items < 1000 or by_thread[1:].any()


@pytest.mark.parametrize(("shared_seconds", "low", "high"), [(0.0005, 0.9, 1), (0.06, 0, 0.01)])
def test_helpers_are_used_only_while_they_make_a_pass_quicker(shared_seconds, low, high, monkeypatch):
    clock, shared = [0.0], []
    monkeypatch.setattr(sharing.time, "perf_counter", lambda: clock[0])

    def timed(thread, board):
        if thread == CALLER:
            shared.append(len(board) > 1)
            clock[0] += shared_seconds if shared[-1] else 0.001

    loop = SharedLoop(2)
    for _ in range(10_000):
        loop.run(timed)
    assert low < np.mean(shared) < high
