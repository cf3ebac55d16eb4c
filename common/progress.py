"""Says on standard error what a long wait is for, and how far it has come.

Work is marked with `doing`, or with `counting` where it has a total. Marks nest, and the innermost is the
one reported. A background thread does the reporting, so it goes on during a compilation or one long call.
A terminal gets a bar, and a file gets lines. Work that ends within `FIRST_REPORT` seconds prints nothing.
"""

import contextlib
import dataclasses
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

FIRST_REPORT = 1.0  # seconds that a task runs before it is first reported
SECONDS_A_LINE = 8.0  # the longest silence in a file
SECONDS_A_TICK = 0.2
COMPILING = "compiling for first use"

Count = Callable[[int], None]  # call it with the number of units finished since the last call


@dataclasses.dataclass(eq=False)
class _Task:
    title: str
    total: int | None = None
    unit: str = ""
    done: int = 0
    started: float = dataclasses.field(default_factory=time.monotonic)
    announced: bool = False

    def amount(self) -> str:
        """How far the task has come: its count, or else its age."""
        if self.total is None:
            return f"{time.monotonic() - self.started:.0f} s"
        return f"{self.done:,} of {self.total:,} {self.unit}"


class _Reporter:
    """The open tasks of all threads, and the thread that reports on them while there are any."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.tasks: list[_Task] = []
        self.dormant: list[_Task] = []  # to be opened by the next compilation
        self.compilations = 0  # under way now
        self.last_line = 0.0
        self._announced_compiling = False
        self._finished = threading.Event()
        self._bar: Progress | None = None

    def open(self, task: _Task) -> None:
        with self.lock:
            self.tasks.append(task)
            if len(self.tasks) == 1:
                self.last_line = task.started
                self._finished = threading.Event()
                threading.Thread(target=self._tick, args=[self._finished], daemon=True).start()

    def close(self, task: _Task) -> None:
        with self.lock:
            if task in self.tasks:  # it is not in a child that was forked while the task was open
                self.tasks.remove(task)
            if not self.tasks:
                self._finished.set()
                if self._bar is not None:
                    self._bar.stop()
                    self._bar = None

    def _tick(self, finished: threading.Event) -> None:
        while not finished.wait(SECONDS_A_TICK):
            with self.lock, contextlib.suppress(OSError, ValueError):  # standard error was closed
                if not self.tasks:
                    return
                if not sys.stderr.isatty():
                    self.log_if_due()
                elif time.monotonic() - self.tasks[0].started >= FIRST_REPORT:
                    self._draw_bar()

    def _description(self) -> str:
        title = self.tasks[-1].title
        return f"{title} ({COMPILING})" if self.compilations else title

    def log_if_due(self) -> None:
        """Print a line after a long silence, or after a short one if there is something new to say."""
        task = self.tasks[-1]
        now = time.monotonic()
        first_line = not any(opened.announced for opened in self.tasks)
        new_task = not task.announced and (first_line or now - task.started >= FIRST_REPORT)
        new_compilation = self.compilations > 0 and not self._announced_compiling
        silence = now - self.last_line
        if silence >= SECONDS_A_LINE or (silence >= FIRST_REPORT and (new_task or new_compilation)):
            self.tasks[0].announced = True
            task.announced = True
            self._announced_compiling |= self.compilations > 0
            say(f"{self._description()}: {task.amount()}")

    def _draw_bar(self) -> None:
        """Show the innermost task on the terminal's progress bar, which is started at first use."""
        if self._bar is None:
            self._bar = _new_bar()
            self._bar.start()
        task = self.tasks[-1]
        if not self._bar.tasks or self._bar.tasks[0].fields["task"] is not task:
            for shown in self._bar.task_ids:
                self._bar.remove_task(shown)
            self._bar.add_task("", total=task.total, completed=task.done, task=task, amount="")
        self._bar.update(
            self._bar.task_ids[0],
            description=self._description(),
            completed=task.done,
            amount=task.amount(),
            refresh=True,
        )


def _new_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[amount]}", markup=False),
        TimeRemainingColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
    )


_reporter = _Reporter()

if hasattr(os, "register_at_fork"):  # a child has neither the reporting thread nor the parent's tasks
    os.register_at_fork(after_in_child=_reporter.__init__)  # type: ignore[misc]


@contextlib.contextmanager
def _reported(task: _Task) -> Iterator[None]:
    _reporter.open(task)
    try:
        yield
    finally:
        _reporter.close(task)


def doing(title: str, shown: bool = True) -> contextlib.AbstractContextManager[None]:
    """Report a block of work that has no total.

    :param title: what the block does, such as "Loading the agents"
    :param shown: False reports nothing
    """
    return _reported(_Task(title)) if shown else contextlib.nullcontext()


@contextlib.contextmanager
def doing_if_compiling(title: str) -> Iterator[None]:
    """`doing`, from the first compilation in the block on. It is for calls too brief for a thread."""
    task = _Task(title)
    with _reporter.lock:
        _reporter.dormant.append(task)
    try:
        yield
    finally:
        with _reporter.lock:
            if task in _reporter.dormant:
                _reporter.dormant.remove(task)
            else:
                _reporter.close(task)


@contextlib.contextmanager
def counting(title: str, total: int, shown: bool, unit: str = "games", done: int = 0) -> Iterator[Count]:
    """Report a block of work that has a total. Any thread may call the function that it yields.

    :param total: the number of units in all, which may be an estimate
    :param shown: False reports nothing
    :param done: the units finished before, as when a run resumes
    """
    if not shown:
        yield lambda _: None
        return
    task = _Task(title, total, unit, done)
    into_file = not sys.stderr.isatty()

    def count(finished: int) -> None:
        with _reporter.lock:
            task.done = min(task.done + finished, total)
            if into_file and _reporter.tasks:
                _reporter.log_if_due()

    with _reported(task):
        yield count


def note_compilations(change: int) -> None:
    """Count compilations that begin (+1) or end (-1). While any is under way, the reports say so."""
    with _reporter.lock:
        _reporter.compilations += change
        while _reporter.dormant:
            _reporter.open(_reporter.dormant.pop())


def say(line: str) -> None:
    """Print a line of progress, or a warning. It goes above a bar, and in a file it counts as a report."""
    with _reporter.lock:
        _reporter.last_line = time.monotonic()
        print(line, file=sys.stderr, flush=True)
