import os
import threading
import time

import joblib
import pytest

from trevite.common.compute.threads import ThreadPool, default_threads, even_slice, tapered


def test_parts_run_at_once_and_their_results_come_in_order():
    together = threading.Barrier(3, timeout=20)
    with ThreadPool(3) as thread_pool:
        found = thread_pool.run(lambda part, thread: (together.wait(), part, thread)[1:], 3)
    assert [part for part, _ in found] == sorted(thread for _, thread in found) == [0, 1, 2]


def test_closing_a_pool_ends_its_helpers():
    together = threading.Barrier(3, timeout=20)

    def own_thread(*_):
        together.wait()
        return threading.current_thread()

    with ThreadPool(3) as thread_pool:
        helpers = set(thread_pool.run(own_thread, 3)) - {threading.current_thread()}
        assert [helper.is_alive() for helper in helpers] == [True, True]
    assert [helper.is_alive() for helper in helpers] == [False, False]


def test_the_first_parts_error_is_raised_once_all_have_ended():
    ended = []

    def work(part, _):
        ended.append(part)
        if part > 1:
            raise ValueError(part)

    with ThreadPool(2) as thread_pool, pytest.raises(ValueError, match="2"):
        thread_pool.run(work, 5)
    assert sorted(ended) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("threads", [None, 2])
def test_by_default_helpers_rest_when_they_get_no_cpu(threads, monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    clock, together = [0], threading.Barrier(2, timeout=20)
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])

    def slow(*_):
        together.wait()
        clock[0] += 100

    with ThreadPool(threads) as thread_pool:
        thread_pool.run(slow, 2)
        if threads is None:
            assert thread_pool.run(lambda _, thread: time.sleep(0.02) or thread, 4) == [0] * 4
            clock[0] += 10
        thread_pool.run(slow, 2)


def test_slices_cover_everything_once():
    parts = [range(47)[even_slice(47, part, 3, 4)] for part in range(3)]
    assert parts == [range(16), range(16, 32), range(32, 47)]
    assert (tapered(160, 4), tapered(2, 4)) == ([0, 70, 120, 150, 160], [0, 1, 2])


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="Linux alone has it")
def test_the_default_keeps_within_the_processs_affinity():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        assert default_threads() == 1
    finally:
        os.sched_setaffinity(0, allowed)
