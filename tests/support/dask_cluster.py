"""A Dask scheduler and two workers on loopback, each a process started as a user would start it."""

import contextlib
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
PATIENCE = 180  # seconds


@dataclass
class Started:
    address: str
    workers: dict[Path, subprocess.Popen]  # by the worker's own working and temporary folder


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.005)
    return found


@contextlib.contextmanager
def separate_cluster(folder):
    from distributed import Client

    with contextlib.ExitStack() as stack:

        def start(name, program, *arguments):
            home = folder / name
            home.mkdir(parents=True)
            command = [sys.executable, "-m", f"distributed.cli.{program}", *arguments, *LOOPBACK]
            log = stack.enter_context((home / "log").open("wb"))
            environment = os.environ | {"TMPDIR": str(home)}
            process = subprocess.Popen(command, cwd=home, env=environment, stdout=log, stderr=log)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        def written_address():
            with contextlib.suppress(OSError, ValueError):
                return json.loads((folder / "scheduler" / "address.json").read_text())["address"]

        start("scheduler", "dask_scheduler", "--port", "0", "--scheduler-file", "address.json")
        address = wait_for(written_address)
        workers = {
            folder / name: start(name, "dask_worker", address, "--nthreads", "1", "--no-nanny")
            for name in ("one", "two")
        }
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=PATIENCE)
        yield Started(address, workers)


def threaded_cluster(workers):
    """In this process, and so quick to start. Jobs and results are still pickled."""
    from distributed import LocalCluster

    loopback = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    options = {"processes": False, "threads_per_worker": 1, "scheduler_kwargs": {"dashboard": False}}
    return LocalCluster(n_workers=workers, **options, **loopback)
