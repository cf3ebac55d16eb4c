"""Trials that run in other processes: the C baseline, the peer libraries and the `trevite` command."""

import contextlib
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from trevite.common.compute.threads import default_threads

HERE = Path(__file__).parent
PEER_SETTINGS = {
    "JAX_PLATFORMS": "cpu",
    "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false",
    "PYGAME_HIDE_SUPPORT_PROMPT": "1",
}
# A process starts with its parent's peak memory as its own, so commands are started from a small one.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


class Usage(NamedTuple):
    seconds: float
    peak_mb: float


def build_baseline(folder):
    program = Path(folder, "stop_baseline")
    compiler = os.environ.get("CC", "cc")
    subprocess.run([compiler, "-O3", "-march=native", "-o", program, HERE / "stop_baseline.c"], check=True)
    return program


def baseline_trial(program, players, tables, observation_length, copies=1):
    """The summed speed of `copies` at once. Each plays 8 million decisions, whatever the time asked."""
    command = [program, *map(str, (players, tables, observation_length))]

    def trial(_):
        running = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(copies)]
        return sum(float(process.communicate()[0]) for process in running)

    return trial


@contextlib.contextmanager
def peer_trial(python, name):
    """The peer stays loaded, and idle, between its turns."""
    command = [python, HERE / "peers.py", name]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=os.environ | PEER_SETTINGS
    ) as peer:

        def trial(seconds):
            print(seconds, file=peer.stdin, flush=True)
            return float(peer.stdout.readline() or sys.exit(f"the peer {name} stopped: see its error above"))

        yield trial


def at_once(*trials):
    """The summed speed of peers that work at the same time."""

    def trial(seconds):
        with ThreadPoolExecutor(len(trials)) as pool:
            return sum(pool.map(lambda peer: peer(seconds), trials))

    return trial


@contextlib.contextmanager
def busy_machine():
    """An endless loop on each core."""
    loops = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(default_threads())]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


@contextlib.contextmanager
def one_cpu():
    """For this process, and for those that it starts meanwhile."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def run_trevite(arguments):
    """The wall seconds and the peak megabytes of one whole command."""
    command = [sys.executable, "-c", LAUNCHER, Path(sys.executable).with_name("trevite"), *arguments]
    launched = subprocess.run(command, capture_output=True, text=True)
    if launched.returncode:
        sys.exit(f"trevite {' '.join(arguments)} failed:\n{launched.stderr}")
    seconds, peak = map(float, launched.stdout.split())
    return Usage(seconds, peak / (2**20 if sys.platform == "darwin" else 2**10))


def command_trial(arguments):
    return lambda _: run_trevite(arguments.split()).seconds
