"""TensorBoard logs, written as they come."""

import time
from numbers import Real
from pathlib import Path
from typing import Any

from stable_baselines3.common.logger import KVWriter
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from trevite.common.errors import InputError


def numbers(logged: dict[str, Any]) -> dict[str, float]:
    """A callback may also log text or figures, which a run's logs leave out."""
    return {name: float(value) for name, value in logged.items() if isinstance(value, Real)}


class TensorBoardLog(KVWriter):
    """SB3's own writer works in a thread, where a full disk prints a traceback and stops nothing."""

    def __init__(self, folder: Path, steps_done: int) -> None:
        self._path = folder / f"events.out.tfevents.{time.time_ns()}"
        self._append(file_version="brain.Event:2")
        # This tells TensorBoard to drop what a killed run logged after the checkpoint that it resumes from.
        self._append(step=steps_done + 1, session_log=SessionLog(status=SessionLog.START))

    def write(self, key_values: dict[str, Any], key_excluded: dict[str, Any], step: int = 0) -> None:
        values = [Summary.Value(tag=name, simple_value=value) for name, value in numbers(key_values).items()]
        self._append(step=step, summary=Summary(value=values))

    def _append(self, **fields: Any) -> None:
        try:
            self._path.parent.mkdir(exist_ok=True)
            with self._path.open("ab") as file:
                RecordWriter(file).write(Event(wall_time=time.time(), **fields).SerializeToString())
        except OSError as error:
            raise InputError(f"cannot write {self._path}: {error.strerror}") from None

    def close(self) -> None:
        """No file stays open."""
