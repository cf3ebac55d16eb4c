"""Progress through a number of games, on standard error."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

SECONDS_A_LINE = 10.0


@contextlib.contextmanager
def counting_games(title: str, games: int, shown: bool) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with each number of games finished. A terminal gets a bar, and a log lines."""
    if not shown:
        yield lambda _: None
    elif sys.stderr.isatty():
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import MofNCompleteColumn, Progress

        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(escape(title), total=games)
            yield lambda finished: bar.advance(task, finished)
    else:
        played, last_line = 0, time.monotonic()

        def count(finished: int) -> None:
            nonlocal played, last_line
            played += finished
            if time.monotonic() - last_line >= SECONDS_A_LINE:
                last_line = time.monotonic()
                print(f"{title}: {played:,} of {games:,} games", file=sys.stderr, flush=True)

        yield count
