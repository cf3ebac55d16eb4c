"""Work that takes seconds, done beside the game. The page asks again and again until it is finished."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

from trevite.common.types import Json

POLL_SECONDS = 0.5  # that a request waits for a job before it is told how far that has come

Result = TypeVar("Result")
Progress = Callable[[int, int], None]  # is told the units that are done, and their total


class BackgroundJob(Generic[Result]):
    """Calls `work(progress)` on a daemon thread. An executor's would keep the server from stopping."""

    def __init__(self, work: Callable[[Progress], Result]) -> None:
        self.future: Future[Result] = Future()
        self._progress = {"done": 0, "total": 0}
        threading.Thread(target=self._run, args=[work], daemon=True).start()

    def _run(self, work: Callable[[Progress], Result]) -> None:
        try:
            self.future.set_result(work(self._note_progress))
        except Exception as error:
            self.future.set_exception(error)

    def _note_progress(self, done: int, total: int) -> None:
        self._progress = {"done": int(done), "total": int(total)}

    def poll(self) -> Result | Json:
        """The result, or after a short wait `{"progress": {"done": ..., "total": ...}}`."""
        try:
            return self.future.result(POLL_SECONDS)
        except TimeoutError:
            return {"progress": self._progress}
