"""Wall time and CPU time of calls and of `trevite` commands, and how long a command stays silent."""

import contextlib
import itertools
import os
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

import psutil

THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")


@dataclass(frozen=True)
class Timing:
    """In seconds. Only a command has the last two, which are of its standard error."""

    wall: float
    cpu: float
    first_line: float | None = None  # or its end, if it said nothing
    longest_silence: float | None = None

    def per(self, calls: float) -> "Timing":
        return replace(self, wall=self.wall / calls, cpu=self.cpu / calls)


def time_call(work: Callable[[], object], cpu_clock: Callable[[], float] = time.process_time) -> Timing:
    cpu_before = cpu_clock()
    start = time.perf_counter()
    work()
    return Timing(time.perf_counter() - start, cpu_clock() - cpu_before)


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Command:
    """A running `trevite` command, with pipes to all three of its streams.

    :param settings: further environment variables
    """

    def __init__(self, arguments: str, folder: str, settings: Mapping[str, str], python: str) -> None:
        left_out = (*THREAD_LIMITS, "TREVITE_TOKEN")
        environment = {name: value for name, value in os.environ.items() if name not in left_out}
        self._arguments = arguments
        self._cpu_before = children_cpu()
        self._times = [time.perf_counter()]  # of the start, and of each line on standard error
        self._lines: list[str] = []
        self.process = subprocess.Popen(
            [python, "-m", "trevite", *arguments.split()],
            cwd=folder,
            env=environment | dict(settings),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self._listener = threading.Thread(target=self._listen)
        self._listener.start()

    def _listen(self) -> None:
        for line in self.process.stderr:
            self._times.append(time.perf_counter())
            self._lines.append(line)

    def cpu_so_far(self) -> float:
        times = psutil.Process(self.process.pid).cpu_times()
        return times.user + times.system

    def _timing(self, cpu: float) -> Timing:
        times = [*self._times, time.perf_counter()]
        silences = [later - earlier for earlier, later in itertools.pairwise(times)]
        return Timing(times[-1] - times[0], cpu, silences[0], max(silences))

    def timing_so_far(self) -> Timing:
        return self._timing(self.cpu_so_far())

    def read_line(self) -> str:
        """The next line of standard output."""
        line = self.process.stdout.readline()
        if not line:
            raise self._failure()
        return line

    def ask(self, line: str) -> str:
        print(line, file=self.process.stdin, flush=True)
        return self.read_line()

    def finish(self) -> Timing:
        """Wait for the end."""
        self.process.stdout.read()
        if self.process.wait():
            raise self._failure()
        return self._timing(children_cpu() - self._cpu_before)

    def stop(self) -> None:
        self.process.terminate()
        self._listener.join()
        self.process.communicate()

    def _failure(self) -> RuntimeError:
        self._listener.join()
        return RuntimeError(f"trevite {self._arguments} failed:\n{''.join(self._lines[-20:])}")


@contextlib.contextmanager
def running(
    arguments: str, settings: Mapping[str, str] | None = None, python: str = sys.executable
) -> Iterator[Command]:
    """Start a command in a new folder. By default it has no solutions or game trees from earlier runs."""
    with tempfile.TemporaryDirectory() as folder:
        command = Command(arguments, folder, {"TREVITE_CACHE": f"{folder}/cache", **(settings or {})}, python)
        try:
            yield command
        finally:
            command.stop()
