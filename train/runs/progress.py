"""The progress bar of a training run."""

import contextlib
from collections.abc import Iterator

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from stable_baselines3.common.callbacks import BaseCallback


class Bar(BaseCallback):
    """Shows the decisions made, their speed and the time left, on standard error."""

    def __init__(self, title: str, total: int, done: int, shown: bool) -> None:
        super().__init__()
        self._done = done
        self._progress = Progress(
            TextColumn(title, markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.fields[speed]:,.0f} decisions/s"),
            TimeRemainingColumn(),
            TextColumn("left"),
            console=Console(stderr=True, quiet=not shown),
            refresh_per_second=2,
            redirect_stdout=False,
        )
        self._task = self._progress.add_task(title, total=total, completed=done, speed=0)

    @contextlib.contextmanager
    def showing(self) -> Iterator["Bar"]:
        with self._progress:
            yield self

    def say(self, line: str) -> None:
        self._progress.console.print(line, markup=False, highlight=False, soft_wrap=True)

    def _on_step(self) -> bool:
        speed = (self.num_timesteps - self._done) / max(self._progress.tasks[0].elapsed or 0, 1e-3)
        self._progress.update(self._task, completed=self.num_timesteps, speed=speed)
        return True
