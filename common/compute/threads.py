"""The one thread pool. It shares out the parts of a job, and no result depends on which thread takes a part.

Kernels release Python's lock, so plain threads run them in parallel. Unlike OpenMP's, these threads are
started afresh in a forked child, and the caller never waits for one that has not begun a part.
"""

import contextlib
import os
import queue
import sys
import threading
import time
import weakref
from collections.abc import Callable
from typing import Self, TypeVar

from trevite.common.errors import whole_number

Result = TypeVar("Result")
Work = Callable[[int, int], Result]  # (part, thread) -> that part's result
_Job = Callable[[int], None]  # (thread) -> None

MAX_THREADS = 256
TRIAL_SECONDS = 0.1  # of shared work, after which the pool judges whether its helpers pay
MAX_REST_SECONDS = 3.2
MIN_CORES = 1.2  # that the threads must get between them, to be worth waking


def default_threads() -> int:
    """The machine's cores, within this process's affinity and CPU quota. A Dask worker keeps to one."""
    from joblib import cpu_count

    if dask := sys.modules.get("distributed"):
        with contextlib.suppress(ValueError):  # this is no worker
            dask.get_worker()
            return 1
    return int(cpu_count())


class _Helpers:
    """Threads that sleep on one queue of jobs. They hold no reference to their pool, so it can be freed."""

    def __init__(self) -> None:
        self.process = os.getpid()
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._threads: list[threading.Thread] = []

    def offer(self, job: _Job, copies: int, helpers: int, prepare: Callable[[], object] | None) -> None:
        """Queue so many copies of `job`, and start threads until there are so many `helpers`."""
        for number in range(len(self._threads) + 1, helpers + 1):
            thread = threading.Thread(target=self._serve, args=[number, prepare], daemon=True)
            self._threads.append(thread)
            thread.start()
        for _ in range(copies):
            self._jobs.put(job)

    def _serve(self, number: int, prepare: Callable[[], object] | None) -> None:
        if prepare:
            prepare()
        while job := self._jobs.get():
            job(number)
            del job  # which may refer to the pool's owner

    def dismiss(self) -> None:
        for _ in self._threads:
            self._jobs.put(None)

    def join(self) -> None:
        for thread in self._threads:
            thread.join()


class _Backoff:
    """Rests the helpers, for longer each time, while a busy machine gives them no core of their own."""

    def __init__(self) -> None:
        self._wall_seconds = 0.0
        self._cpu_seconds = 0.0
        self._rest_seconds = 0.0
        self._rest_ends = 0.0

    @property
    def resting(self) -> bool:
        return time.perf_counter() < self._rest_ends

    def record(self, wall_seconds: float, cpu_seconds: float) -> None:
        """Take in the cost of one shared job."""
        self._wall_seconds += wall_seconds
        self._cpu_seconds += cpu_seconds
        if self._wall_seconds <= TRIAL_SECONDS:
            return
        if self._cpu_seconds < MIN_CORES * self._wall_seconds:
            self._rest_seconds = min(2 * self._rest_seconds + TRIAL_SECONDS, MAX_REST_SECONDS)
        else:
            self._rest_seconds = 0.0
        self._rest_ends = time.perf_counter() + self._rest_seconds
        self._wall_seconds = 0.0
        self._cpu_seconds = 0.0


