"""Progress through a number of games or decisions, on standard error."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

SECONDS_A_LINE = 10.0
Count = Callable[[int], None]  # is told of each number finished


@contextlib.contextmanager
def counting(title: str, total: int, shown: bool, unit: str = "games", done: int = 0) -> Iterator[Count]:
    """A terminal gets a bar, and a log lines."""
    if not shown:
        yield lambda _: None
    elif sys.stderr.isatty():
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import MofNCompleteColumn, Progress

        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        console = Console(stderr=True, soft_wrap=True)
        with Progress(
            *columns, unit, console=console, transient=True, redirect_stdout=False, refresh_per_second=4
        ) as bar:
            task = bar.add_task(escape(title), total=total, completed=done)
            yield lambda finished: bar.advance(task, min(finished, bar.tasks[0].remaining or 0))
    else:
        last_line = time.monotonic()

        def count(finished: int) -> None:
            nonlocal done, last_line
            done = min(done + finished, total)  # which may be an estimate
            if time.monotonic() - last_line >= SECONDS_A_LINE:
                last_line = time.monotonic()
                print(f"{title}: {done:,} of {total:,} {unit}", file=sys.stderr, flush=True)

        yield count
