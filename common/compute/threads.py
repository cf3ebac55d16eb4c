"""Threads that share out the parts of a job. What a part gives never depends on which of them takes it."""

import contextlib
import queue
import sys
import threading
import time
from collections.abc import Callable
from typing import Self, TypeVar

from trevite.common.errors import whole_number

Result = TypeVar("Result")
MAX_THREADS = 256
TRIAL, LONGEST_REST = 0.1, 3.2  # seconds
MIN_CORES = 1.2  # that the threads must get between them, to be worth their meetings


def default_threads() -> int:
    """The machine's cores, within this process's affinity and CPU quota. A Dask worker keeps to one."""
    from joblib import cpu_count

    if dask := sys.modules.get("distributed"):
        with contextlib.suppress(ValueError):  # this is no worker
            dask.get_worker()
            return 1
    return int(cpu_count())


class ThreadPool:
    """The calling thread and, inside a `with` block, helpers. They sleep between jobs, and never spin.

    :param threads: by default `default_threads`, whose helpers rest while the machine has no cores for them
    """

    def __init__(self, threads: int | None = None) -> None:
        self._threads = threads if threads is None else whole_number("threads", threads, 1, MAX_THREADS)
        self.is_open, self._may_rest = False, threads is None
        self._seconds = self._cpu_seconds = self._rest = self._rest_ends = 0.0
        self.prepare: Callable[[], object] | None = None  # each helper calls it first
        self._jobs: queue.SimpleQueue[Callable[[int], None] | None] = queue.SimpleQueue()
        self._helpers: list[threading.Thread] = []

    def __enter__(self) -> Self:
        self.is_open = True
        return self

    def __exit__(self, *_: object) -> None:
        helpers, self._helpers, self.is_open = self._helpers, [], False
        for _helper in helpers:
            self._jobs.put(None)
        for helper in helpers:
            helper.join()

    def threads_for(self, parts: int) -> int:
        if parts > 1 and self._threads is None:
            self._threads = default_threads()
        return max(1, min(parts, self._threads or 1))

    def run(self, work: Callable[[int, int], Result], parts: int) -> list[Result]:
        """`work(part, thread)` for each part. The caller is thread 0, and takes all that no helper has."""
        helpers = self.helpers_for(parts)
        if not helpers:
            return [work(part, 0) for part in range(parts)]
        start, cpu_start = time.perf_counter(), time.process_time()
        results = self._offer(work, parts, helpers)()
        self._seconds += time.perf_counter() - start
        self._cpu_seconds += time.process_time() - cpu_start
        if self._may_rest and self._seconds > TRIAL:
            busy = self._cpu_seconds < MIN_CORES * self._seconds
            self._rest = min(2 * self._rest + TRIAL, LONGEST_REST) if busy else 0
            self._seconds, self._cpu_seconds, self._rest_ends = 0, 0, time.perf_counter() + self._rest
        return results

    def start(self, work: Callable[[int, int], Result], parts: int) -> Callable[[], list[Result]]:
        """Let the helpers begin. Calling what it returns does the rest of `run`."""
        return self._offer(work, parts, self.helpers_for(parts + 1))

    def helpers_for(self, parts: int) -> int:
        return self.threads_for(parts) - 1 if self.is_open and time.perf_counter() >= self._rest_ends else 0

    def _offer(
        self, work: Callable[[int, int], Result], parts: int, helpers: int
    ) -> Callable[[], list[Result]]:
        waiting, results, errors = iter(range(parts)), {}, {}
        finished: queue.SimpleQueue[int] = queue.SimpleQueue()

        def take(thread: int) -> None:
            for part in waiting:
                try:
                    results[part] = work(part, thread)
                except BaseException as error:
                    errors[part] = error
                finished.put(part)

        def join() -> list[Result]:
            take(0)
            for _ in range(parts):
                finished.get()
            if errors:
                raise errors[min(errors)]
            return [results[part] for part in range(parts)]

        for thread in range(len(self._helpers) + 1, helpers + 1):
            self._helpers.append(threading.Thread(target=self._help, args=[thread], daemon=True))
            self._helpers[-1].start()
        for _ in range(helpers):
            self._jobs.put(take)
        return join

    def _help(self, thread: int) -> None:
        if self.prepare:
            self.prepare()
        while job := self._jobs.get():
            job(thread)


def even_slice(count: int, part: int, parts: int, multiple: int = 1) -> slice:
    """One of so many runs of `count` things, each of which begins at a `multiple`."""
    units = -(-count // multiple)
    return slice(units * part // parts * multiple, min(count, units * (part + 1) // parts * multiple))


def tapered(count: int, parts: int) -> list[int]:
    """The ends of up to so many runs, from 0 to `count`. The last are short, so threads end together."""
    return sorted({count - count * (parts - part) ** 2 // parts**2 for part in range(parts + 1)})
