"""The open tables: no more than a cap, and none left idle for long."""

import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from trevite.common.errors import InputError
from trevite.serve.table.session import Session

MAX_TABLES = 32
MAX_TABS = 32  # that are remembered for one table
IDLE_SECONDS = 3600


class NoSuchTable(InputError):
    """It never was open, or has been closed."""


class LobbyFull(InputError):
    """No table can be opened until another is closed."""


@dataclass
class _Entry:
    session: Session
    last_used: float
    tabs: set[str]  # that show it. With none it has been left, though a reload may bring one back
    lock: threading.Lock = field(default_factory=threading.Lock)


class Lobby:
    """The tables that are open, each under a secret key.

    :param max_tables: how many may be open at once
    :param idle: the seconds without a request after which one is closed
    """

    def __init__(
        self,
        max_tables: int = MAX_TABLES,
        idle: float = IDLE_SECONDS,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.max_tables = max_tables
        self.idle = idle
        self.clock = clock
        self._tables: dict[str, _Entry] = {}
        self._lock = threading.Lock()

    def _expire(self) -> None:
        oldest = self.clock() - self.idle
        self._tables = {key: entry for key, entry in self._tables.items() if entry.last_used > oldest}

    def open(self, session: Session, tab: str = "") -> str:
        """Returns the table's key, which nobody can guess."""
        key = secrets.token_hex(16)
        with self._lock:
            self._expire()
            unwatched = {key: entry.last_used for key, entry in self._tables.items() if not entry.tabs}
            if len(self._tables) >= self.max_tables and unwatched:
                del self._tables[min(unwatched, key=unwatched.__getitem__)]
            if len(self._tables) >= self.max_tables:
                raise LobbyFull(
                    f"{self.max_tables} tables are open already: close a tab, or wait for one to expire"
                )
            self._tables[key] = _Entry(session, self.clock(), {tab})
        return key

    @contextmanager
    def visit(self, key: str, tab: str = "") -> Iterator[Session]:
        """The table, for one request at a time."""
        with self._lock:
            self._expire()
            if key not in self._tables:
                raise NoSuchTable("this table has been closed, or has expired: start a new game")
            entry = self._tables[key]
            entry.last_used = self.clock()
            if len(entry.tabs) < MAX_TABS:
                entry.tabs.add(tab)
        with entry.lock:
            yield entry.session

    def leave(self, key: str, tab: str = "") -> None:
        """A table that every tab has left gives way when the lobby is full."""
        with self._lock:
            if key in self._tables:
                self._tables[key].tabs.discard(tab)