class ThreadPool:
    """The calling thread and, while the pool is open, helper threads that sleep between jobs.

    Open it with a `with` block, or with `open` if it lives as long as its owner. A closed pool runs every
    part on the caller. A copy, a pickle and a forked child each start helpers of their own.

    :param threads: the most threads to use, with the caller. By default `default_threads`, and then the
        helpers rest while the machine has no cores for them
    """

    def __init__(self, threads: int | None = None) -> None:
        self._requested = threads if threads is None else whole_number("threads", threads, 1, MAX_THREADS)
        self._threads = self._requested
        self._helpers: _Helpers | None = None
        self._backoff = _Backoff()
        self.is_open = False
        self.prepare: Callable[[], object] | None = None  # each helper calls it when it starts

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self._requested,), {"is_open": self.is_open, "prepare": self.prepare}

    def open(self) -> Self:
        """Let jobs use helpers, until `close` is called or the pool is freed."""
        self.is_open = True
        return self

    def close(self) -> None:
        """End the helpers, and wait for them."""
        self.is_open = False
        if self._helpers is not None:
            self._dismiss_helpers()
            self._helpers.join()
            self._helpers = None

    def __enter__(self) -> Self:
        return self.open()

    def __exit__(self, *_: object) -> None:
        self.close()

    def threads_for(self, parts: int) -> int:
        """How many threads, with the caller, a job of so many parts can use. Every `thread` is below it."""
        if parts > 1 and self._threads is None:
            self._threads = default_threads()
        return max(1, min(parts, self._threads or 1))

    def helpers_for(self, parts: int) -> int:
        """How many helpers a job of so many parts would be offered to now."""
        if not self.is_open or self._backoff.resting:
            return 0
        return self.threads_for(parts) - 1

    def run(self, work: Work[Result], parts: int) -> list[Result]:
        """Call `work(part, thread)` for each part, and return the results in the parts' order.

        The caller is thread 0, and takes every part that no helper has begun. If parts raise, the first
        one's error is raised. On Ctrl-C, the parts that have not begun are dropped.
        """
        helpers = self.helpers_for(parts)
        if not helpers:
            return [work(part, 0) for part in range(parts)]
        wall_start = time.perf_counter()
        cpu_start = time.process_time()
        results = self._share(work, parts, helpers)()
        if self._requested is None:
            self._backoff.record(time.perf_counter() - wall_start, time.process_time() - cpu_start)
        return results

    def start(self, work: Work[Result], parts: int) -> Callable[[], list[Result]]:
        """Let the helpers begin, and return at once. Calling what it returns does the rest of `run`."""
        return self._share(work, parts, self.helpers_for(parts + 1))

    def submit(self, job: Callable[[], None]) -> None:
        """Have one helper call `job`, and do not wait for it. The pool must have a helper."""
        self._live_helpers().offer(lambda _: job(), 1, self.threads_for(MAX_THREADS) - 1, self.prepare)

    def _share(self, work: Work[Result], parts: int, helpers: int) -> Callable[[], list[Result]]:
        """Offer the parts to the helpers, and return a function that joins in and waits for the results."""
        waiting = iter(range(parts))  # taking a range's next item is atomic
        finished: queue.SimpleQueue[int] = queue.SimpleQueue()
        results: dict[int, Result] = {}
        errors: dict[int, BaseException] = {}

        def take_parts(thread: int) -> None:
            for part in waiting:
                try:
                    results[part] = work(part, thread)
                except BaseException as error:
                    errors[part] = error
                    if isinstance(error, KeyboardInterrupt):
                        for dropped in waiting:
                            finished.put(dropped)
                finished.put(part)

        def join() -> list[Result]:
            take_parts(0)
            for _ in range(parts):
                finished.get()
            if errors:
                raise errors[min(errors)]
            return [results[part] for part in range(parts)]

        if helpers:
            self._live_helpers().offer(take_parts, helpers, helpers, self.prepare)
        return join

    def _live_helpers(self) -> _Helpers:
        if self._helpers is None or self._helpers.process != os.getpid():  # threads do not survive a fork
            self._helpers = _Helpers()
            self._dismiss_helpers = weakref.finalize(self, self._helpers.dismiss)
        return self._helpers


def even_slice(count: int, part: int, parts: int, multiple: int = 1) -> slice:
    """Slice number `part`, of `parts` near-equal slices of `count` items that each begin at a `multiple`."""
    units = -(-count // multiple)
    first = units * part // parts * multiple
    last = units * (part + 1) // parts * multiple
    return slice(first, min(count, last))


def tapered(count: int, parts: int) -> list[int]:
    """The bounds of up to `parts` slices of `count` items. They get shorter, so that threads end together."""
    return sorted({count - count * (parts - part) ** 2 // parts**2 for part in range(parts + 1)})
