"""Runs independent jobs in this process, on a Dask cluster on loopback, or on a Dask cluster that exists."""

import atexit
import contextlib
import gc
import itertools
import logging
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from importlib.metadata import version
from typing import Any, TypeVar

from trevite.common.errors import FieldError, InputError, brief, need_extra, one_line, whole_number
from trevite.common.interrupts import starting_processes

VERSION = version("trevite")
MAX_WORKERS = 256
CONNECT_SECONDS = 10
POLL_SECONDS = 2  # how soon a worker that joins is given a job

Job = TypeVar("Job")
Result = TypeVar("Result")

log = logging.getLogger(__name__)


class Cluster:
    """Without a Dask `client`, this process alone."""

    def __init__(self, client: Any = None) -> None:
        self.client, self.checked = client, set[str]()

    def threads(self) -> int:
        """How many jobs can run now. A worker is checked when it is first seen, however late it joins."""
        present = self.client.nthreads()
        if new := sorted(present.keys() - self.checked):
            for worker, theirs in self.client.run(version, "trevite", workers=new, on_error="return").items():
                if isinstance(theirs, str | ImportError) and theirs != VERSION:
                    found = f"trevite {theirs}" if isinstance(theirs, str) else "no trevite"
                    raise InputError(f"the worker {worker} has {found}; install trevite {VERSION} there")
            self.checked.update(new)
        return sum(present.values())

    def run(self, work: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[tuple[Job, Result]]:
        """Each job with its result, as they finish. A job whose worker dies is run again on another."""
        if self.client is None:
            yield from ((job, work(job)) for job in jobs)
            return
        from distributed import KilledWorker, wait

        waiting, staffed = iter(jobs), True
        running: dict[Any, Job] = {}
        try:
            while True:
                threads = self.threads()
                if staffed and not threads:
                    log.warning("The scheduler has no workers. Waiting for one to join.")
                staffed = threads > 0
                # No job queues behind another, so none waits while a worker is idle.
                for job in itertools.islice(waiting, max(0, max(threads, 1) - len(running))):
                    running[self.client.submit(work, job, pure=False)] = job
                if not running:
                    return
                with self.client.as_current(), contextlib.suppress(TimeoutError):
                    wait(list(running), POLL_SECONDS, return_when="FIRST_COMPLETED")
                for future in [each for each in running if each.done()]:
                    self.threads()  # the job may have gone to a worker that has only just joined
                    yield running.pop(future), future.result()
        except KilledWorker:
            raise InputError(
                "one job killed every worker that tried it; they may be short of memory"
            ) from None
        except (OSError, CancelledError) as error:
            raise InputError(f"lost the cluster: {one_line(error)}") from None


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
def _local_client(workers: int) -> Iterator[Any]:
    before = dict(os.environ)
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
            for name, _ in os.environ.items() - before.items():
                if name in before:
                    held.callback(os.environ.update, {name: before[name]})
                else:
                    held.callback(os.environ.pop, name, None)
            client = held.enter_context(Client(held.enter_context(cluster), set_as_default=False))
        client.run(_exit_quickly)
        yield client


@contextlib.contextmanager
def _remote_client(address: str) -> Iterator[Any]:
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
