"""A run's figures, in `progress.csv` and TensorBoard. Training goes on when they cannot be written."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from numbers import Real
from pathlib import Path
from typing import Any

from stable_baselines3.common.logger import TensorBoardOutputFormat
from torch.utils.tensorboard import SummaryWriter

from trevite.arena.sheets import write_csv
from trevite.common.errors import InputError
from trevite.common.progress import say
from trevite.train.runs.folder import CSV_FILE, TENSORBOARD
from trevite.train.sb3.logger import ReadableLogger

Row = dict[str, float]
Optional = Callable[[str], contextlib.AbstractContextManager[None]]


class _TensorBoard(TensorBoardOutputFormat):
    """A write that fails is only a warning, also where a callback has asked for it."""

    def __init__(self, folder: Path, steps_done: int, optional: Optional) -> None:
        # TensorBoard then drops what a killed run logged after the checkpoint that it resumes from.
        self.writer = SummaryWriter(folder, purge_step=steps_done + 1)
        self._is_closed = False
        self._optional = optional

    def write(self, *arguments: Any, **keywords: Any) -> None:
        with self._optional(TENSORBOARD):
            super().write(*arguments, **keywords)


class RunLog:
    """Writes what `logger` holds, whenever `add_row` is called.

    :param history: the rows that were logged up to the checkpoint, at `steps_done`, that the run goes on from
    """

    def __init__(self, logger: ReadableLogger, folder: Path, history: list[Row], steps_done: int) -> None:
        self.history = history
        self._logger = logger
        self._folder = folder
        self._warned: set[str] = set()
        self._earlier_hook = threading.excepthook
        threading.excepthook = self._thread_failed
        logger.dir = str(folder)
        with self.optional(TENSORBOARD):
            logger.output_formats.append(_TensorBoard(folder / TENSORBOARD, steps_done, self.optional))

    def add_row(self, steps: int) -> None:
        figures = {  # a callback may also log text or pictures
            name: float(value)
            for name, value in self._logger.name_to_value.items()
            if isinstance(value, Real) and "csv" not in self._logger.name_to_excluded.get(name, ())
        }
        self.history.append({"steps": steps} | figures)
        self.write_csv()
        with self.optional("a callback's log"):
            self._logger.dump(steps)

    def write_csv(self) -> None:
        with self.optional(CSV_FILE):  # SB3's own writer would start the file again on resuming
            write_csv(self._folder / CSV_FILE, self.history, quoted=False)

    def close(self) -> None:
        with self.optional(TENSORBOARD):
            self._logger.close()
        threading.excepthook = self._earlier_hook

    @contextlib.contextmanager
    def optional(self, name: str) -> Iterator[None]:
        """For writing a file that training does not need, and that may be open in a spreadsheet."""
        try:
            yield
        except (InputError, OSError) as error:
            if name not in self._warned:
                self._warned.add(name)
                say(f"warning: {name} is left out of date for now: {error}")

    def _thread_failed(self, failure: threading.ExceptHookArgs) -> None:
        """TensorBoard's thread would print a traceback. The next write raises the same error again."""
        from_tensorboard = type(failure.thread).__module__.startswith("tensorboard")
        if not (from_tensorboard and isinstance(failure.exc_value, OSError)):
            self._earlier_hook(failure)
