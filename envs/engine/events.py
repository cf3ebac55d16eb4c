"""The journal of what happens at a table. Batched tables have none, and noting costs them nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from trevite.common.types import Json as Json
from trevite.envs.engine.cards import NAMES
from trevite.envs.engine.compiled import rule_by_type

NOBODY = -1

Reader = Callable[[int], Any]


def card(code: int) -> str:
    return NAMES[code]


def seat_or_none(seat: int) -> int | None:
    return None if seat == NOBODY else seat


@dataclass(frozen=True)
class EventKind:
    name: str
    meaning: str
    fields: dict[str, Reader]
    private: bool  # seen only by the player in its `seat` field


class Events:
    """A game's kinds of event. They begin with those that all games share."""

    def __init__(self, *inherited: EventKind) -> None:
        self.kinds = list(inherited)

    def add(self, name: str, meaning: str, /, *, private: bool = False, **fields: Reader) -> int:
        """Declare a kind with up to three fields, and return the number by which rules note it."""
        self.kinds.append(EventKind(name, meaning, fields, private))
        return len(self.kinds) - 1

    def read(self, entry: list[int]) -> tuple[Json, int | None]:
        """A journal entry as JSON, and the one seat that may see it, if it is private."""
        kind = self.kinds[entry[0]]
        values = zip(kind.fields.items(), entry[1:], strict=False)
        event: Json = {"type": kind.name} | {name: reader(value) for (name, reader), value in values}
        return event, event["seat"] if kind.private else None


COMMON = Events()
SHUFFLED = COMMON.add("shuffle", "The deck is shuffled.", dealer=int)
OUT = COMMON.add("out", "A player leaves the game for good.", seat=int)
ENDED = COMMON.add(
    "end",
    "The game is over. `last` is the one player left, or null if it was cut short.",
    last=seat_or_none,
    truncated=bool,
)


def _write(table: Any, kind: int, a: int = 0, b: int = 0, c: int = 0) -> None:
    entry = table.journal[table.noted]
    entry[0], entry[1], entry[2], entry[3] = kind, a, b, c
    table.noted += 1


def _skip(table: Any, kind: int, a: int = 0, b: int = 0, c: int = 0) -> None:
    return


def note(table: Any, kind: int, a: int = 0, b: int = 0, c: int = 0) -> None:
    """Record an event, with the values of its fields in their declared order."""
    if "journal" in table.dtype.names:
        _write(table, kind, a, b, c)


@rule_by_type(note)
def _choose_note(table: Any, kind: int, a: int = 0, b: int = 0, c: int = 0) -> Any:
    return _write if "journal" in table.fields else _skip
