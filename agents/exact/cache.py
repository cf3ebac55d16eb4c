"""What has been worked out about a table, in memory and on disk. A file that cannot be trusted is ignored."""

import contextlib
import functools
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import platformdirs

from trevite.agents.exact.refusals import NotExact
from trevite.agents.stored.tensor_file import Tensors, read_tensors, write_tensors
from trevite.common.errors import InputError
from trevite.common.types import Json
from trevite.envs.spec import Spec

FORMAT = 2  # raise it with any change to a method's results that the rules' hash does not show
MAX_BYTES = 1 << 30

Result = TypeVar("Result")


def cache_folder() -> Path:
    chosen = os.environ.get("TREVITE_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("trevite", appauthor=False)


class Stored(NamedTuple):
    header: Json
    tensors: Tensors


class CacheFile:
    """The file for one `kind` of result about one table.

    :param rules_hash: of all that the result depends on. A solver that was written for one version of a game
        needs none, and the file is then named by the rule options
    """

    def __init__(self, kind: str, spec: Spec, rules_hash: str | None) -> None:
        options = "-".join(f"{name}={value}" for name, value in sorted(spec.rules.of_play().items()))
        name = f"{spec.game.id}-players={spec.players}-{rules_hash or options}.format{FORMAT}.safetensors"
        self.kind = kind
        self.path = cache_folder() / f"{kind}s" / name

    def read(self) -> Stored | None:
        """None if the file is missing, damaged, or was written for another table."""
        try:
            header, tensors = read_tensors(self.path, self.kind, FORMAT, MAX_BYTES)
        except InputError:
            return None
        return Stored(header, tensors) if header.pop("table", None) == self.path.name else None

    def write(self, header: Json, tensors: Tensors) -> None:
        """Without a writable folder this does nothing, and the next process works the result out again."""
        with contextlib.suppress(InputError):
            write_tensors(self.path, self.kind, FORMAT, {"table": self.path.name, **header}, tensors)


class OncePerTable(Generic[Result]):
    """Remembers what a function of a table returned, or how it refused, for the `size` latest tables.

    A thread that asks about a table which another is working on waits for that answer. Other tables do not.
    """

    def __init__(self, work: Callable[[Spec], Result], size: int) -> None:
        self._work = work
        self._outcome = functools.lru_cache(maxsize=size)(self._attempt)
        self._locks: dict[tuple[int, Spec], threading.RLock] = {}

    def __call__(self, spec: Spec) -> Result:
        # A forked child must not wait for a thread of its parent's, so each process has locks of its own.
        with self._locks.setdefault((os.getpid(), spec), threading.RLock()):
            outcome = self._outcome(spec)
        if isinstance(outcome, NotExact):
            raise type(outcome)(str(outcome))
        return outcome

    def forget(self) -> None:
        self._outcome.cache_clear()

    def _attempt(self, spec: Spec) -> Result | NotExact:
        try:
            return self._work(spec)
        except NotExact as refusal:
            return type(refusal)(str(refusal))  # without the traceback, which would keep large arrays alive


def once_per_table(size: int) -> Callable[[Callable[[Spec], Result]], OncePerTable[Result]]:
    """`OncePerTable` as a decorator."""
    return functools.partial(OncePerTable, size=size)
