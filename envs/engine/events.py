"""The journal of what happens at a table. Batched tables have none, and noting costs them nothing."""

import contextlib
import functools
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, cast

from trevite.common.compute.jit import Function, rule_by_type
from trevite.common.errors import FieldError, brief
from trevite.common.types import Json
from trevite.envs.engine.cards import NAMES
from trevite.envs.engine.table import ENTRY_LENGTH

NOBODY = -1
MAX_FIELD = 1023
MAX_REMEMBERED = 1 << 13  # entries in each seat's cache of events

Reader = Callable[[int], Any]


def card(code: int) -> str:
    """Reads a field of an event as a card's name. Give it to `Events.add` as that field's type."""
    return NAMES[code]


def seat_or_none(seat: int) -> int | None:
    """Reads a field of an event as a seat, or None for NOBODY."""
    return None if seat == NOBODY else seat


@dataclass(frozen=True)
class EventKind:
    """One kind of event. Each field has a function that reads its number as JSON."""

    name: str
    meaning: str
    fields: dict[str, Reader]
    private: bool  # seen only by the player in its `seat` field


class _Seen(dict[int, Json | None]):
    """By packed entry, the shared event, or None if the seat may not see it. A `map` reads it in C."""

    def __init__(self, events: "Events", seat: int | None) -> None:
        self._events = events
        self._seat = seat

    def __missing__(self, packed: int) -> Json | None:
        if len(self) >= MAX_REMEMBERED:
            self.clear()
        event, witness = self._events.unpack(packed)
        may_see = self._seat is None or witness in (None, self._seat)
        self[packed] = event if may_see else None
        return self[packed]


class Events:
    """A game's kinds of event.

    :param inherited: those to begin with, as in `Events(*COMMON.kinds)`
    """

    def __init__(self, *inherited: EventKind) -> None:
        self.kinds = list(inherited)
        self.unpack = functools.lru_cache(maxsize=1 << 16)(self._unpack)
        self.as_seen_by = functools.cache(lambda seat: _Seen(self, seat).__getitem__)

    def add(self, name: str, meaning: str, /, *, private: bool = False, **fields: Reader) -> int:
        """Declare a kind with up to three fields, and return the number by which rules note it.

        :param private: only the player in its `seat` field sees it
        :param fields: for each, what reads its number as JSON, such as `int`, `bool` or `card`
        """
        self.kinds.append(EventKind(name, meaning, fields, private))
        return len(self.kinds) - 1

    def read(self, entry: Sequence[int]) -> tuple[Json, int | None]:
        """A journal entry as JSON, and the one seat that may see it, if it is private."""
        kind = self.kinds[entry[0]]
        values = zip(kind.fields.items(), entry[1:], strict=False)
        event: Json = {"type": kind.name} | {name: reader(value) for (name, reader), value in values}
        return event, event["seat"] if kind.private else None

    def _unpack(self, packed: int) -> tuple[Json, int | None]:
        """`read`, for an entry's four short numbers as one long one. Callers share the result."""
        return self.read(struct.unpack("4h", struct.pack("q", packed)))

    def write(self, event: object) -> list[int]:
        """The entry that `read` would give `event` for."""
        names = [kind.name for kind in self.kinds]
        if not isinstance(event, dict) or event.get("type") not in names:
            raise FieldError("type", f"an event is an object whose type is one of {', '.join(names)}")
        entry = [names.index(event["type"])]
        fields = self.kinds[entry[0]].fields
        if event.keys() != {"type", *fields}:
            raise FieldError((), f"an event of the type {event['type']} has the keys {', '.join(fields)}")
        for name, reader in fields.items():
            if (number := _numbers(reader).get(repr(event[name]))) is None:
                raise FieldError(name, f"cannot be {brief(event[name])}")
            entry.append(number)
        return entry + [0] * (ENTRY_LENGTH - len(entry))


@functools.cache
def _numbers(reader: Reader) -> dict[str, int]:
    """The reverse of `reader`, by the repr of each value."""
    numbers: dict[str, int] = {}
    for number in (*range(MAX_FIELD + 1), NOBODY):
        with contextlib.suppress(LookupError):
            numbers.setdefault(repr(reader(number)), number)
    numbers.pop(repr(NOBODY), None)
    return numbers


#: The events that all games share: "shuffle", "out" and "end".
COMMON = Events()
#: The event to `note` at each shuffle, with the dealer's seat.
SHUFFLED = COMMON.add("shuffle", "The deck is shuffled.", dealer=int)
OUT = COMMON.add("out", "A player leaves the game for good.", seat=int)
ENDED = COMMON.add(
    "end",
    "The game is over. `last` is the one player left, or null if there are several or none.",
    last=seat_or_none,
    truncated=bool,
)


def journal_only(body: Function) -> Function:
    """Make a rule that acts on a table with a journal. For any other it compiles to nothing."""

    @functools.wraps(body)
    def if_journal(table: Any, *values: int, **named: int) -> None:
        if "journal" in table.dtype.names:
            body(table, *values, **named)

    rule_by_type(if_journal)(lambda table, *_, **__: body if "journal" in table.fields else None)
    return cast(Function, if_journal)


@journal_only
def note(table: Any, kind: int, a: int = 0, b: int = 0, c: int = 0) -> None:
    """Record an event, with the values of its fields in their declared order."""
    entry = table.journal[table.noted]
    entry[0] = kind
    entry[1] = a
    entry[2] = b
    entry[3] = c
    table.noted += 1
