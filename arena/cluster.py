"""Runs independent jobs in this process, on a Dask cluster on loopback, or on a Dask cluster that exists."""

import atexit
import contextlib
import gc
import itertools
import logging
import os
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextvars import ContextVar
from importlib.metadata import version
from typing import TYPE_CHECKING, TypeVar

from trevite.common.errors import FieldError, InputError, brief, need_extra, one_line, whole_number
from trevite.common.interrupts import starting_processes
from trevite.common.progress import Count

if TYPE_CHECKING:
    from distributed import Client, Future

VERSION = version("trevite")
MAX_WORKERS = 256
CONNECT_SECONDS = 10
POLL_SECONDS = 2  # how soon a worker that joins is given a job
REPORT_SECONDS = 1.0  # between a worker's reports of its progress

Job = TypeVar("Job")
Result = TypeVar("Result")

log = logging.getLogger(__name__)


def _ignore(_: int) -> None:
    """Progress that nobody has asked for."""


_count_of_job: ContextVar[Count] = ContextVar("count_of_job", default=_ignore)


def report_progress(units: int) -> None:
    """For a job to call. The `count` that was given to `Cluster.run` is told, on any machine."""
    _count_of_job.get()(units)


def _run_counted(work: Callable[[Job], Result], job: Job, count: Count) -> Result:
    token = _count_of_job.set(count)
    try:
        return work(job)
    finally:
        _count_of_job.reset(token)


def _run_on_worker(work: Callable[[Job], Result], job: Job, topic: str) -> Result:
    """The job's progress goes to the client as Dask events under `topic`."""
    from distributed import get_worker

    unreported = 0
    last_report = time.monotonic()

    def count(units: int) -> None:
        nonlocal unreported, last_report
        unreported += units
        if time.monotonic() - last_report >= REPORT_SECONDS:
            get_worker().log_event(topic, unreported)
            unreported = 0
            last_report = time.monotonic()

    result = _run_counted(work, job, count)
    if unreported:
        get_worker().log_event(topic, unreported)
    return result


class Cluster:
    """Where jobs run. Without a Dask `client`, that is this process alone."""

    def __init__(self, client: "Client | None" = None) -> None:
        self.client = client
        self._checked_workers: set[str] = set()

    def run(
        self, work: Callable[[Job], Result], jobs: Iterable[Job], count: Count = _ignore
    ) -> Iterator[tuple[Job, Result]]:
        """Each job with its result, as they finish. A job whose worker dies is run again on another.

        :param count: is told what the jobs pass to `report_progress`
        """
        if self.client is None:
            for job in jobs:
                yield job, _run_counted(work, job, count)
            return
        from distributed import KilledWorker

        topic = f"trevite-progress-{uuid.uuid4().hex}"
        try:
            self.client.subscribe_topic(topic, lambda event: count(event[1]))  # after the event's time
            yield from self._run_on_workers(self.client, work, iter(jobs), topic)
        except KilledWorker:
            raise InputError(
                "one job killed every worker that tried it; they may be short of memory"
            ) from None
        except (OSError, CancelledError) as error:
            raise InputError(f"lost the cluster: {one_line(error)}") from None

    def _run_on_workers(
        self, client: "Client", work: Callable[[Job], Result], waiting: Iterator[Job], topic: str
    ) -> Iterator[tuple[Job, Result]]:
        from distributed import wait

        running: dict[Future[Result], Job] = {}
        had_workers = True
        while True:
            threads = self._checked_threads(client)
            if had_workers and not threads:
                log.warning("The scheduler has no workers. Waiting for one to join.")
            had_workers = threads > 0
            # No job queues behind another, so none waits while a worker is idle.
            for job in itertools.islice(waiting, max(0, max(threads, 1) - len(running))):
                running[client.submit(_run_on_worker, work, job, topic, pure=False)] = job
            if not running:
                return
            with client.as_current(), contextlib.suppress(TimeoutError):
                wait(list(running), POLL_SECONDS, return_when="FIRST_COMPLETED")
            for future in [future for future in running if future.done()]:
                self._checked_threads(client)  # the job may have gone to a worker that has only just joined
                yield running.pop(future), future.result()

    def _checked_threads(self, client: "Client") -> int:
        """How many jobs can run now. A worker's version is checked when it is first seen, however late."""
        threads_by_worker = client.nthreads()
        if new_workers := sorted(threads_by_worker.keys() - self._checked_workers):
            versions = client.run(version, "trevite", workers=new_workers, on_error="return")
            for worker, theirs in versions.items():
                if isinstance(theirs, str | ImportError) and theirs != VERSION:
                    installed = f"trevite {theirs}" if isinstance(theirs, str) else "no trevite"
                    raise InputError(f"the worker {worker} has {installed}; install trevite {VERSION} there")
            self._checked_workers.update(new_workers)
        return int(sum(threads_by_worker.values()))


@contextlib.contextmanager
def open_cluster(workers: int = 1, scheduler: str | None = None) -> Iterator[Cluster]:
    """The cluster at the address `scheduler`, or else `workers` processes here. One worker needs no Dask."""
    workers = whole_number("workers", workers, 1, MAX_WORKERS)
    if scheduler is not None and workers != 1:
        raise FieldError("workers", "a scheduler brings its own workers: give one or the other")
    if scheduler is None and workers == 1:
        yield Cluster()
        return
    need_extra("sweep", "distributed")
    with _local_client(workers) if scheduler is None else _remote_client(scheduler) as client:
        yield Cluster(client)


def _exit_quickly() -> None:
    """Spare a worker its last collection, which takes seconds once torch is loaded."""
    atexit.register(gc.freeze)


@contextlib.contextmanager
def _local_client(workers: int) -> Iterator["Client"]:
    environment_before = dict(os.environ)
    import dask.config
    from distributed import Client, LocalCluster

    # Dask has workers hand freed memory back at once, and a trainer then asks for it again on every step.
    untrimmed = {"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None}
    with dask.config.set(untrimmed), contextlib.ExitStack() as held:
        with starting_processes():
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                processes=True,
                # Left to itself, Dask serves HTTP on every interface, even with the dashboard off.
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                memory_limit=0,
                silence_logs=logging.CRITICAL,
            )
            # Dask gives its workers their variables by setting them in this process.
            for name, _ in os.environ.items() - environment_before.items():
                if name in environment_before:
                    held.callback(os.environ.update, {name: environment_before[name]})
                else:
                    held.callback(os.environ.pop, name, None)
            client = held.enter_context(Client(held.enter_context(cluster), set_as_default=False))
        client.run(_exit_quickly)
        yield client


@contextlib.contextmanager
def _remote_client(address: str) -> Iterator["Client"]:
    from distributed import Client
    from distributed.utils import silence_logging_cmgr

    if not address.rpartition(":")[2].isdigit() or not address.rpartition(":")[0].split("://")[-1]:
        raise FieldError("scheduler", f"must look like tcp://HOST:PORT, not {brief(address)}")
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    # If the scheduler goes away, Dask logs a traceback for what `Cluster.run` says in one line.
    with silence_logging_cmgr(logging.CRITICAL), client:
        yield client
