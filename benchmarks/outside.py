"""Trials that run in other processes: the C baseline, the peer libraries and the `trevite` command."""

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).parent
PEER_SETTINGS = {
    "JAX_PLATFORMS": "cpu",
    "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false",
    "PYGAME_HIDE_SUPPORT_PROMPT": "1",
}


def build_baseline(folder):
    program = Path(folder, "stop_baseline")
    compiler = os.environ.get("CC", "cc")
    subprocess.run([compiler, "-O3", "-march=native", "-o", program, HERE / "stop_baseline.c"], check=True)
    return program


def baseline_trial(program, players, tables, observation_length):
    """The program always plays 8 million decisions, however long the trial should be."""
    command = [program, *map(str, (players, tables, observation_length))]
    return lambda _: float(subprocess.check_output(command))


@contextlib.contextmanager
def peer_trial(python, name):
    """The peer stays loaded, and idle, between its turns."""
    command, pipe = [python, HERE / "peers.py", name], subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, text=True, env=os.environ | PEER_SETTINGS
    ) as peer:

        def trial(seconds):
            print(seconds, file=peer.stdin, flush=True)
            return float(peer.stdout.readline() or sys.exit(f"the peer {name} stopped: see its error above"))

        yield trial


def run_trevite(arguments):
    """The wall seconds and the peak megabytes of one whole command."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [Path(sys.executable).with_name("trevite"), *arguments], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"trevite {' '.join(arguments)} failed")
    return time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def command_trial(arguments):
    return lambda _: run_trevite(arguments.split())[0]
